"""Finds each summary word's likeliest source word, and how sure it is that the word has one.

A tracer has the model read a summary that is already written (teacher forcing), and notes for each pair of a
summary word and a source word what speaks for a link. The two tracers differ in what they note: an LSTM's
posterior of pointing (posterior.py), or a transformer's attention and the words' likeness (evidence.py).

A source longer than the model reads is taken in windows that overlap a little, and the whole summary is
forced against each of them. So memory depends on the window and not on the text.

Shapes: J summary words, I source words.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpg.errors import DataError
from gpg.model.folder import TrainedModel
from gpg.progress import progress_bar
from gpg.settings.schema import DecodeSettings
from gpg.text.segments import Opening, Segmented, segment_pieces, segment_plainly
from gpg.text.store import chunks
from gpg.text.traced_words import is_symbol
from gpg.tracing.forced import TRACE_SKIP, Window, force
from gpg.tracing.likeness import equal_words
from gpg.tracing.links import Links, TokenTrace, by_token
from gpg.tracing.relations import abbreviations
from gpg.tracing.words import DecodedSummary, Origins, Summary, label_words

# The most that a summary's words times its source's words may be. Memory grows with that product.
MOST_WORD_PAIRS = 20_000_000
PAIRS_AT_ONCE = 64
# Pairs of a summary word and a source word that are held at once.
CELLS_AT_ONCE = 1_000_000
# A text of fewer windows is soon done, and the results themselves show the progress through a file of them.
MANY_WINDOWS = 8
# Of a link from CDC to Centers for Disease Control, which no model finds. Initials can match by chance.
ABBREVIATION_SUPPORT = 0.9


class Traced(NamedTuple):
    source: Segmented  # As far as it was read.
    summary: Segmented
    origins: Origins
    result: Summary

    def decoded(self) -> DecodedSummary:
        return DecodedSummary(self.result, self.summary.ids)


class Tracer(ABC):
    finds_sources = True
    learns = False  # Whether teaching (teaching.py) changes its labels.
    summary_window = 512  # Pieces. A longer summary is forced in parts, each as if it were a whole one.
    no_link: float  # The score of a link that no window has shown.

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        # For summaries from elsewhere. With `source_only`, a word with no source would have no probability.
        self.reading_settings = model.config.decode.model_copy(update={"source_only": False})

    @abstractmethod
    def note_links(self, links: np.ndarray, window: Window, likelier: np.ndarray, given: bool) -> None:
        """Adds a window to its summary words' scores (J,I). `likelier` (J,) marks those that it fits best.

        `given` says that the model did not write the summary.
        """

    @abstractmethod
    def weigh_links(
        self, links: np.ndarray, source: Segmented, summary: Segmented
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The links' final scores (J,I), each word's support (J,), and any weighed attention (J,I)."""

    def trace_own(
        self, sources: Sequence[Opening], pieces: Sequence[Sequence[int]], settings: DecodeSettings
    ) -> Iterator[Traced]:
        """One for each summary that the model wrote with these settings, against what it read of the text."""
        for rows in chunks(range(len(sources)), PAIRS_AT_ONCE):
            read = [sources[row].plain for row in rows]
            written = [segment_pieces(self.model.tokenizer, pieces[row], sources[row].plain) for row in rows]
            for row, one in zip(rows, self._trace(read, written, settings, given=False), strict=True):
                source, result = sources[row], self._spelled(one)
                as_given = dict(zip(source.plain.spans, source.read.spans, strict=True))
                words = tuple(
                    replace(word, source_span=word.source_span and as_given[word.source_span])
                    for word in result.words
                )
                yield one._replace(
                    source=source.read, result=Summary(result.summary, words, source.truncated)
                )

    def trace_given(
        self, sources: Sequence[str], summaries: Sequence[str], done: int = 0
    ) -> Iterator[Traced]:
        """One for each pair, in order. Each source is read in full, and each summary stays as it is.

        `done` pairs came before these, which a message counts in.
        """
        for rows in chunks(range(len(sources)), PAIRS_AT_ONCE):
            read = segment_plainly(self.model.tokenizer, [sources[row] for row in rows])
            given = segment_plainly(self.model.tokenizer, [summaries[row] for row in rows])
            for row, source, summary in zip(rows, read, given, strict=True):
                _check_size(done + row + 1, source, summary)
            yield from self._trace(read, given, self.reading_settings, given=True)

    def trace_tokens(self, sources: Sequence[str], summaries: Sequence[str]) -> list[TokenTrace]:
        return [
            by_token(one.source, one.summary, one.origins) for one in self.trace_given(sources, summaries)
        ]

    def link_words(
        self, sources: Sequence[str], summaries: Sequence[str], traces: Sequence[TokenTrace] = ()
    ) -> list[Links]:
        """A source token for every summary token. Give these pairs' `traces`, if they are at hand."""
        return [trace.links for trace in traces or self.trace_tokens(sources, summaries)]

    def windows(
        self, sources: Sequence[Segmented], summaries: Sequence[Segmented], settings: DecodeSettings
    ) -> Iterator[Window]:
        """In no fixed order. A pair with a blank side has none."""
        model, most = self.model, self.model.config.max_source
        places = [
            (pair, rows, columns, summary_part, source_part)
            for pair, (source, summary) in enumerate(zip(sources, summaries, strict=True))
            if source.spans and summary.spans
            for rows, summary_part in summary.windows(self.summary_window)
            for columns, source_part in source.windows(most, most // 8)
        ]
        read = [model.tokenizer.closed(source.ids) for *_, source in places]
        written = [model.tokenizer.closed(summary.ids) for *_, summary, _ in places]
        skip = TRACE_SKIP if settings.skip_mass else 0
        results = force(model.network, read, written, settings.pointing_odds, skip, settings.shortlist)
        is_short = max(Counter(pair for pair, *_ in places).values(), default=0) < MANY_WINDOWS
        windows = (Window(*places[index], forced) for index, forced in results)
        yield from progress_bar("trace", "part", iterable=windows, total=len(places), disable=is_short)

    def spelled_untraced(self, source: Segmented, summary: Segmented) -> str | None:
        """The text of a summary of the model's own. None if only a trace can say how it is spelled."""
        return summary.text

    def _spelled(self, own: Traced) -> Summary:
        return own.result

    def _trace(
        self,
        sources: Sequence[Segmented],
        summaries: Sequence[Segmented],
        settings: DecodeSettings,
        given: bool,
    ) -> Iterator[Traced]:
        for group in _groups(sources, summaries):
            pairs = list(zip(sources[group], summaries[group], strict=True))
            notes = [
                _Notes.blank(len(summary.spans), len(source.spans), self.no_link) for source, summary in pairs
            ]
            for window in self.windows(sources[group], summaries[group], settings):
                # Views of the window's words: writing to them fills the notes.
                log_probs, attention, links = (part[window.rows] for part in notes[window.pair])
                likelier = window.log_probs() > log_probs
                log_probs[likelier] = window.log_probs()[likelier]
                attention[likelier] = 0
                attention[likelier, window.columns] = window.by_words(window.forced.attention)[likelier]
                self.note_links(links, window, likelier, given)
            for (source, summary), noted in zip(pairs, notes, strict=True):
                origins = self._decide(source, summary, noted)
                yield Traced(source, summary, origins, label_words(source, summary, origins))

    def _decide(self, source: Segmented, summary: Segmented, notes: "_Notes") -> Origins:
        probability = np.exp(notes.log_probs)
        if not (notes.links.size and self.finds_sources):
            nothing = np.zeros(len(summary.spans))
            return Origins(nothing.astype(int), nothing, probability, notes.attention)
        scores, support, weighed = self.weigh_links(notes.links, source, summary)
        place = scores.argmax(1)
        # Models know few emoji, so their evidence says little. But none stands in both texts by chance.
        if symbols := [row for row, word in enumerate(summary.words()) if is_symbol(word)]:
            equal = equal_words(summary, source)
            for row in symbols:
                if equal[row].any():
                    place[row], support[row] = np.where(equal[row], scores[row], -np.inf).argmax(), 1
        for row, column in abbreviations(summary, source):
            place[row], support[row] = column, max(support[row], ABBREVIATION_SUPPORT)
        return Origins(place, support, probability, notes.attention, weighed)


class _Notes(NamedTuple):
    """What a pair's windows have shown so far."""

    log_probs: np.ndarray  # (J,)
    attention: np.ndarray  # (J,I)
    links: np.ndarray  # (J,I)

    @classmethod
    def blank(cls, rows: int, columns: int, no_link: float) -> "_Notes":
        links = np.full((rows, columns), no_link, np.float32)
        return cls(np.full(rows, -np.inf), np.zeros_like(links), links)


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
