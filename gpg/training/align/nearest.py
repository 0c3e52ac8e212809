"""Ranks source positions for each target token."""

import torch
from torch import Tensor
from torch.nn import functional as F

# A word-level encoder gives all pieces of a word one vector. The piece that equals the target wins that tie.
TIE = 1e-4


def nearest_positions(
    source_vectors: Tensor, target_vectors: Tensor, source: Tensor, target: Tensor, pad: int, end: int, k: int
) -> Tensor:
    """By inner product: (B,S,H), (B,T,H) and their ids -> (B,T,K)."""
    scores = (target_vectors @ source_vectors.mT).float()
    scores = scores + TIE * scores.abs() * (target[..., None] == source[:, None])
    return ranked_positions(scores, source, target, pad, end, k)


def ranked_positions(scores: Tensor, source: Tensor, target: Tensor, pad: int, end: int, k: int) -> Tensor:
    """The k best positions, best first, with -1 in spare slots: (B,T,S) -> (B,T,K).

    The source's end token comes first for the target's end token, and last for any other.
    """
    largest = torch.finfo(scores.dtype).max
    end_score = torch.where(target == end, largest, -largest)[..., None]
    scores = torch.where((source == end)[:, None], end_score, scores)
    scores = scores.masked_fill((source == pad)[:, None], -torch.inf)
    best, positions = (part[..., :k] for part in scores.sort(dim=-1, descending=True, stable=True))
    return F.pad(positions.masked_fill(best == -torch.inf, -1), (0, k - positions.shape[-1]), value=-1)
