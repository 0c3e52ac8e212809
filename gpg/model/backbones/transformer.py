"""A pretrained Hugging Face encoder-decoder as the backbone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModelForSeq2SeqLM, DynamicCache, EncoderDecoderCache

from gpg.errors import DataError
from gpg.model.architecture import Architecture
from gpg.model.backbones.base import Backbone, Memory, Readout, Reorderable
from gpg.model.weights import load_weights
from gpg.settings.schema import ModelSettings

# The heads' weights are few and must move far, so they take larger steps than the learning rate gives.
HEAD_GAIN = 10.0


class Cache(NamedTuple):
    """Keys and values, with a row for each of `width` hypotheses of each document. Using it changes it."""

    layers: Any
    documents: int
    width: int

    def select(self, documents: Tensor, slots: Tensor) -> "Cache":
        rows = (documents[:, None] * self.width + slots).flatten()
        self.layers.self_attention_cache.reorder_cache(rows)
        # The source's keys and values are the same for all of a document's hypotheses.
        if slots.shape != (self.documents, self.width):
            self.layers.cross_attention_cache.reorder_cache(rows)
        return Cache(self.layers, *slots.shape)


class TransformerBackbone(Backbone):
    """Its attention is a weighted mean of every cross-attention head, times a bilinear term.

    Only pointing trains the weights and that term. Without it, this is the plain mean of the heads.
    """

    edits_from_query = True

    def __init__(
        self, architecture: Architecture, settings: ModelSettings, weights: Path | Mapping[str, Tensor] | None
    ) -> None:
        super().__init__()
        self.architecture, self.frozen = architecture, settings.freeze_backbone
        self.pad, self.start, self.end = architecture.pad, architecture.target_prompt[-1], architecture.end
        # The fused attention kernels do not give their weights.
        config = AutoConfig.for_model(**architecture.config)
        if getattr(config, "decoder_layerdrop", 0):
            config.decoder_layerdrop = 0.0  # Pointing reads every layer's attention, so none may be dropped.
        self.model: Any = AutoModelForSeq2SeqLM.from_config(
            config, attn_implementation="eager", dtype="float32"
        )
        output = self.model.get_output_embeddings()
        if not architecture.tied:
            output.weight = nn.Parameter(output.weight.detach().clone())
        if weights:
            load_weights(self.model, load_file(weights) if isinstance(weights, Path) else weights)
        self.model.requires_grad_(not self.frozen)
        if settings.freeze_embeddings:
            output.requires_grad_(False)
            self.model.get_input_embeddings().requires_grad_(False)

        self.hidden_size = self.embedding_size = size = config.hidden_size
        # The table is divided by this, so that its rows have about unit length, as the heads expect.
        length = (output.weight - output.weight.mean(0)).norm(dim=-1).mean()
        self.row_length = nn.Parameter(length.detach(), requires_grad=False)
        decoder = config.get_text_config(decoder=True)
        layers = getattr(config, "num_decoder_layers", decoder.num_hidden_layers)
        self.head_weights = nn.Parameter(torch.zeros(layers, decoder.num_attention_heads))
        self.attention = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.attention.weight)

    def pretrained(self) -> list[nn.Parameter]:
        return list(self.model.parameters())

    def search_floats(self, source: int, target: int, width: int) -> int:
        layers, heads = self.head_weights.shape
        keys_and_values = 2 * (layers + 1) * width * (source + target) * self.hidden_size
        return super().search_floats(source, target, width) + max(keys_and_values, 3 * heads * source**2)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.model.train(mode and not self.frozen)
        return self

    def encode(self, source: Tensor) -> Memory:
        ids = _after(self.architecture.source_prompt, source)
        mask = (ids != self.pad).long()  # LongT5 does arithmetic with it.
        read = self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        # A softmax cannot tell this table from the model's own, but its rows share no direction.
        table = self.model.get_output_embeddings().weight
        table = (table - table.mean(0)).div_(self.row_length)
        rows = F.embedding(source, table)
        copies = rows / rows.square().sum(-1, keepdim=True)
        return Memory(source, source != self.pad, _normal(read[:, -source.shape[1] :]), copies, read, table)

    def read(self, memory: Memory, previous: Tensor) -> Readout:
        return self._decode(memory, _after(self.architecture.target_prompt[:-1], previous), previous.shape[1])

    def begin(self, memory: Memory) -> Cache:
        return Cache(EncoderDecoderCache(DynamicCache(), DynamicCache()), len(memory.ids), 1)

    def step(self, memory: Memory, previous: Tensor, state: Reorderable) -> tuple[Readout, Cache]:
        assert isinstance(state, Cache)
        prompt = [] if state.layers.get_seq_length() else self.architecture.target_prompt[:-1]
        return self._decode(memory, _after(prompt, previous.reshape(-1, 1)), 1, state.layers), state

    def _decode(self, memory: Memory, ids: Tensor, steps: int, cache: Any = None) -> Readout:
        """Reads out the last `steps` places of `ids`, which has a row per document or per hypothesis."""
        (documents, length), width = memory.ids.shape, len(ids) // len(memory.ids)
        room = getattr(self.model.config, "max_position_embeddings", None)
        if room and ids.shape[1] + (0 if cache is None else cache.get_seq_length()) > room:
            raise DataError(f"{self.architecture.name} writes {room} pieces at most. Shorten the summaries.")
        mask = F.pad(memory.mask, (len(self.architecture.source_prompt), 0), value=True)
        # In the form that attention adds. To make that itself, the library would read from the device.
        barred = torch.zeros_like(mask, dtype=memory.table.dtype)
        barred = barred.masked_fill_(~mask, torch.finfo(barred.dtype).min)[:, None, None]
        output = self.model.get_decoder()(
            input_ids=ids,
            encoder_hidden_states=memory.private.repeat_interleave(width, 0),
            encoder_attention_mask=barred.repeat_interleave(width, 0),
            cache=cache,
            use_cache=cache is not None,
            output_attentions=True,
        )
        hidden = output.last_hidden_state[:, -steps:].reshape(documents, -1, self.hidden_size)
        state = _normal(hidden)
        shares = (HEAD_GAIN * self.head_weights).flatten().softmax(0).view_as(self.head_weights)
        mixed = sum(
            (heads[:, :, -steps:, -length:] * share[:, None, None]).sum(1)
            for heads, share in zip(output.cross_attentions, shares, strict=True)
        )
        assert isinstance(mixed, Tensor)
        # Dropout or underflow can leave a position no attention at all, whose logarithm has no gradient.
        mixed = mixed.to(memory.table.dtype)
        scores = mixed.reshape(documents, -1, length).clamp(min=torch.finfo(mixed.dtype).tiny ** 0.5).log()
        scores = scores + self.attention(state) @ memory.states.mT / self.hidden_size
        log_attention = scores.masked_fill(~memory.mask[:, None], -torch.inf).log_softmax(-1)
        query = hidden * self.architecture.output_scale * self.row_length
        # An edit starts from what the model would write anyway, and pointing favours one word and its kin.
        context = log_attention.exp() @ memory.states
        return Readout(state, context, log_attention, query, query, output.cross_attentions)


def _after(prompt: Sequence[int], ids: Tensor) -> Tensor:
    if not prompt:
        return ids
    return torch.cat([ids.new_tensor(prompt).expand(len(ids), -1), ids], dim=1)


def _normal(states: Tensor) -> Tensor:
    """Pretrained models differ in the size of their states, and the heads should not care."""
    return F.layer_norm(states, states.shape[-1:])
