"""Frozen contextual encoders. Each gives vectors for its own units of a text, and where those stand."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from gpg.errors import ConfigError
from gpg.model.backbones.pretrained import load_encoder
from gpg.model.frozen import TransformerEncoder, Units, padded_spans
from gpg.settings.schema import EncoderSettings
from gpg.text.words import word_spans

Encoder = Callable[[Sequence[str]], Units]


def open_encoder(settings: EncoderSettings, elmo_weights: Path, device: torch.device) -> Encoder:
    if settings.encoder == "elmo":
        from gpg.training.align.elmo.module import Elmo

        return partial(_elmo_units, Elmo(elmo_weights, device), settings.layers)
    if settings.encoder == "allennlp":
        from gpg.training.align.elmo.reference import AllenNlpElmo

        return partial(_elmo_units, AllenNlpElmo(elmo_weights, device), settings.layers)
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


def _elmo_units(elmo: Any, depth: int | None, texts: Sequence[str]) -> Units:
    """The mean of ELMo's word layer and its first `depth` LSTM layers."""
    spans = [word_spans(text) for text in texts]
    sentences = [[text[start:end] for start, end in words] for text, words in zip(texts, spans, strict=True)]
    stop = None if depth is None else depth + 1
    vectors = pad_sequence([layers[:stop].mean(0) for layers in elmo.layers(sentences)], batch_first=True)
    return Units(vectors, padded_spans(spans, vectors.device))
