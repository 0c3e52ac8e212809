"""What training lowers, and its gradients on one batch."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor

from gpg.model.backbones.base import Candidates
from gpg.model.mixture import Mixture, attention_overlap
from gpg.settings.schema import TrainSettings
from gpg.text.batches import Batch


class Objective(NamedTuple):
    network: Mixture
    settings: TrainSettings
    candidates: Candidates | None = None
    skip_below: float = 0.0
    bf16: bool = False

    def learned(self) -> list[torch.nn.Parameter]:
        return [weight for weight in self.network.parameters() if weight.requires_grad]

    def precision(self) -> AbstractContextManager:
        return torch.autocast(self.network.device.type, torch.bfloat16) if self.bf16 else nullcontext()

    def backward(self, batch: Batch, tokens: Tensor | int) -> Tensor:
        """Adds this batch's part of the mean loss over `tokens` to the gradients.

        Returns its negative log-likelihood, which counts neither the pointing bonus nor coverage.
        """
        settings = self.settings
        with self.precision():
            loss, nll, log_attention = self.network.loss(
                batch, self.candidates, self.skip_below, settings.pointing_bonus
            )
        if settings.coverage_loss:
            attention, real = log_attention.exp(), batch.target != self.network.backbone.pad
            overlap = attention_overlap(attention, attention.cumsum(1) - attention)
            loss = loss + settings.coverage_loss * (overlap * real).sum()
        if loss.requires_grad:  # A frozen backbone that only generates has nothing to learn.
            (loss / tokens).backward()
        return nll
