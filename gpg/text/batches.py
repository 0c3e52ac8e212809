"""Batches of pairs of like length, in an order that the seed and the epoch alone decide."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpg.text.store import Ragged, Rows, TokenStore

# Lengths are sorted within pools of this many batches: more wastes less padding, fewer mixes better.
POOL = 50


class Batch(NamedTuple):
    rows: Rows  # (B,) places in the store
    source: Tensor  # (B,S)
    target: Tensor  # (B,T)


@dataclass(frozen=True)
class StoredCandidates:
    """Candidates that are known before the model runs, so that they can be uploaded with their batch."""

    positions: Ragged  # K of them for each target token of a store.

    def __call__(self, backbone: object, batch: Batch, *_: object) -> Tensor:
        return torch.from_numpy(self.positions.padded(batch.rows, -1)).to(batch.source.device)


def make_batch(store: TokenStore, rows: Rows, device: torch.device) -> Batch:
    sides = store.sources, store.targets
    source, target = (torch.from_numpy(side.padded(rows, store.pad)).to(device) for side in sides)
    return Batch(rows, source, target)


def by_length(lengths: NDArray[np.int64], rows: Rows, size: int) -> list[Rows]:
    ordered = rows[np.argsort(lengths[rows], kind="stable")]
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def epoch_batches(store: TokenStore, size: int, seed: int, epoch: int) -> list[Rows]:
    random = np.random.default_rng([seed, epoch])
    # A decoder step costs about as much as two encoder steps.
    order, lengths = random.permutation(store.size), store.sources.lengths() + 2 * store.targets.lengths()
    pools = (order[start : start + size * POOL] for start in range(0, store.size, size * POOL))
    batches = [batch for pool in pools for batch in by_length(lengths, pool, size)]
    return [batches[index] for index in random.permutation(len(batches))]
