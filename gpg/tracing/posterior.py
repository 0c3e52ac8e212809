"""Finds each word's source as the paper does, for an LSTM: by the posterior that it was pointed at.

A pointing model's probability of a word is a sum: a term for generating it, and one for each source position
that it may have copied or edited. Each term's share of that sum is the posterior that the word came that way.

Shapes: J summary words, I source words.
"""

from collections.abc import Sequence

import numpy as np

from gpg.model.folder import TrainedModel
from gpg.settings.schema import EDITING, DecodeSettings
from gpg.text.segments import Segmented, segment
from gpg.tracing.capitals import respell, spelled_untraced
from gpg.tracing.forced import TRACE_SKIP, Window, sum_by_word
from gpg.tracing.likeness import equal_words
from gpg.tracing.links import Links, TokenTrace, token_spans
from gpg.tracing.tracer import Traced, Tracer
from gpg.tracing.words import Summary

# In somebody else's summary, an edit that the model gives this probability keeps half of its mass.
PLAUSIBLE_EDIT = 0.01


class PosteriorTracer(Tracer):
    no_link = 0.0

    def __init__(self, model: TrainedModel) -> None:
        super().__init__(model)
        self.finds_sources = model.network.pointer is not None

    def note_links(self, links: np.ndarray, window: Window, likelier: np.ndarray, given: bool) -> None:
        mass = pointing_mass(window, self.model.config.variant in EDITING, given)
        links[likelier] = 0
        links[likelier, window.columns] = mass[likelier]

    def weigh_links(
        self, links: np.ndarray, source: Segmented, summary: Segmented
    ) -> tuple[np.ndarray, np.ndarray, None]:
        return links, np.minimum(links.sum(1), 1), None

    def link_words(
        self, sources: Sequence[str], summaries: Sequence[str], traces: Sequence[TokenTrace] = ()
    ) -> list[Links]:
        """The paper's links. They are not the trace's, since generating also counts where it attends."""
        read, given = (segment(self.model.tokenizer, side, token_spans) for side in (sources, summaries))
        sizes = [
            len(summary.spans) if source.spans else 0 for source, summary in zip(read, given, strict=True)
        ]
        links = [np.zeros((2, size), int) for size in sizes]
        best = [np.full(size, -np.inf) for size in sizes]
        # Of a long source's windows, a word is linked in the one where it is likeliest.
        for window in self.windows(read, given, DecodeSettings(skip_mass=TRACE_SKIP)):
            if not window.source.spans:
                continue
            masses = window.forced.attention, window.forced.posterior()
            found = [window.columns.start + window.by_words(mass).argmax(1) for mass in masses]
            so_far, log_probs = best[window.pair][window.rows], window.log_probs()
            np.copyto(links[window.pair][:, window.rows], found, where=log_probs > so_far)
            np.maximum(so_far, log_probs, out=so_far)
        return [Links(*pair.tolist()) for pair in links]

    def spelled_untraced(self, source: Segmented, summary: Segmented) -> str | None:
        return spelled_untraced(source, summary, self.model.casing, self.model.style)

    def _spelled(self, own: Traced) -> Summary:
        return respell(own.source, own.result, self.model.casing, self.model.style)


def pointing_mass(window: Window, edits: bool, given: bool) -> np.ndarray:
    """For each summary word and source word: (J,I). `given` says that the model did not write the summary."""
    mass, equal = window.by_words(window.forced.pointing), equal_words(window.summary, window.source)
    if not edits:
        # Pieces of other words can spell a word, but a model that only copies did not make it from them.
        return mass * equal
    if not given:
        return mass
    # A posterior only compares. Of a word that the model would never write, an unlikely edit can have most.
    chance = _edit_probability(window)
    return mass * np.where(equal, 1, chance / (chance + PLAUSIBLE_EDIT))


def _edit_probability(window: Window) -> np.ndarray:
    """Of pointing and writing each summary word, if all attention were on that source word: (J,I)."""
    forced = window.forced
    joint = sum_by_word(forced.pointing * np.exp(forced.log_probs)[:, None], window.source, 1)
    attention = sum_by_word(forced.attention, window.source, 1)
    by_piece = np.divide(joint, attention, out=np.zeros_like(joint), where=attention > 0)
    with np.errstate(divide="ignore"):
        return np.exp(sum_by_word(np.log(by_piece), window.summary, 0))
