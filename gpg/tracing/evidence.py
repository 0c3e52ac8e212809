"""Finds each word's source from evidence, for a model on a pretrained backbone.

Such a model copies well without pointing, so its likelihood cannot tell pointing from generating, and any
gate fits the data. Its posterior would say only how it was trained. Instead, each pair of a summary word and
a source word gets a score: the log-odds that the one came from the other, against its having no source.

The score adds up what the model attended to, how alike the two words are, and whether their neighbours are
linked too. The summary is only read, so it may be anybody's.

Shapes: J summary words, I source words.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gpg.files import read_json, write_json
from gpg.model.architecture import Architecture
from gpg.model.backbones.pretrained import load_any
from gpg.model.folder import TrainedModel
from gpg.settings.schema import Settings, parse
from gpg.text.segments import Segmented, Words
from gpg.text.traced_words import folded
from gpg.text.words import is_punctuation
from gpg.tracing.attention import HeadWeights, log_odds
from gpg.tracing.forced import Window
from gpg.tracing.likeness import Aligner, AlignerScale, equal_words, meaning, shared_spelling
from gpg.tracing.tracer import Tracer

# What each kind of evidence adds to the log-odds. They are the same for every backbone, and were tuned on
# the half of RTE2's development pairs that `tools.tracing` does not report.
BASE = -3.8
ATTENTION = 0.55  # Times the log-odds by attention alone,
ATTENTION_FLOOR = -5.0  # which count as no lower than this.
MEANING = 3.6
EQUAL_MEANING = 0.7  # Equal words count as at least this alike, whatever the aligner says.
SPELLING = 1.5  # For words that are not equal.
EQUAL = 0.5
LONG = 1.0  # A long word has a source more often than a short one such as "of",
LONG_EQUAL = 3.7  # and seldom stands in the source by chance.
RUN = 0.6  # For each word beside an equal pair that is equal too.
MARK_FOR_WORD = -5.0
NEXT_LINKED = 0.8
NEAR_LINKED = 0.6
TAKEN = -1.8

LONG_WORD = 4  # Letters.
LONGEST_RUN = 4  # On each side.

SETTINGS, ALIGNER = "tracer.json", "aligner"


class _Stored(Settings):
    heads: HeadWeights
    aligner: AlignerScale | None


class TracerWeights(NamedTuple):
    """What teaching found, which is tracer/ in the model's folder."""

    heads: HeadWeights
    aligner: Aligner | None

    def save(self, folder: Path) -> None:
        stored = _Stored(heads=self.heads, aligner=self.aligner.scale if self.aligner else None)
        write_json(folder / SETTINGS, stored.model_dump())
        for part in self.aligner.encoder if self.aligner else ():
            part.save_pretrained(folder / ALIGNER)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = parse(_Stored, read_json(folder / SETTINGS), str(folder / SETTINGS))
        if stored.aligner is None:
            return cls(stored.heads, None)
        return cls(stored.heads, Aligner(load_any(str(folder / ALIGNER), str(folder)), stored.aligner))


class EvidenceTracer(Tracer):
    learns = True
    no_link = -np.inf

    def __init__(self, model: TrainedModel, architecture: Architecture) -> None:
        super().__init__(model)
        self.summary_window = min(self.summary_window, architecture.most_summary or self.summary_window)
        weights = TracerWeights.load(model.tracer) if model.tracer else None
        self.heads = weights.heads if weights else None
        self.aligner = weights.aligner if weights else None

    def note_links(self, links: np.ndarray, window: Window, likelier: np.ndarray, given: bool) -> None:
        links[:, window.columns] = np.maximum(links[:, window.columns], log_odds(window, self.heads))

    def weigh_links(
        self, links: np.ndarray, source: Segmented, summary: Segmented
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        scores = link_scores(summary, source, links, self.aligner)
        # The best link alone: a sum over all of them would grow with the source's length.
        support = 1 / (1 + np.exp(-scores.max(1)))
        return scores, support, chances(links) if self.heads else None


def link_scores(
    summary: Words, source: Words, by_attention: np.ndarray, aligner: Aligner | None
) -> np.ndarray:
    """The log-odds of each link against no source: (J,I). With no aligner, spelling stands for meaning."""
    equal, spelling = equal_words(summary, source), shared_spelling(summary, source)
    alike = meaning(aligner, summary, source) if aligner else spelling
    long = np.array([[len(folded(word)) >= LONG_WORD] for word in summary.words()])
    row_marks, column_marks = (
        np.array(list(map(is_punctuation, text.words()))) for text in (summary, source)
    )
    alike = np.where(equal, np.maximum(alike, EQUAL_MEANING), alike)
    scores = BASE + LONG * long + ATTENTION * np.maximum(by_attention, ATTENTION_FLOOR) + MEANING * alike
    scores += np.where(equal, EQUAL + LONG_EQUAL * long + RUN * _run_lengths(equal), SPELLING * spelling)
    scores += MARK_FOR_WORD * (row_marks[:, None] != column_marks)
    return scores + _by_neighbours(chances(scores))


def _run_lengths(equal: np.ndarray) -> np.ndarray:
    """How many words before and after each pair are equal too, without a gap."""
    lengths = np.zeros(equal.shape, np.int8)
    for direction in (-1, 1):
        unbroken = equal
        for distance in range(1, LONGEST_RUN + 1):
            unbroken = unbroken & _moved(equal, direction * distance, direction * distance)
            lengths += unbroken
    return lengths


def chances(scores: np.ndarray) -> np.ndarray:
    """Each word's probabilities of coming from each source word. What is left of 1 is for no source."""
    total = np.logaddexp(0, np.logaddexp.reduce(scores, axis=1, keepdims=True))
    return np.exp(scores - total)


def _by_neighbours(linked: np.ndarray) -> np.ndarray:
    """Neighbouring words tend to come from one place, and a source word tends to be used once."""
    next_linked = _moved(linked, -1, -1) + _moved(linked, 1, 1)
    near_rows = sum((_moved(linked, rows, 0) for rows in (-2, -1, 1, 2)), np.zeros_like(linked))
    near_linked = sum(_moved(near_rows, 0, columns) for columns in (-3, -2, -1, 1, 2, 3))
    taken = np.minimum(linked.sum(0) - linked, 1)
    return NEXT_LINKED * next_linked + NEAR_LINKED * near_linked + TAKEN * taken


def _moved(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """At (j, i), the value at (j + rows, i + columns), or zero beyond the edge."""
    edge, (height, width) = max(abs(rows), abs(columns)), values.shape
    return np.pad(values, edge)[edge + rows :, edge + columns :][:height, :width]
