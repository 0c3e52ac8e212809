"""A run's evaluations, grouped by corpus and system, with their means and intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpg.config import VARIANTS
from gpg.errors import DataError
from gpg.evaluation.analysis import Analysis
from gpg.evaluation.record import Evaluation
from gpg.evaluation.significance import Estimate, document_count, estimate
from gpg.reporting.paper import PAPER, Published
from gpg.reporting.provenance import EditCheck, Precisions, check_edits, precisions

SYSTEMS = ("lead", *VARIANTS)
BASELINE = "pointer_gen"
LABELS = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "ppl_piece": "PPL per piece",
    "ppl_word": "PPL per word",
    "nn1": "NN-1",
    "nn2": "NN-2",
    "nn3": "NN-3",
    "nn_sentence": "NN-sentence",
    "point_copied": "Copied",
    "point_edited": "Edited",
    "point_total": "Pointed",
    "length": "Words",
    "prior": "Prior",
    "posterior": "Posterior",
    "prior_unmatched": "Prior, unmatched",
    "posterior_unmatched": "Posterior, unmatched",
}
COMPARED = ("rouge1", "rouge2", "rougeL", "ppl_piece", "ppl_word", "nn1", "nn2", "nn3", "point_total")

Figures = dict[str, Estimate]


class CorpusFacts(NamedTuple):
    train: int
    validation: int
    test: int
    aligner: str
    sweep_budget: float  # The share of the main run's steps that each model of the sweep was trained for.
    official: bool  # The whole official corpus: no sample, no cap.


@dataclass(frozen=True)
class Study:
    """Everything measured on one corpus."""

    corpus: str
    facts: CorpusFacts
    runs: dict[str, list[Evaluation]]  # By system, then seed.
    sweep_runs: dict[int, list[Evaluation]]  # By k, then seed.
    systems: dict[str, Figures]  # The references are among them, with an abstraction level only.
    sweep: dict[int, Figures]
    analysis: Analysis
    alignment: dict[str, Precisions]  # By the name of the links.
    edit_check: EditCheck | None

    @property
    def published(self) -> Published:
        """The paper's figures for this corpus or, if it has none, for its headline corpus."""
        return PAPER.get(self.corpus, PAPER["gigaword"])

    @property
    def same_data(self) -> bool:
        """Whether the paper used the very data of this study."""
        return self.facts.official and self.corpus in PAPER

    def difference(self, system: str, other: str, metric: str) -> Estimate | None:
        first, second = (self.systems.get(name, {}).get(metric) for name in (system, other))
        return first - second if first and second else None

    def comparisons(self) -> dict[str, Figures]:
        """Each system minus the baseline, in the figures that both have."""
        differences = {
            system: {
                metric: difference
                for metric in COMPARED
                if (difference := self.difference(system, BASELINE, metric))
            }
            for system in self.runs
            if system != BASELINE
        }
        return {system: figures for system, figures in differences.items() if figures}


def _of_corpus(corpus: str, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    runs = [run for run in evaluations if run.corpus == corpus]
    sizes = sorted({document_count(run) for run in runs} - {0})
    if len(sizes) > 1:
        raise DataError(
            f"{corpus}: systems were scored on {sizes[0]} and on {sizes[-1]} test documents, "
            "so they cannot be compared. Evaluate them again on one test set."
        )
    return sorted(runs, key=lambda run: run.seed or 0)


def build_study(
    corpus: str,
    facts: CorpusFacts,
    results: Sequence[Evaluation],
    sweep: Sequence[Evaluation],
    analysis: Analysis | None = None,
) -> Study:
    results, sweep = _of_corpus(corpus, results), _of_corpus(corpus, sweep)
    variants = sorted({run.variant for run in results}, key=SYSTEMS.index)
    runs = {variant: [run for run in results if run.variant == variant] for variant in variants}
    ks = sorted({run.k for run in sweep if run.k})
    sweep_runs = {k: [run for run in sweep if run.k == k] for k in ks}
    systems = {variant: estimate(seeds) for variant, seeds in runs.items()}
    references = {
        name.removeprefix("reference_"): figure
        for name, figure in systems.get("lead", {}).items()
        if name.startswith("reference_")
    }
    if references:
        systems["references"] = references
    by_k = {k: estimate(seeds) for k, seeds in sweep_runs.items()}
    analysis = analysis or Analysis()
    alignment = {name: precisions(counts) for name, counts in analysis.links.items()}
    return Study(
        corpus, facts, runs, sweep_runs, systems, by_k, analysis, alignment, check_edits(analysis.edits)
    )
