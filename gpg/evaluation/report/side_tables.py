"""The report's tables of ablations and of further test sets."""

from collections.abc import Callable, Iterator, Sequence

from gpg.evaluation.report.page import Cell, Table
from gpg.evaluation.report.tables import comparison_table, difference_cell, figure_cell, figures_table
from gpg.evaluation.study import BASELINE, LABELS, MAIN, Ablated, Study

_ABLATED = ("rouge1", "rouge2", "rougeL", "ppl_word", "nn2", "point_total")
_FURTHER = ("rouge1", "rouge2", "rougeL", "nn1", "nn2", "nn3", "length")
_ALIGNERS = {"own": "own encoder", "random": "random positions"}
_RELATIONS = {"joint": "joint, the paper's"}


def _ablation_table(
    caption: str, corner: str, main: Ablated, others: Sequence[Ablated], name: Callable[[Ablated], str]
) -> Table:
    """An ablation that changes nothing is the main run, and gets no second row."""

    def figures(one: Ablated, note: str = "") -> list[Cell]:
        return [Cell(name(one), note), *(figure_cell(one.figures[metric]) for metric in _ABLATED)]

    rows = [figures(main, "main run")]
    for one in others:
        if one.candidates != main.candidates:
            differences = (difference_cell(one.differences[metric]) for metric in _ABLATED)
            rows += [figures(one), [Cell("", "minus the main run"), *differences]]
    return Table(caption, [corner, *(LABELS[metric] for metric in _ABLATED)], rows)


def ablation_tables(study: Study) -> Iterator[Table]:
    if not study.ablations:
        return
    main, others = study.ablations[MAIN], [one for name, one in study.ablations.items() if name != MAIN]
    scope = f"{study.corpus}, seed {main.run.seed}"
    if aligners := [one for one in others if one.candidates]:
        caption = f"{scope}, k = {aligners[0].run.k}: where the candidates come from"
        yield _ablation_table(caption, "Candidates", main, aligners, _aligner)
    if separable := [one for one in others if not one.candidates]:
        caption = f"{scope}: the paper's relation against the separable one"
        yield _ablation_table(caption, "Relation", main, separable, _relation)


def _aligner(one: Ablated) -> str:
    return _ALIGNERS.get(one.candidates, one.candidates) if one.candidates else "none"


def _relation(one: Ablated) -> str:
    return _RELATIONS.get(one.relation, one.relation)


def further_tables(name: str, further: Study) -> Iterator[Table]:
    scope = f"Models of {further.corpus} on {name}"
    yield figures_table(further, _FURTHER)._replace(caption=f"{scope}, {further.facts.test:,} pairs")
    yield comparison_table(further, _FURTHER)._replace(caption=f"{scope}, each system minus {BASELINE}")
