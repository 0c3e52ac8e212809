"""Softmaxes over the vocabulary for many rows, of which only one chunk exists at any time."""

import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.model.products import inner_products

# Rows per chunk. With fewer, the product spends its time reading the table.
CHUNK = {"cpu": 512, "cuda": 4096, "meta": 4096}
BLOCK = 64


def row_chunks(queries: Tensor) -> list[slice]:
    size = CHUNK[queries.device.type]
    return [slice(start, start + size) for start in range(0, len(queries), size)]


def logits_of(queries: Tensor, table: Tensor) -> Tensor:
    """(...,E), (V,E) -> (...,V), in float32 at least, for the caller to overwrite. They have no gradient."""
    logits = inner_products(queries.flatten(0, -2).to(table.dtype), table)
    return logits.to(torch.promote_types(logits.dtype, torch.float32)).unflatten(0, queries.shape[:-1])


def softmax_of(queries: Tensor, table: Tensor) -> Tensor:
    logits = logits_of(queries, table)
    return torch.softmax(logits, -1, out=logits)


def add_softmaxes(total: Tensor, owners: Tensor, weights: Tensor, queries: Tensor, table: Tensor) -> None:
    """total[owners] += weights * softmax(queries @ table.T), for decoding: (N,V), (R,), (R,), (R,E)."""
    owners = owners.cpu()  # Read once, so that a GPU need not wait in each chunk.
    for rows in row_chunks(queries):
        present, counts = owners[rows].unique_consecutive(return_counts=True)
        probs = softmax_of(queries[rows], table)
        each, starts = torch.arange(len(probs), device=probs.device), counts.cumsum(0) - counts
        # A weighted sum over each owner's run of rows, in one pass.
        sums = F.embedding_bag(
            each, probs, starts.to(probs.device), mode="sum", per_sample_weights=weights[rows]
        )
        total.index_add_(0, present.to(probs.device), sums)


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
