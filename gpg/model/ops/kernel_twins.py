"""What each kernel computes, in PyTorch. It runs where a kernel cannot, with fixed shapes as the kernel has.

Of R rows only the first `count` matter. Each row leaves one token out of its softmax, or none if that is -1.
Results are in float32 at least.
"""

import torch
from torch import Tensor

from gpg.model.softmax import CHUNK, logits_of, row_chunks


def _logits(queries: Tensor, table: Tensor, left_out: Tensor) -> Tensor:
    tokens = torch.arange(len(table), device=table.device)
    return logits_of(queries, table).masked_fill_(tokens == left_out[:, None], -torch.inf)


def _counted(queries: Tensor, count: Tensor) -> Tensor:
    return torch.arange(len(queries), device=queries.device) < count


def _zeros(table: Tensor, *shape: int) -> Tensor:
    return table.new_zeros(shape, dtype=torch.promote_types(table.dtype, torch.float32))


def log_sums(queries: Tensor, table: Tensor, left_out: Tensor, count: Tensor) -> Tensor:
    """log sum exp of each row's logits: (R,E), (V,E), (R,), () -> (R,)."""
    sums = _zeros(table, len(queries))
    for rows in row_chunks(queries):
        sums[rows] = _logits(queries[rows], table, left_out[rows]).logsumexp(1)
    return sums


def log_sums_and_means(
    queries: Tensor, table: Tensor, left_out: Tensor, count: Tensor
) -> tuple[Tensor, Tensor]:
    """With each row's expected embedding (R,E), which is the gradient of its query."""
    sums, means = _zeros(table, len(queries)), _zeros(table, *queries.shape)
    for rows in row_chunks(queries):
        logits = _logits(queries[rows], table, left_out[rows])
        sums[rows] = logits.logsumexp(1)
        means[rows] = logits.softmax(1).to(table.dtype) @ table
    return sums, means


def table_gradient(
    queries: Tensor, table: Tensor, left_out: Tensor, count: Tensor, sums: Tensor, weights: Tensor
) -> Tensor:
    """Of the weighted sum of `log_sums`, given those (R,) and the weights (R,): (V,E)."""
    gradient, weights = _zeros(table, *table.shape), weights.masked_fill(~_counted(queries, count), 0)
    for rows in row_chunks(queries):
        probs = _logits(queries[rows], table, left_out[rows]).softmax(1)
        gradient += probs.mul_(weights[rows, None]).to(table.dtype).T @ queries[rows]
    return gradient


def sum_of_exps(queries: Tensor, table: Tensor, offsets: Tensor) -> Tensor:
    """sum_j exp(query_j @ table.T + offset_j): (N,J,E), (V,E), (N,J) -> (N,V)."""
    total, size = (
        _zeros(table, len(queries), len(table)),
        max(1, CHUNK[table.device.type] // offsets.shape[1]),
    )
    for start in range(0, len(queries), size):
        rows = slice(start, start + size)
        total[rows] = logits_of(queries[rows], table).add_(offsets[rows, :, None]).exp_().sum(1)
    return total
