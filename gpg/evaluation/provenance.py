"""The figures of an analysis, with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpg.evaluation.analysis import ALIGNER_ALONE, STRING_MATCHING, LinkCounts, Replacement, TraceCounts
from gpg.evaluation.significance import Estimate, ratios

PRECISIONS = ("prior", "posterior", "prior_unmatched", "posterior_unmatched")
TRACE_FIGURES = ("link_f1", "support_auroc")
DIAL_FIGURES = ("rouge1", "rouge2", "rougeL", "nn1", "nn2", "nn3", "copied", "edited", "generated", "length")

Precisions = dict[str, dict[str, Estimate]]  # By system, then by kind.


def precisions(counts: LinkCounts) -> Precisions:
    """From 0 to 100, with the figures of each system's trace."""
    found: Precisions = {}
    for system, right in counts.right.items():
        found[system] = {}
        for whole, kinds in [(counts.words, PRECISIONS[:2]), (counts.unmatched, PRECISIONS[2:])]:
            parts = {kind: 100 * np.array(right[kind]) for kind in kinds if kind in right}
            found[system] |= ratios(parts, np.array(whole))
        if system in counts.traces:
            found[system] |= _trace_figures(counts.traces[system])
    return found


def _trace_figures(counts: TraceCounts) -> dict[str, Estimate]:
    both = np.array(counts.sure) + np.array(counts.guessed)
    figures = ratios({"link_f1": 200 * np.array(counts.right)}, both)
    if any(counts.linked) and any(counts.unlinked):
        figures["support_auroc"] = _auroc(counts)
    return figures


def _auroc(counts: TraceCounts) -> Estimate:
    """How often a linked word has more support than an unlinked one. A tie counts as half.

    It is a mean over linked words, and also one over unlinked words. To first order, a resample moves it
    by the sum of what it moves those two means (DeLong et al. 1988).
    """

    def mean_share_below(own: list[list[float]], others: list[list[float]]) -> Estimate:
        ordered = np.sort(np.concatenate(others))
        ranks = [
            sum(ordered.searchsorted(pair, "left") + ordered.searchsorted(pair, "right")) for pair in own
        ]
        shares = 50 * np.array(ranks) / len(ordered)
        return ratios({"mean": shares}, np.array(list(map(len, own))))["mean"]

    wins = mean_share_below(counts.linked, counts.unlinked)
    losses = mean_share_below(counts.unlinked, counts.linked)
    both = (wins - losses).draws
    return Estimate(wins.value, draws=None if both is None else both + losses.value)


def leads_of_gpg(by_system: Precisions) -> Precisions:
    """gpg minus each system that it is meant to improve on."""
    ours = by_system.get("gpg", {})
    return {
        other: {kind: ours[kind] - figure for kind, figure in by_system[other].items() if kind in ours}
        for other in (STRING_MATCHING, ALIGNER_ALONE, "seq2seq", "pointer_gen")
        if ours and other in by_system
    }


class EditCheck(NamedTuple):
    """Mean probabilities of edited words, from 0 to 100."""

    words: int
    intact: Estimate
    source_word: Estimate  # With the word that was edited replaced,
    random_word: Estimate  # and with a random other one.

    @property
    def difference(self) -> Estimate:
        return self.random_word - self.source_word

    @property
    def verdict(self) -> str:
        return {1: "supported", 0: "inconclusive", -1: "contradicted"}[self.difference.direction]


def check_edits(rows: Sequence[Replacement]) -> EditCheck | None:
    if not rows:
        return None
    parts = {name: np.array([getattr(row, name) for row in rows]) for name in EditCheck._fields[1:]}
    return EditCheck(len(rows), **ratios(parts, np.ones(len(rows))))
