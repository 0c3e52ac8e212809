"""The one way from a text to a result.

A loaded model has a searcher, which writes a summary's pieces, and a tracer, which finds each word's source.
Both are chosen here, once, and nothing later asks what kind of model it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Self

import torch

from gpg.decoding.search import Hypothesis
from gpg.decoding.searcher import Search, Searcher, WrappedSearcher
from gpg.model.architecture import Architecture
from gpg.model.folder import TrainedModel
from gpg.text.segments import Opening, openings, segment_pieces
from gpg.tracing.posterior import PosteriorTracer
from gpg.tracing.tracer import Traced, Tracer
from gpg.tracing.words import DecodedSummary, Summary


class Model:
    def __init__(self, trained: TrainedModel) -> None:
        self.trained = trained
        self.config, self.tokenizer, self.network = trained.config, trained.tokenizer, trained.network
        architecture = self.config.architecture
        self.is_slow = architecture is not None  # A transformer takes seconds for a batch.
        self.searcher, self.tracer = (
            _for_transformer(trained, architecture)
            if architecture
            else (Searcher(trained), PosteriorTracer(trained))
        )

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> Self:
        return cls(TrainedModel.load(folder, device))

    def write(self, texts: Sequence[str], search: Search, label: str | None = None) -> list[DecodedSummary]:
        """One summary per text, in order; a blank text gets a blank one. A label shows a progress bar."""

        def finish(sources: list[Opening], found: list[list[Hypothesis]]) -> list[DecodedSummary]:
            traces_all = search.needs_words or search.n_best > 1
            done = [
                None if traces_all else self._untraced(*both) for both in zip(sources, found, strict=True)
            ]
            left = [one is None for one in done]
            traced = iter(self._trace(search, list(compress(sources, left)), list(compress(found, left))))
            return [one or next(traced).decoded() for one in done]

        return self.searcher.search(texts, search, finish, label)

    def write_traced(self, texts: Sequence[str], search: Search) -> list[Traced]:
        """As `write`, but it keeps all that the tracer saw, which takes far more memory."""
        return self.searcher.search(texts, search, partial(self._trace, search))

    def retrace(self, texts: Sequence[str], written: Sequence[DecodedSummary]) -> list[DecodedSummary]:
        """The same summaries with this model's labels, if they were written before its tracer was taught."""
        if not self.tracer.learns:
            return list(written)
        sources = openings(self.tokenizer, texts, self.config.max_source)
        traced = self.tracer.trace_own(sources, [one.pieces for one in written], self.config.decode)
        return [one.decoded() for one in traced]

    def _untraced(self, source: Opening, found: list[Hypothesis]) -> DecodedSummary | None:
        written = segment_pieces(self.tokenizer, found[0].tokens, source.plain)
        text = self.tracer.spelled_untraced(source.plain, written)
        return (
            None if text is None else DecodedSummary(Summary(text, truncated=source.truncated), written.ids)
        )

    def trace_each(
        self, search: Search, sources: list[Opening], found: list[list[Hypothesis]]
    ) -> list[list[Traced]]:
        """Each source's hypotheses, with their scores."""
        repeated = [source for source, best in zip(sources, found, strict=True) for _ in best]
        traced = self.tracer.trace_own(
            repeated, [one.tokens for best in found for one in best], search.settings
        )
        return [
            [
                one._replace(result=replace(one.result, score=score))
                for (_, score), one in zip(best, traced, strict=False)
            ]
            for best in found
        ]

    def _trace(self, search: Search, sources: list[Opening], found: list[list[Hypothesis]]) -> list[Traced]:
        """Each source's best, whose result holds the others as its alternatives."""
        is_ranked = search.n_best > 1 and sources[0].read.ids  # Blank texts have batches of their own.
        firsts = []
        for first, *others in self.trace_each(search, sources, found):
            score, alternatives = (
                first.result.score if is_ranked else None,
                tuple(one.result for one in others),
            )
            firsts.append(
                first._replace(result=replace(first.result, score=score, alternatives=alternatives))
            )
        return firsts


def _for_transformer(trained: TrainedModel, architecture: Architecture) -> tuple[Searcher, Tracer]:
    # Imported here, so that an LSTM starts sooner.
    from gpg.decoding.engine import EngineSearcher, suits_engine
    from gpg.tracing.evidence import EvidenceTracer

    tracer = EvidenceTracer(trained, architecture)
    if not trained.config.generation:
        return Searcher(trained), tracer
    # A stored engine may not suit its model: release 211699e gave one to T5 and Pegasus too.
    if trained.engine and suits_engine(trained.config) and trained.network.device.type == "cpu":
        return EngineSearcher(trained, architecture, trained.engine), tracer
    return WrappedSearcher(trained, architecture), tracer
