"""Frozen contextual encoders. Each gives vectors for its own units of a text, and where those stand."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gpg.errors import ConfigError
from gpg.model.backbones.pretrained import load_encoder
from gpg.model.frozen import TransformerEncoder, Units, padded_spans
from gpg.settings.schema import EncoderSettings, Kernels
from gpg.text.words import word_spans

log = logging.getLogger(__name__)

Encoder = Callable[[Sequence[str]], Units]

# ELMo's states are clipped, so float16 holds them, and it rounds by an eighth of what bf16 does.
ELMO_HALF = torch.float16
# How far its vectors may then be from those in float32, as a share of their norm.
ELMO_TOLERANCE, CHECKED_SENTENCES = 0.02, 8


def open_encoder(
    settings: EncoderSettings, elmo_weights: Path, device: torch.device, kernels: Kernels = "auto"
) -> Encoder:
    if settings.encoder == "elmo":
        from gpg.training.align.elmo.module import Elmo

        fast = device.type != "cpu" and kernels == "auto"
        return ElmoEncoder(Elmo(elmo_weights, device), settings.layers, fast)
    if settings.encoder == "allennlp":
        from gpg.training.align.elmo.reference import AllenNlpElmo

        return ElmoEncoder(AllenNlpElmo(elmo_weights, device), settings.layers)
    encoder = load_encoder(settings.encoder, "align.encoder")
    depth = encoder.model.config.num_hidden_layers
    layers = settings.layers or depth
    if layers > depth:
        raise ConfigError(f"align.layers is {layers}, but {settings.encoder} has {depth}. Lower it.")
    for stack in encoder.model.modules():
        if isinstance(stack, nn.ModuleList) and len(stack) == depth:
            del stack[layers:]
            break
    return TransformerEncoder(encoder, layers, device)


class ElmoEncoder:
    """The mean of ELMo's word layer and its first `depth` LSTM layers.

    If it is `fast`, its products are in half precision, unless that gives other vectors for its first texts.
    """

    def __init__(self, elmo: Any, depth: int | None, fast: bool = False) -> None:
        self.elmo, self.fast, self.checked = elmo, fast, False
        self.layers = slice(None if depth is None else depth + 1)

    def __call__(self, texts: Sequence[str]) -> Units:
        spans = [word_spans(text) for text in texts]
        sentences = [
            [text[start:end] for start, end in words] for text, words in zip(texts, spans, strict=True)
        ]
        if self.fast and not self.checked:
            found, expected = (self._vectors(sentences[-CHECKED_SENTENCES:], half) for half in (True, False))
            self.fast, self.checked = (
                bool((found - expected).norm() <= ELMO_TOLERANCE * expected.norm()),
                True,
            )
            if not self.fast:
                log.warning("ELMo gives other vectors in half precision, so it aligns in float32.")
        vectors = self._vectors(sentences, self.fast)
        return Units(vectors, padded_spans(spans, vectors.device))

    def _vectors(self, sentences: Sequence[Sequence[str]], half: bool) -> Tensor:
        found = self.elmo.layers(sentences, ELMO_HALF) if half else self.elmo.layers(sentences)
        return pad_sequence([layers[self.layers].mean(0) for layers in found], batch_first=True)
