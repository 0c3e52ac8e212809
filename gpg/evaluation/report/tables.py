"""The tables of the report's page."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from gpg.evaluation.analysis import LINK_FIGURES, Dial, EditCount, Edits, check_edits, leads_of_gpg
from gpg.evaluation.claims import judge_claims
from gpg.evaluation.metrics import METRICS
from gpg.evaluation.paper import COLUMNS, PAPER
from gpg.evaluation.report.page import Cell, Table
from gpg.evaluation.report.sheets import REPLACED, SWEPT
from gpg.evaluation.significance import Estimate, Figures, Interval, estimate
from gpg.evaluation.study import BASELINE, LABELS, MAIN, Study

ABSENT = Cell("–", tone="muted")
# 1 where a higher figure is better, and -1 where a lower one is. Scores of alignment are no metrics.
BETTER = dict.fromkeys(LABELS, 1) | {metric.name: metric.better for metric in METRICS}
_ABLATED = ("rouge1", "rouge2", "rougeL", "ppl_word", "nn2", "point_total")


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


def verdict_cell(verdict: str) -> Cell:
    return Cell(verdict, tone=verdict)


def grid(
    caption: str,
    corner: str,
    rows: Iterable[tuple[Cell, Figures]],
    metrics: Collection[str],
    show: Callable[[Estimate], Cell] = figure_cell,
) -> Table:
    """Leaves out the rows and columns that have no figure, and marks a figure that beats all others."""
    rows = [(name, figures) for name, figures in rows if figures.keys() & metrics]
    metrics = [metric for metric in metrics if any(metric in figures for _, figures in rows)]
    cells = [
        [name, *(show(figures[m]) if m in figures else ABSENT for m in metrics)] for name, figures in rows
    ]
    for column, metric in enumerate(metrics if show is figure_cell else (), 1):
        by_row = {row: figures[metric] for row, (_, figures) in enumerate(rows) if metric in figures}
        for row, figure in by_row.items():
            others = [other for place, other in by_row.items() if place != row]
            if others and all(figure.beats(other, BETTER[metric]) for other in others):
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


def figures_table(study: Study, metrics: Sequence[str], subject: str = "") -> Table:
    rows = [(_described(study, system), figures) for system, figures in study.systems.items()]
    blank = f", without the {study.blank_references:,} that have no reference" * bool(study.blank_references)
    return grid(f"{subject or study.corpus}, {study.facts.test:,} test pairs{blank}", "System", rows, metrics)


def sweep_table(study: Study) -> Table:
    caption = f"{study.corpus}, each k trained for {study.settings.sweep.budget:.0%} of the main run's steps"
    rows = [(Cell(str(k)), figures) for k, figures in study.sweep.items()]
    if study.sweep_baseline:
        rows.append((Cell(BASELINE, "at the same steps"), estimate([study.sweep_baseline])))
    return grid(caption, "k", rows, SWEPT)


def comparison_table(study: Study, metrics: Sequence[str], subject: str = "") -> Table:
    rows = [
        (Cell(system, "" if other == BASELINE else f"minus {other}"), differences)
        for (system, other), differences in study.comparisons().items()
    ]
    unless = ", or the model that its row names" * any(name.note for name, _ in rows)
    caption = f"{subject or study.corpus}, each system minus {BASELINE}{unless}"
    return grid(caption, "System", rows, metrics, difference_cell)


def verdicts_table(studies: Sequence[Study]) -> Table:
    rows = [
        [Cell(claims[0].name, claims[0].statement), *(verdict_cell(claim.verdict) for claim in claims)]
        for claims in zip(*map(judge_claims, studies), strict=True)
    ]
    header = ["The paper's claim", *(study.corpus for study in studies)]
    return Table("", header, rows, text_columns=len(header))


def evidence_table(study: Study) -> Table:
    rows: list[list[Cell]] = []
    unchanged = Cell("no clear change", tone="muted")
    for claim in judge_claims(study):
        checks = [
            [
                Cell(check.statement, LABELS[check.metric]),
                verdict_cell(check.verdict) if check.required or check.difference.direction else unchanged,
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
    for system in (name for name in study.systems if name != "lead"):
        ours = {metric: figure.value for metric, figure in study.systems[system].items()}
        group, theirs = [row(Cell("this run"), ours)], study.published.figures.get(system)
        if theirs:
            group += (row(Cell(f"paper, {c.title}", tone="muted"), c.figures[system]) for c in counterparts)
        if theirs and study.counterpart:
            group.append(
                row(Cell("difference"), {m: ours[m] - theirs[m] for m in theirs if m in ours}, "+.2f")
            )
        rows += _grouped(system, group)
    data = "the same corpus" if study.same_data else "the whole corpus" if study.counterpart else "other data"
    caption = f"{study.corpus}, {study.facts.train:,} training pairs. The paper's figures are from {data}."
    return Table(caption, ["System", "Source", *(LABELS[metric] for metric in COLUMNS)], rows, text_columns=2)


def ablation_tables(study: Study) -> Iterator[Table]:
    scope = f"{study.corpus}, seed {study.ablation_runs[MAIN].seed}"
    yield grid(scope, "Ablation", ((Cell(name), found) for name, found in study.ablations.items()), _ABLATED)
    differences = ((Cell(name), study.minus_main(name)) for name in study.ablations)
    yield grid(f"{scope}, each minus the main run", "Ablation", differences, _ABLATED, difference_cell)


def alignment_tables(study: Study) -> Iterator[Table]:
    for name, counts in study.analysis.links.items():
        by_system = study.alignment[name]
        caption = (
            f"Models of {study.corpus} on {name}: {len(counts.words):,} pairs, "
            f"{sum(counts.words):,} linked words, {sum(counts.unmatched):,} unmatched"
        )
        yield grid(caption, "System", ((Cell(s), found) for s, found in by_system.items()), LINK_FIGURES)
        leads = ((Cell(other), found) for other, found in leads_of_gpg(by_system).items())
        caption = f"gpg of {study.corpus} minus each, on {name}"
        yield grid(caption, "System", leads, LINK_FIGURES, difference_cell)


def edits_table(study: Study, edits: Edits) -> Table:
    def row(name: Cell, edit: EditCount) -> list[Cell]:
        shares = (Cell(f"{part / edit.count:.0%}") for part in (edit.right, edit.right_unedited))
        return [name, Cell(f"{edit.count:,}"), *shares]

    rows = [row(Cell(f"{edit.source_word} → {edit.written}"), edit) for edit in edits.frequent]
    caption = (
        f"{study.corpus}: {edits.variant} edited {edits.total.count:,} of the {edits.words:,} words "
        f"in its {study.facts.test:,} test summaries"
    )
    header = ["Edit", "Times", "Right", "Right if unedited"]
    return Table(caption, header, [*rows, row(Cell("all edits", tone="strong"), edits.total)])


def edit_kinds_table(study: Study, edits: Edits) -> Table:
    rows = [
        [
            Cell(kind.relation),
            Cell(", ".join(f"{one.source_word} → {one.written} ({one.count:,})" for one in kind.frequent)),
            Cell(f"{kind.total.count:,}"),
            Cell(f"{kind.total.count / edits.total.count:.0%}"),
            Cell(f"{kind.total.right / kind.total.count:.0%}") if kind.total.count else ABSENT,
        ]
        for kind in edits.kinds
    ]
    header = ["Kind", "Commonest", "Times", "Share", "Right"]
    return Table(f"{study.corpus}: the edits of {edits.variant} by kind", header, rows, text_columns=2)


def edit_check_table(studies: Sequence[Study]) -> Table:
    rows = [
        [
            Cell(study.corpus, f"{edits.variant}, {len(edits.replacements)} edited words"),
            verdict_cell(check["difference"].verdict()),
            *(figure_cell(check[name]) for name in REPLACED),
            difference_cell(check["difference"]),
        ]
        for study in studies
        for edits in study.analysis.edits
        if (check := check_edits(edits.replacements))
    ]
    header = ["Corpus", "Edits are real", *REPLACED.values(), "Difference"]
    return Table("Probability of the edited word (%)", header, rows, text_columns=2)


def dial_table(study: Study, dial: Dial) -> Table:
    metrics = "rouge1", "rouge2", "rougeL", "nn1", "nn2"
    modes = "copied", "edited", "generated"
    rows = [
        [Cell(point.label), *(figure_cell(Estimate(point.figures[name])) for name in (*metrics, *modes))]
        for point in dial.points
    ]
    header = ["Pointing", *(LABELS[metric] for metric in metrics), *(f"{m.capitalize()} (%)" for m in modes)]
    return Table(f"{study.corpus}: {dial.variant} on {dial.documents} validation pairs", header, rows)
