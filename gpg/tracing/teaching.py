"""Teaches a model on a pretrained backbone to trace, with no links made by people.

The aligner, a frozen encoder, labels the words that it is sure of: a word's source is its nearest source word
if the two are very alike, and it has none if no source word is like it. Those labels teach which attention
heads look at a word's source. The heads then also find the sources that the aligner was unsure of.
"""

import logging
import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from gpg.errors import DataError
from gpg.model.backbones.pretrained import load_any
from gpg.model.folder import TrainedModel
from gpg.progress import progress_bar
from gpg.text.pairs import Pair
from gpg.text.segments import Segmented, Words, segment
from gpg.tracing.attention import Features, features, fit_heads
from gpg.tracing.evidence import TracerWeights
from gpg.tracing.likeness import Aligner, AlignerScale, cosines, equal_words, meaning, shared_spelling
from gpg.tracing.tracer import Tracer

log = logging.getLogger(__name__)

# Short pairs teach as well as long ones, so only the openings of a few hundred are read.
MOST_PAIRS, FEW_PAIRS = 400, 50
MOST_SOURCE, MOST_SUMMARY = 160, 48  # Pieces.
MOST_WORD_PAIRS = 400_000  # Of all pairs together, which bounds memory.
# Every so many sources are also given another's summary, whose words mostly have no source.
UNRELATED_EVERY = 7
MEASURED_PAIRS = 64
# On the scale of `meaning`: a sure link, a link as good as the best, and no source.
SURE, TIE, UNLIKE = 0.7, 0.1, 0.25

Text = TypeVar("Text")


def teach(tracer: Tracer, pairs: Sequence[Pair], aligner: str | None) -> TracerWeights:
    """Weights for a tracer that learns. They change its words' labels, and never the model's summaries.

    `aligner` is a Hugging Face encoder's name or folder, and is saved with the model. Without one, spelling
    gives the labels and nothing is downloaded. The same arguments give the same weights.
    """
    model = tracer.model
    related = list(_openings(model, pairs))
    if not related:
        raise DataError("tracing: no pair has both a source and a summary to learn from. Give some that do.")
    if len(related) < FEW_PAIRS:
        log.warning("Tracing learns from only %d pairs. A few hundred find more edits.", len(related))
    measured = measure_aligner(aligner, related, model.network.device) if aligner else None

    summaries, sources = zip(*related, *_unrelated(related)[::UNRELATED_EVERY], strict=True)
    windows = tracer.windows(sources, summaries, tracer.reading_settings)
    examples, labels = [], []
    for window in progress_bar("teach tracing", "pair", iterable=windows, total=len(sources)):
        pair = window.summary, window.source
        label = _labels(meaning(measured, *pair) if measured else shared_spelling(*pair))
        labelled = label.any(1)
        examples.append(Features(*(part[labelled] for part in features(window))))
        labels.append(label[labelled])
    if not any(map(len, labels)):
        raise DataError("tracing: these pairs have no word whose source is clear. Give more pairs.")
    return TracerWeights(fit_heads(examples, labels), measured)


def _openings(model: TrainedModel, pairs: Sequence[Pair]) -> Iterator[tuple[Segmented, Segmented]]:
    """Summaries and their sources, from a seeded sample."""
    most_source, count, word_pairs = min(MOST_SOURCE, model.config.max_source), 0, 0
    for pair in random.Random(0).sample(pairs, len(pairs)):
        summary, source = segment(model.tokenizer, [pair.summary, pair.source])
        summary, source = summary.head(MOST_SUMMARY), source.head(most_source)
        if summary.spans and source.spans:
            yield summary, source
            count, word_pairs = count + 1, word_pairs + len(summary.spans) * len(source.spans)
        if count == MOST_PAIRS or word_pairs > MOST_WORD_PAIRS:
            return


def measure_aligner(name: str, related: Sequence[tuple[Words, Words]], device: torch.device) -> Aligner:
    """Loads an encoder, and finds its scale on some summaries and their sources."""
    encoder = load_any(name, "the aligner")
    encoder.model.to(device)
    related = related[:MEASURED_PAIRS]
    # Middle layers align words best: the first know only spelling, and the last serve the encoder's task.
    layer = max(1, 2 * encoder.encoder().model.config.num_hidden_layers // 3)
    by_chance = [cosines(encoder, layer, *pair).max(1) for pair in _unrelated(related)]
    of_equals = [cosines(encoder, layer, *pair)[equal_words(*pair)] for pair in related]
    low, high = (np.median(np.concatenate([*found, [1.0]])) for found in (by_chance, of_equals))
    return Aligner(encoder, AlignerScale(name=name, layer=layer, unrelated=float(low), equal=float(high)))


def _unrelated(related: Sequence[tuple[Text, Text]]) -> list[tuple[Text, Text]]:
    """Each summary with another's source."""
    return [(summary, related[row - 1][1]) for row, (summary, _) in enumerate(related)]


def _labels(alike: np.ndarray) -> np.ndarray:
    """Each word's right choices, of which the last is no source: (J,I+1). An unsure word has none."""
    best = alike.max(1, keepdims=True)
    mutual = (alike == best) & (alike == alike.max(0))
    sure = mutual.any(1, keepdims=True) & (best > SURE)
    return np.concatenate([sure & (alike > best - TIE), best < UNLIKE], axis=1)
