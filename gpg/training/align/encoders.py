"""Frozen contextual encoders. Each gives vectors for its own units of a text, and where those stand."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gpg.errors import ConfigError, first_line
from gpg.model.backbones.pretrained import load_encoder
from gpg.model.frozen import TransformerEncoder, Units, padded_spans
from gpg.settings.schema import EncoderSettings, Kernels
from gpg.text.words import word_spans

log = logging.getLogger(__name__)

Encoder = Callable[[Sequence[str]], Units]
Sentences = Sequence[Sequence[str]]

# ELMo's states are clipped, so float16 holds them, and it rounds by an eighth of what bf16 does.
ELMO_HALF = torch.float16
# How far the fast form's vectors may be from the plain one's, as a share of their norm.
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

    The `fast` form is first compared with the plain one, which takes over if they differ.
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
            if fault := self._fault(sentences[-CHECKED_SENTENCES:]):
                log.warning("ELMo's fast form %s, so the plain one aligns, in float32.", fault)
            self.fast, self.checked = not fault, True
        vectors = self._fast(sentences) if self.fast else self._plain(sentences)
        return Units(vectors, padded_spans(spans, vectors.device))

    def _plain(self, sentences: Sentences) -> Tensor:
        means = [layers[self.layers].mean(0) for layers in self.elmo.layers(sentences)]
        return pad_sequence(means, batch_first=True)

    def _fast(self, sentences: Sentences) -> Tensor:
        return self.elmo.padded_layers(sentences, ELMO_HALF)[self.layers].mean(0)

    def _fault(self, sentences: Sentences) -> str | None:
        expected = self._plain(sentences)
        try:
            found = self._fast(sentences)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            return f"failed ({first_line(error)})"
        is_word = expected.any(-1, keepdim=True)
        is_close = (found * is_word - expected).norm() <= ELMO_TOLERANCE * expected.norm()
        return None if is_close else "differs from the plain one"
