"""The paper's backbone: a one-layer BiLSTM encoder, an LSTM decoder and bilinear attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gpg.model import ops
from gpg.model.backbones.base import Backbone, Memory, Readout, Reorderable
from gpg.model.ops.decoder import Decoder, DecoderState
from gpg.model.ops.precision import full_precision
from gpg.settings.schema import ModelSettings
from gpg.text.store import END, PAD


def _run(lstm: nn.LSTM, inputs: Tensor, *start: Tensor) -> Tensor:
    """At full precision: fused LSTM kernels lack bf16 on some hardware, and are a small part of the work."""
    dtype = next(lstm.parameters()).dtype
    with full_precision(inputs.device):
        return lstm(inputs.to(dtype), tuple(part.to(dtype).transpose(0, 1) for part in start) or None)[0]


class LstmBackbone(Backbone):
    pad, start, end = PAD, PAD, END

    def __init__(self, vocabulary_size: int, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings
        self.hidden_size, self.embedding_size = hidden, embedding = (
            settings.hidden_size,
            settings.embedding_size,
        )
        rows = F.normalize(torch.randn(vocabulary_size, embedding), dim=-1)
        self.embeddings = nn.Parameter(rows, requires_grad=not settings.freeze_embeddings)
        self.rightward = nn.LSTM(embedding, hidden // 2, batch_first=True)
        self.leftward = nn.LSTM(embedding, hidden // 2, batch_first=True)
        self.bridge = nn.Linear(hidden, hidden)
        self.decoder = nn.LSTM(embedding + hidden, hidden, batch_first=True)
        self.attention = nn.Linear(hidden, hidden, bias=False)
        self.output = nn.Linear(2 * hidden, embedding)
        self.coverage_weight = nn.Parameter(torch.zeros(())) if settings.coverage else None

    @torch.no_grad()
    def use_embeddings(self, table: Tensor) -> None:
        """Starts from a pretrained table (V, any width) whose leading columns matter most."""
        width = min(self.embedding_size, table.shape[1])
        self.embeddings.copy_(F.pad(F.normalize(table[:, :width], dim=-1), (0, self.embedding_size - width)))

    def encode(self, source: Tensor) -> Memory:
        # With rows of unit length, a word's nearest row is its own: an edit of zero is a copy.
        table = self.embeddings if self.settings.freeze_embeddings else F.normalize(self.embeddings, dim=-1)
        mask = source != PAD
        embedded = self._embed(source, table)
        # Reversing each row up to its padding keeps padding out of both directions. Packed sequences
        # would do that too, but they leave the CPU's fused LSTM kernel.
        positions = torch.arange(source.shape[1], device=source.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        mirror += torch.arange(len(source), device=source.device)[:, None] * source.shape[1]
        leftward = _run(self.leftward, F.embedding(mirror, embedded.flatten(0, 1)))
        leftward = F.embedding(mirror, leftward.flatten(0, 1))
        states = torch.cat([_run(self.rightward, embedded), leftward], dim=-1)
        return Memory(source, mask, self.dropout(states), F.embedding(source, table), source[:, :0], table)

    def begin(self, memory: Memory) -> DecoderState:
        mask = memory.mask[:, None].to(memory.states.dtype)
        hidden = self.bridge(mask @ memory.states / mask.sum(-1, keepdim=True)).tanh()
        zeros = torch.zeros_like(hidden)
        return DecoderState(hidden, zeros, zeros, torch.zeros_like(mask, dtype=memory.table.dtype))

    def read(self, memory: Memory, previous: Tensor) -> Readout:
        state, decoder, inputs = self.begin(memory), self._decoder(memory), self._inputs(memory, previous)
        if self.settings.input_feeding or self.settings.coverage:
            return self._readout(*ops.run_decoder(decoder, inputs, state))
        hidden = _run(self.decoder, inputs, state.hidden, state.cell)
        return self._readout(hidden, *decoder.attend(hidden, state.coverage))

    def step(self, memory: Memory, previous: Tensor, state: Reorderable) -> tuple[Readout, DecoderState]:
        assert isinstance(state, DecoderState)
        log_attention, state = self._decoder(memory).advance(self._inputs(memory, previous), state)
        return self._readout(state.hidden, state.context, log_attention), state

    def _decoder(self, memory: Memory) -> Decoder:
        weights, feeding = self.decoder.all_weights[0], self.settings.input_feeding
        return Decoder(weights, self.attention, self.coverage_weight, feeding, memory.states, memory.mask)

    def _inputs(self, memory: Memory, previous: Tensor) -> Tensor:
        """What the decoder reads at each step, apart from a fed context."""
        embedded = self._embed(previous, memory.table)
        if self.settings.input_feeding:
            return embedded
        return torch.cat([embedded, self._places(memory, previous)], dim=-1)

    def dropout(self, values: Tensor) -> Tensor:
        """Ordinary dropout. On a CPU, uniform draws take a third of the time of nn.Dropout's."""
        rate = self.settings.dropout
        return values * torch.rand_like(values).ge_(rate).div_(1 - rate) if self.training and rate else values

    def _embed(self, tokens: Tensor, table: Tensor) -> Tensor:
        return self.dropout(F.embedding(tokens, table) * self.embedding_size**0.5)

    def _places(self, memory: Memory, previous: Tensor) -> Tensor:
        """The mean encoder state where each token stands in the source, or zero: (B,T) -> (B,T,H).

        Like input feeding, it tells the decoder where it has got to; unlike it, it is known for
        every step in advance, so that training is one LSTM call.
        """
        here = ((previous[..., None] == memory.ids[:, None]) & memory.mask[:, None]).to(memory.states.dtype)
        return here / here.sum(-1, keepdim=True).clamp(min=1) @ memory.states

    def _readout(self, hidden: Tensor, context: Tensor, log_attention: Tensor) -> Readout:
        state = self.dropout(hidden)
        # Against rows of unit length, a confident logit needs a long query.
        query = self.output(torch.cat([state, context], dim=-1)) * self.embedding_size**0.5
        return Readout(state, context, log_attention, query, torch.zeros_like(query))
