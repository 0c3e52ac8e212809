"""From texts to the pieces of their summaries, by our own beam search.

A searcher cuts each text to what the model reads, and searches batches of texts of like length. It hands each
batch to its caller's `finish` at once, in the same thread. So tracing shares the cores as the search does,
and only finished results are held. gpg/decoding/engine.py has the other searcher.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from gpg.decoding.enclosures import finished_pieces
from gpg.decoding.generate import generate, padded_on_host
from gpg.decoding.piece_keys import PieceKeys
from gpg.decoding.search import Hypothesis
from gpg.decoding.wishes import Wishes
from gpg.errors import ConfigError
from gpg.model.architecture import Architecture
from gpg.model.batch_sizes import documents_to_search
from gpg.model.device import each_batch
from gpg.model.fallback import safely
from gpg.model.folder import TrainedModel
from gpg.progress import progress_bar
from gpg.settings.schema import DecodeSettings
from gpg.text.batches import by_length
from gpg.text.segments import Opening, openings
from gpg.text.store import Rows

T = TypeVar("T")
# From a batch's sources and their hypotheses to a result for each. A source has at least one hypothesis. They
# are best first, and have no end token.
Finish = Callable[[list[Opening], list[list[Hypothesis]]], Sequence[T]]


class Search(NamedTuple):
    settings: DecodeSettings
    n_best: int = 1
    minimum_yields: bool = False  # A source shorter than `min_length` then needs only half its own length.
    exact: bool = False  # Not by the engine, and in float32.
    needs_words: bool = True  # If not, summaries are traced only where their spelling needs it.
    fills_gpu: bool = True  # A GPU then takes as many texts as fit, whatever `batch_size` is.
    own_lengths: frozenset[str] = frozenset()  # Those that the user has not set, which give way to a guide.
    mends: bool = True  # Whether `whole_words` also finishes formulas and brackets.
    distinct: bool = False  # Whether the `n_best` must really differ.
    wishes: tuple[Wishes, ...] = ()  # Of a guided search: one for each text.

    def of_rows(self, rows: Rows) -> "Search":
        return self._replace(wishes=tuple(self.wishes[row] for row in rows if self.wishes))


class Searcher:
    no_dial = "this model cannot point"  # Why a model without a pointer refuses `pointing`.

    def __init__(self, model: TrainedModel) -> None:
        self.model, self._kept = model, PieceKeys(model.network)

    def checked(self, search: Search) -> Search:
        """What a user asks for, as this model would run it."""
        return search

    def read_files(self) -> None:
        """After this, the model's folder may go."""

    def batch_size(self, search: Search, longest: int | None = None) -> int:
        """For sources of up to that many pieces, or of as many as the model reads."""
        network, config, settings = self.model.network, self.model.config, search.settings
        if not search.fills_gpu:
            return settings.batch_size
        return documents_to_search(network, config, settings, longest or config.max_source)

    def search(
        self, texts: Sequence[str], search: Search, finish: Finish[T], label: str | None = None
    ) -> list[T]:
        """One result for each text, in order. A label shows a progress bar."""
        tokenizer, end = self.model.tokenizer, self.model.network.backbone.end
        sources = openings(tokenizer, texts, self.model.config.max_source)
        lengths = np.array([len(source.read.ids) for source in sources], dtype=np.int64)
        batches = _batches(lengths, search, self.batch_size(search, int(lengths.max(initial=0))))
        results: dict[int, T] = {}

        def work(batch: tuple[Rows, int]) -> None:
            rows, minimum = batch
            read = [sources[row] for row in rows]
            found: list[list[Hypothesis]] = [[] for _ in rows]
            if minimum:
                settings = search.settings.model_copy(update={"min_length": minimum})
                closed = [tokenizer.closed(one.read.ids) for one in read]
                found = self._search(closed, search.of_rows(rows)._replace(settings=settings))
            best = [_without_end(hypotheses[: search.n_best], end) for hypotheses in found]
            if search.settings.whole_words and search.mends:
                best = [self._finished(*both, search) for both in zip(read, best, strict=True)]
            results.update(zip(rows.tolist(), finish(read, best), strict=True))
            bar.update()

        with progress_bar(label or "", "batch", total=len(batches), disable=label is None) as bar:
            self._run(work, batches)
        return [results[row] for row in range(len(texts))]

    def _finished(self, source: Opening, best: list[Hypothesis], search: Search) -> list[Hypothesis]:
        """With no formula or bracket left open. Of two that are then the same, the better stays."""
        found: dict[tuple[int, ...], Hypothesis] = {}
        for tokens, score in best:
            pieces = finished_pieces(
                self.model.tokenizer, tokens, source.read.ids, search.settings.max_length
            )
            found.setdefault(tuple(pieces), Hypothesis(pieces, score))
        return list(found.values())

    def _search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        network, tokenizer, config = self.model.network, self.model.tokenizer, self.model.config

        def work(rows: Rows) -> list[list[Hypothesis]]:
            some = padded_on_host(network, [sources[row] for row in rows])
            wishes = search.of_rows(rows).wishes
            return generate(
                network, some, search.settings, tokenizer, config, not search.exact, wishes, self._kept
            )

        parts = safely(work, np.arange(len(sources)), network.device)
        return [hypotheses for _, found in parts for hypotheses in found]

    def _run(self, work: Callable[[T], None], batches: Sequence[T]) -> None:
        each_batch(work, batches, self.model.network.device)


class WrappedSearcher(Searcher):
    """The same search, held to the limits of the library that a wrapped model comes from."""

    no_dial = "a wrapped model has no dial"

    def __init__(self, model: TrainedModel, architecture: Architecture) -> None:
        super().__init__(model)
        self.architecture = architecture

    def checked(self, search: Search) -> Search:
        most = self.architecture.most_summary
        if most and search.settings.max_length > most:
            raise ConfigError(
                f"summarize: this model writes {most} pieces at most. Ask for a shorter length."
            )
        # The exact summary is the library's, which keeps to its minimum.
        return search._replace(minimum_yields=False) if search.exact else search


def _batches(lengths: np.ndarray, search: Search, size: int) -> list[tuple[Rows, int]]:
    """Texts of like length, and the minimum length that they share. Blank texts have 0, and get no search."""
    least = search.settings.min_length
    is_short = search.minimum_yields & (lengths < least)
    minima = np.where(is_short, np.maximum(lengths // 2, 1), least) * (lengths > 0)
    return [
        (rows, minimum)
        for minimum in sorted(set(minima.tolist()))
        for rows in by_length(lengths, np.flatnonzero(minima == minimum), size)
    ]


def _without_end(hypotheses: list[Hypothesis], end: int) -> list[Hypothesis]:
    kept = [Hypothesis([piece for piece in tokens if piece != end], score) for tokens, score in hypotheses]
    return kept or [Hypothesis([], 0.0)]
