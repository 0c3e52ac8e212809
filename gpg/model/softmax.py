"""Softmaxes over the vocabulary for many rows, of which only a few chunks exist at any time."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# Rows per chunk. With fewer, the product spends its time reading the table.
CHUNK = {"cpu": 512, "cuda": 4096}
# Chunks whose probabilities wait for backward. Those of any further ones are formed again.
KEPT_CHUNKS = 2
# In a gradient no log probability counts as lower. That changes no float32 sum, and keeps out subnormal
# numbers, on which an Intel CPU's products run forty times as slowly.
FLOOR = -40.0
BLOCK = 64


def _logits(queries: Tensor, table: Tensor, first: int = 0, own: int = 0) -> Iterator[tuple[slice, Tensor]]:
    """Chunks of queries @ table.T, from chunk `first` on, for the caller to overwrite.

    The first `own` may be kept. The rest share one buffer.
    """
    size, buffer = CHUNK[table.device.type], None
    for index, start in enumerate(range(first * size, len(queries), size)):
        rows = slice(start, start + size)
        if buffer is None or index <= own:
            buffer = table.new_empty(len(queries[rows]), len(table))
        logits = torch.mm(queries[rows], table.T, out=buffer[: len(queries[rows])])
        yield rows, logits.to(torch.promote_types(logits.dtype, torch.float32))


def _log_softmax_(logits: Tensor) -> Tensor:
    return torch.log_softmax(logits, 1, out=logits)


def _errors_(log_probs: Tensor, targets: Tensor) -> Tensor:
    """The probabilities, less 1 at each target.

    Subtracting before any product lets a sure target's gradient vanish in bf16 too. Otherwise its row's
    rounding error would remain, and Adam follows a steady gradient however small it is.
    """
    errors = log_probs.clamp_(min=FLOOR).exp_()
    errors[torch.arange(len(targets), device=targets.device), targets] -= 1
    return errors


class _TargetLogProbs(torch.autograd.Function):
    """d log p(y) / d query = table[y] - E_p[table] is as small as the query, so forward keeps just that.

    The table's gradient needs each row's weight in the loss, which only backward knows. So for a table
    that learns, backward takes the probabilities up again.
    """

    @staticmethod
    def forward(ctx: Any, queries: Tensor, table: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
        log_probs = table.new_empty(len(queries))
        slope = torch.empty_like(queries) if any(ctx.needs_input_grad) else None
        queries, table = queries.to(dtype), table.to(dtype)
        room = KEPT_CHUNKS if ctx.needs_input_grad[1] else 0
        kept: list[Tensor] = []
        for rows, logits in _logits(queries, table, own=room):
            log_probs[rows] = _log_softmax_(logits).gather(1, targets[rows, None])[:, 0]
            if slope is not None:
                errors = _errors_(logits, targets[rows])
                slope[rows] = -(errors.to(dtype) @ table)
                if len(kept) < room:
                    kept.append(errors)
        ctx.save_for_backward(queries, table, targets, slope, *kept)
        return log_probs

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        queries, table, targets, slope, *kept = ctx.saved_tensors
        gradient = None
        if ctx.needs_input_grad[1]:
            weighted = upstream[:, None] * queries
            gradient = upstream.new_zeros(table.shape)
            again = (
                _errors_(_log_softmax_(logits), targets[rows])
                for rows, logits in _logits(queries, table, first=len(kept))
            )
            for errors, part in zip(
                chain(kept, again), weighted.split(CHUNK[table.device.type]), strict=False
            ):
                if table.dtype == gradient.dtype:
                    gradient.addmm_(errors.T, part, alpha=-1)
                else:
                    gradient -= errors.to(table.dtype).T @ part.to(table.dtype)
        return upstream[:, None] * slope, gradient, None, None


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """log softmax(queries @ table.T)[targets]: (R,E), (V,E), (R,) -> (R,)."""
    if not torch.is_grad_enabled():
        queries, table = queries.detach(), table.detach()
    device = table.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else table.dtype
    with torch.autocast(device, enabled=False):
        return _TargetLogProbs.apply(queries.to(table.dtype), table, targets, dtype)


def add_softmaxes(total: Tensor, owners: Tensor, weights: Tensor, queries: Tensor, table: Tensor) -> None:
    """total[owners] += weights * softmax(queries @ table.T), for decoding: (N,V), (R,), (R,), (R,E)."""
    for rows, logits in _logits(queries, table):
        present, counts = owners[rows].unique_consecutive(return_counts=True)
        each, starts = torch.arange(len(logits), device=logits.device), counts.cumsum(0) - counts
        probs = torch.softmax(logits, 1, out=logits)
        # A weighted sum over each owner's run of rows, in one pass.
        sums = F.embedding_bag(each, probs, starts, mode="sum", per_sample_weights=weights[rows])
        total.index_add_(0, present, sums)


def largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, in a third of a CPU's time: the largest lie in the blocks that have the largest maxima."""
    size = values.shape[-1]
    if size < 2 * count * BLOCK:
        return values.topk(count)
    blocks = values.unfold(-1, BLOCK, BLOCK).amax(-1).topk(count).indices
    inside = (blocks[..., None] * BLOCK + torch.arange(BLOCK, device=values.device)).flatten(-2)
    left_over = torch.arange(size - size % BLOCK, size, device=values.device).expand(*values.shape[:-1], -1)
    places = torch.cat([inside, left_over], dim=-1)
    best, ranks = values.gather(-1, places).topk(count)
    return best, places.gather(-1, ranks)


def likeliest(queries: Tensor, table: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's `count` likeliest tokens, and a softmax over those alone: (R,E) -> (R,count) each."""
    best, tokens = zip(*(largest(logits, count) for _, logits in _logits(queries, table)), strict=True)
    return torch.cat(tokens), torch.cat(best).softmax(-1)
