"""The evaluations of one corpus, grouped by system, with their means and intervals."""

from collections.abc import Sequence
from typing import NamedTuple

from gpg.errors import DataError
from gpg.evaluation.analysis import LINK_FIGURES, Analysis, precisions
from gpg.evaluation.metrics import KINDS, METRICS
from gpg.evaluation.paper import PAPER
from gpg.evaluation.record import BLANK_REFERENCES, SEEN_SOURCES, Evaluation
from gpg.evaluation.significance import Estimate, Figures, estimate, minus
from gpg.settings.schema import VARIANTS, Profile

_FIRST_ROWS = ("lead", *VARIANTS)  # The user's own models follow, and then other people's systems.
BASELINE = "pointer_gen"
MAIN = "main"  # Among ablations, the run that they are compared with.
LABELS = {metric.name: metric.label for metric in METRICS} | LINK_FIGURES
COMPARED = tuple(metric.name for metric in METRICS if metric.compared)


class CorpusFacts(NamedTuple):
    train: int
    validation: int
    test: int
    official: bool  # The whole official corpus: no sample, no cap.
    settings: Profile
    precision: str = "fp32"  # Of training.
    notices: tuple[str, ...] = ()  # Where the settings that hold are not those of the profile.


class Study:
    """Everything measured on one corpus. `results` has the main runs, ablations and further test sets."""

    def __init__(
        self,
        corpus: str,
        facts: CorpusFacts,
        results: Sequence[Evaluation],
        sweep: Sequence[Evaluation],
        analysis: Analysis | None = None,
    ) -> None:
        self.corpus, self.facts, self.settings = corpus, facts, facts.settings
        # The paper's figures for this corpus, or for the one that its name says it is a sample of.
        self.counterpart = PAPER.get(corpus.removesuffix("-sample"))
        self.published = self.counterpart or PAPER["gigaword"]  # Gigaword is its headline corpus.
        self.same_data = facts.official and corpus in PAPER  # The paper used the very data of this study.

        on_own_test = sorted((run for run in results if not run.test_set), key=lambda run: run.seed or 0)
        _refuse_unpaired(corpus, [*on_own_test, *sweep])
        main = [run for run in on_own_test if run.is_main]
        variants = dict.fromkeys(run.variant for run in sorted(main, key=_place))
        self.runs = {variant: [run for run in main if run.variant == variant] for variant in variants}
        self.systems = {variant: _figures(seeds) for variant, seeds in self.runs.items()}
        self.models = [name for name, runs in self.runs.items() if name in VARIANTS or runs[0].like]
        self.own = [name for name in self.models if name not in VARIANTS]
        self.outside = [name for name in self.runs if name not in (*self.models, *_FIRST_ROWS)]
        # The references are among the systems, with an abstraction level only.
        for name, figure in self.systems.get("lead", {}).items():
            if name.startswith("reference_"):
                self.systems.setdefault("references", {})[name.removeprefix("reference_")] = figure
        lead = self.runs["lead"][0].test if "lead" in self.runs else {}
        self.seen_sources = int(lead.get(SEEN_SOURCES, 0))
        self.blank_references = int(lead.get(BLANK_REFERENCES, 0))

        self.sweep_runs = dict(sorted({run.k: run for run in sweep if run.k}.items()))
        self.sweep = {k: estimate([run]) for k, run in self.sweep_runs.items()}
        # Trained for as long as the models of the sweep.
        self.sweep_baseline = next((run for run in sweep if run.variant == BASELINE), None)

        self.analysis = analysis or Analysis()
        self.alignment = {name: precisions(counts) for name, counts in self.analysis.links.items()}
        self.ablation_runs = _ablation_runs(on_own_test)
        self.ablations = {name: estimate([run]) for name, run in self.ablation_runs.items()}
        # The same systems on further test sets.
        self.test_sets: dict[str, Study] = {}
        for name, size in sorted({run.test_set: run.size for run in results if run.test_set}.items()):
            runs = [run.model_copy(update={"test_set": None}) for run in results if run.test_set == name]
            self.test_sets[name] = Study(corpus, facts._replace(test=size), runs, [])

    @property
    def judged_pairs(self) -> int:
        """The test pairs of which the entailment model read some system's summary."""
        columns = (run.documents.get("judged") for runs in self.runs.values() for run in runs)
        return sum(map(any, zip(*filter(None, columns), strict=True)))

    def difference(self, system: str, other: str, metric: str) -> Estimate | None:
        return minus(self.systems.get(system, {}), self.systems.get(other, {}), [metric]).get(metric)

    def rival(self, system: str) -> str:
        """What a user's own model changes, or the model of this run that an outside system is set against."""
        if system in self.outside:
            return "gpg" if "gpg" in self.runs else next(iter(self.models), BASELINE)
        return self.runs[system][0].like or BASELINE

    def comparisons(self) -> dict[tuple[str, str], Figures]:
        """Each system minus the baseline, and then minus any other rival."""
        pairs = [(name, BASELINE) for name in self.runs] + [(name, self.rival(name)) for name in self.runs]
        return {
            (name, other): minus(self.systems[name], self.systems[other], COMPARED)
            for name, other in pairs
            if other != name and other in self.systems
        }

    def minus_main(self, ablation: str) -> Figures:
        return {} if ablation == MAIN else minus(self.ablations[ablation], self.ablations[MAIN], COMPARED)


def _place(run: Evaluation) -> tuple[int, str]:
    if run.variant in _FIRST_ROWS:
        return _FIRST_ROWS.index(run.variant), ""
    return len(_FIRST_ROWS) + (run.like is None), run.variant


def _figures(seeds: Sequence[Evaluation]) -> Figures:
    """A kind of word that no reference has gets no mean."""
    figures = estimate(seeds)
    lacking = [kind for kind in KINDS if seeds[0].test.get(f"share_{kind}") == 0]
    means = {f"{name}_{kind}" for kind in lacking for name in ("nats", "written")}
    return {name: figure for name, figure in figures.items() if name not in means}


def _refuse_unpaired(corpus: str, runs: Sequence[Evaluation]) -> None:
    sizes = sorted({run.size for run in runs} - {0})
    if len(sizes) > 1:
        raise DataError(
            f"{corpus}: systems were scored on {sizes[0]} and on {sizes[-1]} test documents, "
            "so they cannot be compared. Evaluate them again on one test set."
        )


def _ablation_runs(results: Sequence[Evaluation]) -> dict[str, Evaluation]:
    """By name. If there are any, the main gpg of their seed comes first."""
    changed = {run.ablation: run for run in results if run.ablation}
    seeds = {run.seed for run in changed.values()}
    main = [(MAIN, run) for run in results if run.is_main and (run.variant, {run.seed}) == ("gpg", seeds)]
    if changed and not main:
        raise DataError(
            f"{results[0].corpus}: the ablations have no main gpg of their seed to be compared with. "
            "Run the ablate stage again."
        )
    return dict([*main, *sorted(changed.items())])
