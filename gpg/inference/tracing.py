"""Traces summaries: those that a model has just written, and those that come from anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpg.errors import ConfigError
from gpg.model.folder import TrainedModel
from gpg.settings.schema import DecodeSettings
from gpg.text.segments import Opening, Segmented, openings, segment_pieces
from gpg.text.store import chunks
from gpg.tracing.origins import PAIRS_AT_ONCE, Origins, can_trace, find_origins, origins_of_given
from gpg.tracing.words import Summary, Written, label_words, respell


class Traced(NamedTuple):
    source: Segmented  # As far as it was read.
    summary: Segmented
    origins: Origins
    result: Summary


def trace_given(
    model: TrainedModel, sources: Sequence[str], summaries: Sequence[str], done: int = 0
) -> Iterator[Traced]:
    """One for each pair, in order. Each source is read in full, and each summary stays as it is.

    `done` pairs came before these, which a message counts in.
    """
    if not can_trace(model):
        raise ConfigError(
            "trace: this model cannot point, so it can find no word's source. Use gpg or a wrapped model."
        )
    for source, summary, origins in origins_of_given(model, sources, summaries, done):
        yield Traced(source, summary, origins, label_words(source, summary, origins))


def trace_pieces(
    model: TrainedModel, sources: Sequence[Opening], pieces: Sequence[Sequence[int]], settings: DecodeSettings
) -> Iterator[Traced]:
    """One for each summary that the model wrote with these settings, against what it read of the text."""
    for rows in chunks(range(len(sources)), PAIRS_AT_ONCE):
        written = [segment_pieces(model.tokenizer, pieces[row], sources[row].read) for row in rows]
        found = find_origins(model, [sources[row].read for row in rows], written, settings, given=False)
        for row, summary, origins in zip(rows, written, found, strict=True):
            source, truncated = sources[row]
            result = label_words(source, summary, origins)
            if not model.config.architecture:
                result = respell(source, result, model.tokenizer.casing)
            yield Traced(source, summary, origins, replace(result, truncated=truncated))


def retrace(model: TrainedModel, texts: Sequence[str], written: Sequence[Written]) -> list[Written]:
    """The same summaries with this model's labels, where they were written before its tracer was taught."""
    if model.tracer is None:
        return list(written)
    sources = openings(model.tokenizer, texts, model.config.max_source)
    traced = trace_pieces(model, sources, [one.pieces for one in written], model.config.decode)
    return [Written(one.result, one.summary.ids) for one in traced]
