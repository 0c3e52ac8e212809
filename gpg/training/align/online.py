"""Candidates that are chosen batch by batch, with no cache."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from gpg.model.backbones.base import Backbone, Candidates, Memory, Readout
from gpg.text.batches import Batch
from gpg.training.align.nearest import nearest_positions, ranked_positions


def _own(k: int, backbone: Backbone, batch: Batch, memory: Memory, readout: Readout) -> Tensor:
    """The paper's experiments: the model's own encoder reads the target too."""
    target = backbone.encode(batch.target).states
    return nearest_positions(memory.states, target, batch.source, batch.target, backbone.pad, backbone.end, k)


def _attention(k: int, backbone: Backbone, batch: Batch, memory: Memory, readout: Readout) -> Tensor:
    return ranked_positions(readout.log_attention, batch.source, batch.target, backbone.pad, backbone.end, k)


def _random(k: int, backbone: Backbone, batch: Batch, memory: Memory, readout: Readout) -> Tensor:
    scores = torch.rand_like(readout.log_attention)
    return ranked_positions(scores, batch.source, batch.target, backbone.pad, backbone.end, k)


ONLINE: dict[str, Callable[..., Tensor]] = {"own": _own, "attention": _attention, "random": _random}


def online_candidates(name: str, k: int) -> Candidates:
    return partial(ONLINE[name], k)
