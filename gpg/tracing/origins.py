"""Each summary word's likeliest source word, and how sure it is that the word has one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpg.errors import DataError
from gpg.model.folder import TrainedModel
from gpg.settings.schema import EDITING, DecodeSettings
from gpg.text.segments import Segmented, segment_plainly
from gpg.text.store import chunks
from gpg.text.traced_words import is_symbol
from gpg.tracing.attention import log_odds
from gpg.tracing.evidence import chances, link_scores
from gpg.tracing.likeness import equal_words
from gpg.tracing.posterior import pointing_mass
from gpg.tracing.windows import force_windows

# The most that a summary's words times its source's words may be. Memory grows with that product.
MOST_WORD_PAIRS = 20_000_000
PAIRS_AT_ONCE = 64
# Pairs of a summary word and a source word that are held at once.
CELLS_AT_ONCE = 1_000_000


class Origins(NamedTuple):
    """By summary word (J) and source word (I)."""

    place: np.ndarray  # (J,), the number of the likeliest source word, even where that is unlikely
    support: np.ndarray  # (J,), from 0 to 1: that the word has a source
    probability: np.ndarray  # (J,), the model's, in the window where the word is likeliest
    attention: np.ndarray  # (J,I), the model's, in that window
    # (J,I), the heads' attention as a tracer weighs it. Their plain mean rests mostly on a few idle words.
    weighed_attention: np.ndarray | None = None


class _Reading(NamedTuple):
    """What a pair's windows have shown so far."""

    log_probs: np.ndarray  # (J,)
    attention: np.ndarray  # (J,I)
    links: np.ndarray  # (J,I): an LSTM's pointing mass, or a transformer's log-odds by attention


def can_trace(model: TrainedModel) -> bool:
    """An LSTM finds a word's source only by pointing at it."""
    return model.config.architecture is not None or model.network.pointer is not None


def reading_settings(model: TrainedModel) -> DecodeSettings:
    """For summaries from elsewhere. With `source_only`, a word with no source would have no probability."""
    return model.config.decode.model_copy(update={"source_only": False})


def origins_of_given(
    model: TrainedModel, sources: Sequence[str], summaries: Sequence[str], done: int = 0
) -> Iterator[tuple[Segmented, Segmented, Origins]]:
    """Each source and summary with its origins, in order. Sources are read in full."""
    for rows in chunks(range(len(sources)), PAIRS_AT_ONCE):
        read = segment_plainly(model.tokenizer, [sources[row] for row in rows])
        given = segment_plainly(model.tokenizer, [summaries[row] for row in rows])
        for row, source, summary in zip(rows, read, given, strict=True):
            _check_size(done + row + 1, source, summary)
        found = find_origins(model, read, given, reading_settings(model), given=True)
        yield from zip(read, given, found, strict=True)


def find_origins(
    model: TrainedModel,
    sources: Sequence[Segmented],
    summaries: Sequence[Segmented],
    settings: DecodeSettings,
    given: bool,
) -> Iterator[Origins]:
    """One for each pair, in order. `given` says that the model did not write these summaries."""
    for group in _groups(sources, summaries):
        readings = _read(model, sources[group], summaries[group], settings, given)
        for source, summary, reading in zip(sources[group], summaries[group], readings, strict=True):
            yield _decide(model, source, summary, reading)


def _check_size(number: int, source: Segmented, summary: Segmented) -> None:
    if len(source.spans) * len(summary.spans) > MOST_WORD_PAIRS:
        raise DataError(
            f"pair {number}: {len(source.spans):,} source words times {len(summary.spans):,} summary words "
            f"is over the limit of {MOST_WORD_PAIRS:,}. Trace the summary in parts."
        )


def _groups(sources: Sequence[Segmented], summaries: Sequence[Segmented]) -> Iterator[slice]:
    start = cells = 0
    for pair, (source, summary) in enumerate(zip(sources, summaries, strict=True), 1):
        cells += len(source.spans) * len(summary.spans)
        if cells >= CELLS_AT_ONCE or pair == len(sources):
            yield slice(start, pair)
            start, cells = pair, 0


def _read(
    model: TrainedModel,
    sources: Sequence[Segmented],
    summaries: Sequence[Segmented],
    settings: DecodeSettings,
    given: bool,
) -> list[_Reading]:
    readings = []
    for source, summary in zip(sources, summaries, strict=True):
        shape = len(summary.spans), len(source.spans)
        links = np.full(shape, -np.inf if model.config.architecture else 0, np.float32)
        readings.append(_Reading(np.full(shape[0], -np.inf), np.zeros_like(links), links))

    for window in force_windows(model, sources, summaries, settings):
        # Views of the window's words: writing to them fills the reading.
        log_probs, attention, links = (part[window.rows] for part in readings[window.pair])
        likelier, columns = window.log_probs() > log_probs, window.columns
        log_probs[likelier] = window.log_probs()[likelier]
        attention[likelier] = 0
        attention[likelier, columns] = window.by_words(window.forced.attention)[likelier]
        if model.config.architecture:
            found = log_odds(window, model.tracer.heads if model.tracer else None)
            links[:, columns] = np.maximum(links[:, columns], found)
        else:
            links[likelier] = 0
            links[likelier, columns] = pointing_mass(window, model.config.variant in EDITING, given)[likelier]
    return readings


def _decide(model: TrainedModel, source: Segmented, summary: Segmented, reading: _Reading) -> Origins:
    probability, weighed = np.exp(reading.log_probs), None
    if not (reading.links.size and can_trace(model)):
        nothing = np.zeros(len(summary.spans))
        return Origins(nothing.astype(int), nothing, probability, reading.attention)
    if model.config.architecture:
        scores = link_scores(summary, source, reading.links, model.tracer.aligner if model.tracer else None)
        # The best link alone: a sum over all of them would grow with the source's length.
        support = 1 / (1 + np.exp(-scores.max(1)))
        weighed = chances(reading.links) if model.tracer else None
    else:
        scores, support = reading.links, np.minimum(reading.links.sum(1), 1)

    place = scores.argmax(1)
    # Models know few emoji, so their evidence says little. But none stands in both texts by chance.
    if symbols := [row for row, word in enumerate(summary.words()) if is_symbol(word)]:
        equal = equal_words(summary, source)
        for row in symbols:
            if equal[row].any():
                place[row], support[row] = np.where(equal[row], scores[row], -np.inf).argmax(), 1
    return Origins(place, support, probability, reading.attention, weighed)
