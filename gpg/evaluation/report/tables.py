"""The tables of the report's page."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from gpg.evaluation.claims import Check, Verdict, judge_claims
from gpg.evaluation.metrics import METRICS
from gpg.evaluation.paper import COLUMNS, PAPER
from gpg.evaluation.report.page import Cell, Table
from gpg.evaluation.significance import Estimate, Interval, estimate
from gpg.evaluation.study import BASELINE, LABELS, PAPERS_BACKBONE, Figures, Study

ABSENT = Cell("–", tone="muted")
# What picks a column's best figure. Those that are no metric of summaries are scores of alignment.
BEST: dict[str, Any] = dict.fromkeys(LABELS, max) | {metric.name: metric.best for metric in METRICS}


def _interval(interval: Interval | None, form: str) -> str:
    return f"{interval.low:{form}} to {interval.high:{form}}" if interval else ""


def figure_cell(figure: Estimate) -> Cell:
    if figure.value == 0 and not figure.spread:
        return Cell("0.00")
    spread = "" if figure.spread is None else f" ± {figure.spread:.2f}"
    return Cell(f"{figure.value:.2f}{spread}", _interval(figure.interval, ".2f"))


def signed_cell(value: float, interval: Interval | None, finding: bool) -> Cell:
    return Cell(f"{value:+.2f}", _interval(interval, "+.2f"), "strong" * finding)


def difference_cell(difference: Estimate) -> Cell:
    return signed_cell(difference.value, difference.interval, difference.direction != 0)


def _verdict(verdict: Verdict) -> Cell:
    return Cell(verdict, tone=verdict)


def _outcome(check: Check) -> Cell:
    if not check.required and check.verdict == "inconclusive":
        return Cell("no clear change", tone="muted")
    return _verdict(check.verdict)


def grid(
    caption: str,
    corner: str,
    rows: Iterable[tuple[Cell, Figures]],
    metrics: Sequence[str],
    show: Callable[[Estimate], Cell] = figure_cell,
) -> Table:
    """Leaves out the rows and columns that have no figure, and marks the best figure of a column."""
    rows = [(name, figures) for name, figures in rows if figures.keys() & metrics]
    metrics = [metric for metric in metrics if any(metric in figures for _, figures in rows)]
    cells = [
        [name, *(show(figures[m]) if m in figures else ABSENT for m in metrics)] for name, figures in rows
    ]
    for column, metric in enumerate(metrics if show is figure_cell else (), 1):
        values = {
            row: round(found[metric].value, 2) for row, (_, found) in enumerate(rows) if metric in found
        }
        if BEST.get(metric) and len(set(values.values())) > 1:
            best = BEST[metric](values.values())
            for row in (row for row in values if values[row] == best):
                cells[row][column] = cells[row][column]._replace(tone="best")
    return Table(caption, [corner, *(LABELS[metric] for metric in metrics)], cells)


def _grouped(name: str, rows: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
    for index, row in enumerate(rows):
        yield [Cell("" if index else name), *row]


def _described(study: Study, system: str) -> Cell:
    runs = study.runs.get(system, [])
    notes = [f"k = {run.k}" for run in runs[:1] if run.k]
    for unit in ("word", "sentence"):
        if length := study.systems[system].get(f"lead_{unit}s"):
            notes.append(f"first {unit}" if length.value == 1 else f"first {length.value:.0f} {unit}s")
    if len(runs) > 1:
        notes.append(f"{len(runs)} seeds")
    return Cell(system, ", ".join(notes))


def figures_table(study: Study, metrics: Sequence[str]) -> Table:
    rows = [(_described(study, system), figures) for system, figures in study.systems.items()]
    return grid(f"{study.corpus}, {study.facts.test:,} test pairs", "System", rows, metrics)


def sweep_table(study: Study) -> Table:
    caption = f"{study.corpus}, each k trained for {study.facts.sweep_budget:.0%} of the main run's steps"
    rows = [(Cell(str(k)), figures) for k, figures in study.sweep.items()]
    if study.sweep_baseline:
        rows.append((Cell(BASELINE, "at the same steps"), estimate([study.sweep_baseline])))
    return grid(caption, "k", rows, ("ppl_piece", "ppl_word", "point_copied", "point_edited"))


def comparison_table(study: Study, metrics: Sequence[str]) -> Table:
    rows = [(Cell(system), differences) for system, differences in study.comparisons().items()]
    return grid(f"{study.corpus}, each system minus {BASELINE}", "System", rows, metrics, difference_cell)


def corpora_table(studies: Sequence[Study]) -> Table:
    def candidates(study: Study) -> Cell:
        used = study.sweep or any(run.k for runs in study.runs.values() for run in runs)
        return Cell(study.facts.aligner) if used else ABSENT

    def backbone(name: str) -> Cell:
        return Cell("LSTM", "as in the paper") if name == PAPERS_BACKBONE else Cell(name, "beyond the paper")

    rows = [
        [
            Cell(study.corpus, "whole official corpus" if study.facts.official else ""),
            backbone(study.facts.backbone),
            candidates(study),
            *(Cell(f"{size:,}") for size in (study.facts.train, study.facts.validation, study.facts.test)),
        ]
        for study in studies
    ]
    header = ["Corpus", "Backbone", "Candidates from", "Training", "Validation", "Test"]
    return Table("", header, rows, text_columns=3)


def verdicts_table(studies: Sequence[Study]) -> Table:
    rows = [
        [Cell(claims[0].name, claims[0].statement), *(_verdict(claim.verdict) for claim in claims)]
        for claims in zip(*map(judge_claims, studies), strict=True)
    ]
    header = ["The paper's claim", *(study.corpus for study in studies)]
    return Table("", header, rows, text_columns=len(header))


def evidence_table(study: Study) -> Table:
    rows: list[list[Cell]] = []
    for claim in judge_claims(study):
        checks = [
            [
                Cell(check.statement, LABELS[check.metric]),
                _outcome(check),
                difference_cell(check.difference),
                ABSENT if check.difference.p_value is None else Cell(f"{check.difference.p_value:.3f}"),
            ]
            for check in claim.checks
            if check.difference
        ]
        rows += _grouped(claim.name, checks)
    return Table(study.corpus, ["Claim", "Test", "Outcome", "Difference", "p"], rows, text_columns=3)


def paper_table(study: Study) -> Table:
    """On a corpus of the paper or its sample, with the difference. On any other, beside all three."""

    def row(name: Cell, values: Mapping[str, float], form: str = ".2f") -> list[Cell]:
        return [
            name,
            *(Cell(f"{values[m]:{form}}", tone=name.tone) if m in values else ABSENT for m in COLUMNS),
        ]

    counterparts = [study.counterpart] if study.counterpart else list(PAPER.values())
    rows: list[list[Cell]] = []
    for system, theirs in study.published.figures.items():
        if system not in study.systems:
            continue
        ours = {metric: figure.value for metric, figure in study.systems[system].items()}
        group = [row(Cell("this run"), ours)]
        group += (row(Cell(f"paper, {c.title}", tone="muted"), c.figures[system]) for c in counterparts)
        if study.counterpart:
            group.append(
                row(Cell("difference"), {m: ours[m] - theirs[m] for m in theirs if m in ours}, "+.2f")
            )
        rows += _grouped(system, group)
    data = "the same corpus" if study.same_data else "the whole corpus" if study.counterpart else "other data"
    caption = f"{study.corpus}, {study.facts.train:,} training pairs. The paper's figures are from {data}."
    return Table(caption, ["System", "Source", *(LABELS[metric] for metric in COLUMNS)], rows, text_columns=2)
