"""The report's tables of alignment, edits and the dial."""

from collections.abc import Iterator, Sequence

from gpg.evaluation.analysis import EditCount
from gpg.evaluation.provenance import PRECISIONS, TRACE_FIGURES, leads_of_gpg
from gpg.evaluation.report.page import Cell, Table
from gpg.evaluation.report.tables import difference_cell, figure_cell, grid
from gpg.evaluation.significance import Estimate
from gpg.evaluation.study import LABELS, Study

_COLUMNS = (*PRECISIONS, *TRACE_FIGURES)


def alignment_tables(study: Study) -> Iterator[Table]:
    for name, counts in study.analysis.links.items():
        by_system = study.alignment[name]
        caption = (
            f"Models of {study.corpus} on {name}: {len(counts.words):,} pairs, "
            f"{sum(counts.words):,} linked words, {sum(counts.unmatched):,} unmatched"
        )
        yield grid(caption, "System", ((Cell(s), found) for s, found in by_system.items()), _COLUMNS)
        leads = ((Cell(other), found) for other, found in leads_of_gpg(by_system).items())
        yield grid(f"gpg of {study.corpus} minus each, on {name}", "System", leads, _COLUMNS, difference_cell)


def edits_table(study: Study) -> Table:
    def row(name: Cell, edit: EditCount) -> list[Cell]:
        shares = (Cell(f"{part / edit.count:.0%}") for part in (edit.right, edit.right_unedited))
        return [name, Cell(f"{edit.count:,}"), *shares]

    edits, header = study.analysis.edits, ["Edit", "Times", "Right", "Right if unedited"]
    if not (edits and edits.total.count):
        return Table("", header, [])
    rows = [row(Cell(f"{edit.source_word} → {edit.written}"), edit) for edit in edits.frequent]
    caption = (
        f"{study.corpus}: {edits.variant} edited {edits.total.count:,} of the {edits.words:,} words "
        f"in its {study.facts.test:,} test summaries"
    )
    return Table(caption, header, [*rows, row(Cell("all edits", tone="strong"), edits.total)])


def edit_check_table(studies: Sequence[Study]) -> Table:
    rows = [
        [
            Cell(study.corpus, f"{edits.variant}, {check.words} edited words"),
            Cell(check.verdict, tone=check.verdict),
            *map(figure_cell, (check.intact, check.random_word, check.source_word)),
            difference_cell(check.difference),
        ]
        for study in studies
        if (check := study.edit_check) and (edits := study.analysis.edits)
    ]
    header = [
        "Corpus",
        "Edits are real",
        "Intact",
        "Random word replaced",
        "Its source replaced",
        "Difference",
    ]
    return Table("Probability of the edited word (%)", header, rows, text_columns=2)


def dial_table(study: Study) -> Table:
    dial = study.analysis.dial
    if dial is None:
        return Table("", [], [])
    metrics = "rouge1", "rouge2", "rougeL", "nn1", "nn2"
    modes = "copied", "edited", "generated"
    rows = [
        [Cell(point.label), *(figure_cell(Estimate(point.figures[name])) for name in (*metrics, *modes))]
        for point in dial.points
    ]
    header = ["Pointing", *(LABELS[metric] for metric in metrics), *(f"{m.capitalize()} (%)" for m in modes)]
    return Table(f"{study.corpus}: {dial.variant} on {dial.documents} validation pairs", header, rows)
