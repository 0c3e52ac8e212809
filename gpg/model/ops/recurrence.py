"""The decoder's loop for a GPU, which pays for each operation that it starts.

Only the recurrence is left in the loop. The inputs and the attention's keys are projected before it, each
matrix is cast once, and a matrix's gradient is one product after the last step, not a sum of one per step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gpg.model.ops.decoder import Decoder, DecoderState
from gpg.model.ops.precision import full_precision, product_dtype

Uses = list[tuple[Tensor, Tensor]]  # Each product's left factor, and the gradient of its result.


def run_decoder(decoder: Decoder, inputs: Tensor, state: DecoderState) -> tuple[Tensor, Tensor, Tensor]:
    from_input, from_hidden, input_bias, hidden_bias = decoder.weights
    full, dtype, width = from_input.dtype, product_dtype(from_input), inputs.shape[-1]
    projected = F.linear(inputs.transpose(0, 1), from_input[:, :width]).to(full) + (input_bias + hidden_bias)
    no_bias = torch.zeros_like(input_bias)
    # What is left of the input's weights reads the context. Without input feeding nothing is left.
    to_gates = Reused(torch.cat([from_input[:, width:], from_hidden], dim=1).T, dtype)
    attention, keys = decoder.attention, decoder.states
    if type(attention) is nn.Linear and attention.bias is None:
        attention, keys = nn.Identity(), keys @ attention.weight
    to_scores, to_context = Reused(keys.mT, dtype), Reused(decoder.states, dtype)
    barred = torch.zeros_like(state.coverage).masked_fill(~decoder.mask[:, None], -torch.inf)

    hidden, context = state.hidden.to(dtype), state.context.to(dtype)
    cell, coverage, steps = state.cell[:, 0].to(full), state.coverage, []
    for gates in projected.contiguous().unbind():
        fed = torch.cat([context, hidden], dim=-1) if decoder.input_feeding else hidden
        output, cell = _cell(gates, to_gates(fed.squeeze(1)).to(full), cell, no_bias)
        hidden = output[:, None].to(dtype)
        scores = to_scores(attention(hidden)) + barred
        if decoder.coverage_weight is not None:
            scores = scores + decoder.coverage_weight * coverage
        weights = scores.softmax(-1)
        if decoder.coverage_weight is not None:
            coverage = coverage + weights
        context = to_context(weights.to(dtype))
        steps.append((output[:, None], context, scores))
    outputs, contexts, scores = (torch.cat(part, dim=1) for part in zip(*steps, strict=True))
    return outputs, contexts, scores.masked_fill(~decoder.mask[:, None], -torch.inf).log_softmax(-1)


def _cell(from_input: Tensor, from_state: Tensor, cell: Tensor, no_bias: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's new output and cell, from the two parts of its gates (B,4H)."""
    if cell.device.type != "cpu":
        # The one kernel that `torch.lstm_cell` runs after its products. On `meta` it must be given biases.
        with full_precision(cell.device):
            return torch.ops.aten._thnn_fused_lstm_cell(from_input, from_state, cell, no_bias, no_bias)[:2]
    write, keep, new, show = (from_input + from_state).chunk(4, dim=-1)
    cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell


class Reused:
    """The right factor of one product at each step: (I,O) for rows (B,I), or (B,I,O) for rows (B,1,I)."""

    def __init__(self, matrix: Tensor, dtype: torch.dtype) -> None:
        self.uses: Uses = []
        self.matrix = _Cast.apply(matrix, dtype, self.uses)

    def __call__(self, rows: Tensor) -> Tensor:
        return _Product.apply(rows.to(self.matrix.dtype), self.matrix, self.uses)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: Tensor, uses: Uses) -> Tensor:
        ctx.save_for_backward(rows, matrix)
        ctx.uses = uses
        return rows @ matrix

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        rows, matrix = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            ctx.uses.append((rows.detach(), upstream))
        return upstream @ matrix.mT, None, None


class _Cast(torch.autograd.Function):
    """Autograd comes here after every product that used the matrix, although they hand it no gradient."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, dtype: torch.dtype, uses: Uses) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.uses = uses
        return matrix.to(dtype, copy=True)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor | None, ...]:
        if not ctx.uses:
            return None, None, None
        rows, upstream = (torch.cat(part, dim=-2) for part in zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        return rows.mT @ upstream, None, None
