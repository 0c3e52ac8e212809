"""Compares a fast path's loss and gradients with the plain path's, on the device where both will run."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpg.model import ops
from gpg.model.backbones.base import Candidates
from gpg.text.batches import Batch
from gpg.training.objective import Objective

# How far each weight's gradient may be from the plain one, as a share of its norm.
TOLERANCE, BF16_TOLERANCE = 0.01, 0.1
LOSS_SHARE = 0.1  # Of that tolerance, for the loss.
# A gradient under this share of the whole is mostly rounding, and is allowed the error of one of that size.
NEGLIGIBLE = 0.02
LOSS = "the loss"

Figures = dict[str, Tensor]  # The loss and each gradient, by what a message calls them.


class Differs(Exception):
    """A fast path does not give what the plain one gives."""


class KeptCandidates:
    """Keeps its last choice for the plain path. Rounding can reorder candidates, and that is no fault."""

    last: Tensor

    def __init__(self, choose: Candidates) -> None:
        self.choose = choose

    def __call__(self, *arguments: Any) -> Tensor:
        self.last = self.choose(*arguments)
        return self.last


class Trial(NamedTuple):
    """One batch, and the fast path's backward pass on it."""

    objective: Objective
    batch: Batch
    tokens: Tensor | int
    fast: Callable[[], Tensor]

    def check(self, seed: int) -> None:
        """Raises `Differs`. Both paths draw their dropout from the seed."""
        objective, found = self.objective, self._figures(self.fast, seed)
        if isinstance(kept := objective.candidates, KeptCandidates):
            objective = objective._replace(candidates=lambda *_: kept.last)
        expected = self._plain(objective, seed)
        tolerance = BF16_TOLERANCE if objective.bf16 else TOLERANCE
        fault = _difference(found, expected, expected, tolerance)
        # Sharp attention can round by more, on the plain path too. A pretrained backbone is the same code on
        # both paths, and might draw another dropout in float32.
        if fault and objective.bf16 and not objective.network.backbone.pretrained():
            fault = _difference(found, expected, self._plain(objective._replace(bf16=False), seed), tolerance)
        if fault:
            raise Differs(f"differs from the plain one in {fault}")

    def _plain(self, objective: Objective, seed: int) -> Figures:
        with ops.using(ops.cpu):
            return self._figures(lambda: objective.backward(self.batch, self.tokens), seed)

    def _figures(self, backward: Callable[[], Tensor], seed: int) -> Figures:
        network = self.objective.network
        with random_numbers_kept(network.device):
            torch.manual_seed(seed)
            figures = {LOSS: backward()}
        for name, weight in network.named_parameters():
            if weight.grad is not None:
                figures[f"the gradient of {name}"] = weight.grad.clone()
        network.zero_grad()
        return figures


def random_numbers_kept(device: torch.device) -> AbstractContextManager:
    """Leaves the step's random numbers as they were, so that a resumed training draws the same."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda")


def _difference(found: Figures, expected: Figures, precise: Figures, tolerance: float) -> str | None:
    """Names a figure that is off by more than the tolerance and twice the plain path's own rounding."""
    norms = {name: float(figure.norm()) for name, figure in expected.items()}
    loss, whole = norms.pop(LOSS), math.hypot(*norms.values())
    if not math.isfinite(loss + whole):
        return None  # The weights are at fault, and the loop will say so.
    allowed = {LOSS: LOSS_SHARE * tolerance * (1 + loss)}  # A model that is sure of all has a loss near zero.
    allowed |= {name: tolerance * max(norm, NEGLIGIBLE * whole) for name, norm in norms.items()}
    for name, theirs in expected.items():
        error, rounding = (float((other.get(name, 0) - theirs).norm()) for other in (found, precise))
        if not error <= allowed[name] + 2 * rounding:  # Compared so that NaN differs.
            return name
    return None
