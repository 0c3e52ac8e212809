"""One layer of ELMo's two language models: LSTMs with a clipped cell and a clipped projection."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from gpg.training.align.elmo.options import LstmOptions, lstm_groups

# Shapes: 2 directions, R rows, C cell, P projection.

# A row's gates take 128 kB in the original model, so a batch of long sources cannot hold them all.
ROWS_AT_ONCE, GPU_ROWS_AT_ONCE = 512, 16_384


class LstmLayer(nn.Module):
    """Both directions advance together, each with its own weights and its own inputs."""

    def __init__(self, options: LstmOptions, weights: Mapping[str, Tensor], layer: int) -> None:
        super().__init__()

        def both(name: str) -> Tensor:
            return torch.stack([weights[f"{group}/{name}"] for group in lstm_groups(layer)])

        self.options = options
        from_input, from_state = both("W_0").chunk(2, dim=1)
        bias = both("B")[:, None]
        # The weights come from TensorFlow, which adds 1 to the forget gate at run time.
        bias[..., 2 * options.dim : 3 * options.dim] += 1
        self.from_input = nn.Buffer(from_input.contiguous())  # (2,P,4C)
        self.from_state = nn.Buffer(from_state.contiguous())  # (2,P,4C)
        self.bias = nn.Buffer(bias)  # (2,1,4C)
        self.projection = nn.Buffer(both("W_P_0"))  # (2,C,P)

    def forward(self, inputs: Tensor, sizes: list[int], dtype: torch.dtype = torch.float32) -> Tensor:
        """(2,R,P) -> (2,R,P). Rows are packed by step: step t has the first `sizes[t]` sentences.

        The products are in `dtype`. The cell adds up over many steps, and stays in float32.
        """
        from_state, projection = self.from_state.to(dtype), self.projection.to(dtype)
        state = inputs.new_zeros(2, sizes[0], self.options.projection_dim, dtype=dtype)
        cell = inputs.new_zeros(2, sizes[0], self.options.dim)
        states = []
        for size, from_input in zip(sizes, self._input_gates(inputs.to(dtype), sizes), strict=True):
            gates = torch.baddbmm(from_input, state[:, :size], from_state).float()
            write, content, keep, read = gates.chunk(4, dim=-1)
            cell = torch.addcmul(keep.sigmoid() * cell[:, :size], write.sigmoid(), content.tanh())
            cell = _clip(cell, self.options.cell_clip)
            state = _clip((read.sigmoid() * cell.tanh()).to(dtype) @ projection, self.options.proj_clip)
            states.append(state)
        return torch.cat(states, dim=1).float()

    def _input_gates(self, inputs: Tensor, sizes: list[int]) -> Iterator[Tensor]:
        """The inputs' share of each step's gates, from one product for many steps."""
        bias, from_input = self.bias.to(inputs.dtype), self.from_input.to(inputs.dtype)
        at_once = ROWS_AT_ONCE if inputs.is_cpu else GPU_ROWS_AT_ONCE
        step = row = 0
        while step < len(sizes):
            block = sizes[step : step + max(at_once // sizes[step], 1)]
            rows = inputs[:, row : row + sum(block)]
            yield from torch.baddbmm(bias, rows, from_input).split(block, dim=1)
            step, row = step + len(block), row + sum(block)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values.clamp_(-limit, limit) if limit else values
