"""One step of the LSTM decoder with its attention. `run_decoder` is this step over a whole summary."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gpg.model.ops.precision import full_precision


class DecoderState(NamedTuple):
    hidden: Tensor  # (B,T,H)
    cell: Tensor  # (B,T,H)
    context: Tensor  # (B,T,H) of the last step
    coverage: Tensor  # (B,T,S), the attention given so far

    def select(self, documents: Tensor, slots: Tensor) -> "DecoderState":
        return DecoderState(*(part[documents[:, None], slots] for part in self))


class Decoder(NamedTuple):
    """The decoder's weights, and the sources that it attends to."""

    weights: Sequence[Tensor]  # The LSTM's: for its input and its state, then their biases.
    attention: nn.Module
    coverage_weight: Tensor | None
    input_feeding: bool  # Whether the last context follows each input.
    states: Tensor  # (B,S,H)
    mask: Tensor  # (B,S), true on real tokens

    def advance(self, inputs: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """One step at each of (B,T) places. Gives its log attention too."""
        if self.input_feeding:
            inputs = torch.cat([inputs, state.context], dim=-1)
        inputs, hidden, cell = (
            part.flatten(0, 1).to(self.weights[0].dtype) for part in (inputs, state.hidden, state.cell)
        )
        with full_precision(inputs.device):  # The cell adds up over many steps.
            hidden, cell = torch.lstm_cell(inputs, (hidden, cell), *self.weights)
        hidden, cell = hidden.view_as(state.hidden), cell.view_as(state.cell)
        context, log_attention = self.attend(hidden, state.coverage)
        return log_attention, DecoderState(hidden, cell, context, state.coverage + log_attention.exp())

    def attend(self, hidden: Tensor, coverage: Tensor) -> tuple[Tensor, Tensor]:
        """The context and the log attention."""
        scores = (self.attention(hidden) @ self.states.mT).to(coverage.dtype)
        if self.coverage_weight is not None:
            scores = scores + self.coverage_weight * coverage
        log_attention = scores.masked_fill(~self.mask[:, None], -torch.inf).log_softmax(-1)
        return log_attention.exp() @ self.states, log_attention
