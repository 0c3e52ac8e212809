"""Softmaxes over the vocabulary for many rows, of which only a chunk exists at any time."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# Logits per chunk. On a CPU they should stay in its cache; a GPU wants few, large kernels.
CHUNK = {"cpu": 2**22, "cuda": 2**27}


def chunk_rows(table: Tensor) -> int:
    return max(1, CHUNK.get(table.device.type, CHUNK["cpu"]) // len(table))


def _logits(queries: Tensor, table: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Chunks of queries @ table.T in one buffer, which the caller may overwrite."""
    size = chunk_rows(table)
    buffer = table.new_empty(min(size, len(queries)), len(table))
    for start in range(0, len(queries), size):
        rows = slice(start, start + size)
        logits = torch.mm(queries[rows], table.T, out=buffer[: len(queries[rows])])
        yield rows, logits.to(torch.promote_types(logits.dtype, torch.float32))


def _matmul_type(table: Tensor) -> torch.dtype:
    device = table.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else table.dtype


def _softmax_(logits: Tensor, targets: Tensor) -> Tensor:
    """Turns logits into probabilities in place, and returns the targets' log-probabilities."""
    below_peak = logits.gather(1, targets[:, None])[:, 0] - logits.amax(1)
    # The likeliest token's probability never underflows, so log Z is read from it.
    return below_peak + torch.softmax(logits, 1, out=logits).amax(1).log()


class _TargetLogProbs(torch.autograd.Function):
    """d log p(y) / d query = table[y] - E_p[table] is as small as the query, so forward keeps just that.

    The table's gradient needs each row's weight in the loss, so for a table that learns, backward
    forms the probabilities again and takes both gradients from them.
    """

    @staticmethod
    def forward(ctx: Any, queries: Tensor, table: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
        early = ctx.needs_input_grad[0] and not ctx.needs_input_grad[1]
        log_probs = table.new_empty(len(queries))
        slope = table[targets] if early else None
        queries, table = queries.to(dtype), table.to(dtype)
        for rows, logits in _logits(queries, table):
            log_probs[rows] = _softmax_(logits, targets[rows])
            if slope is not None:
                slope[rows] -= logits.to(dtype) @ table
        ctx.save_for_backward(queries, table, targets, slope)
        return log_probs

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        queries, table, targets, slope = ctx.saved_tensors
        if slope is not None:
            return upstream[:, None] * slope, None, None, None
        weighted = upstream[:, None] * queries
        slope = table[targets].to(upstream.dtype)
        table_gradient = upstream.new_zeros(table.shape).index_add_(0, targets, weighted)
        for rows, logits in _logits(queries, table):
            probs = torch.softmax(logits, 1, out=logits).to(table.dtype)
            slope[rows] -= probs @ table
            if table.dtype == table_gradient.dtype:
                table_gradient.addmm_(probs.T, weighted[rows], alpha=-1)
            else:
                table_gradient -= probs.T @ weighted[rows].to(table.dtype)
        return upstream[:, None] * slope, table_gradient, None, None


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """log softmax(queries @ table.T)[targets]: (R,E), (V,E), (R,) -> (R,)."""
    if not torch.is_grad_enabled():
        queries, table = queries.detach(), table.detach()
    dtype = _matmul_type(table)
    with torch.autocast(table.device.type, enabled=False):
        return _TargetLogProbs.apply(queries.to(table.dtype), table, targets, dtype)


def add_softmaxes(total: Tensor, owners: Tensor, weights: Tensor, queries: Tensor, table: Tensor) -> None:
    """total[owners] += weights * softmax(queries @ table.T), for decoding: (N,V), (R,), (R,), (R,E).

    `owners` must be sorted.
    """
    for rows, logits in _logits(queries, table):
        present, counts = owners[rows].unique_consecutive(return_counts=True)
        probs, each = torch.softmax(logits, 1, out=logits), torch.arange(len(logits), device=logits.device)
        # A weighted sum over runs of rows, in one pass.
        sums = F.embedding_bag(
            each, probs, counts.cumsum(0) - counts, mode="sum", per_sample_weights=weights[rows]
        )
        total.index_add_(0, present, sums)
