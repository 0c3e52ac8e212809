"""The report's CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from gpg.evaluation.analysis import DIAL_FIGURES, check_edits
from gpg.evaluation.claims import judge_claims
from gpg.evaluation.metrics import KINDS, METRICS, figures_from_sums
from gpg.evaluation.significance import Estimate
from gpg.evaluation.study import BASELINE, LABELS, Study
from gpg.text.display import inert_cell

Row = Sequence[str | float | None]

PAIRS_FILE = "pairs.csv"
SWEPT = ("ppl_piece", "ppl_word", "point_copied", "point_edited")
REPLACED = {"intact": "Intact", "random_word": "Random word replaced", "source_word": "Its source replaced"}
_RESULTS = (
    *("rouge1", "rouge2", "rougeL", "ppl_piece", "ppl_word", "nn1", "nn2", "nn3"),
    *("point_copied", "point_edited", "nn_sentence", "length", "lead_words", "lead_sentences"),
)
# The columns above keep their places, and any further metric follows them.
_FURTHER = [metric.name for metric in METRICS if metric.name not in (*_RESULTS, "point_total")]
_BY_PAIR = (
    *("rouge1_gain", "nats_gain"),
    *(metric.name for metric in METRICS if metric.section != "kinds"),
    *(f"words_{kind}" for kind in KINDS),
)
_SUMMARY = ("variant", "metric", "seeds", "mean", "sd", "low", "high")
_ABLATED = ("ablation", "candidates", "relation", "k", "seed", "metric", "validation", "test", "low", "high")
_TEST = ("difference", "low", "high", "p_value")
# For a sheet whose `low` and `high` are those of a figure.
_BESIDE = ("difference", "difference_low", "difference_high", "p_value", "finding")


def _cell(value: str | float | None) -> str | float | None:
    if isinstance(value, float):
        return round(value, 4)
    return inert_cell(value) if isinstance(value, str) else value


def _test(difference: Estimate | None) -> Row:
    return [*difference.with_bounds, difference.p_value] if difference else [None] * len(_TEST)


def _finding(difference: Estimate | None) -> Row:
    return [*_test(difference), None if difference is None else difference.direction != 0]


def _results(study: Study) -> Iterator[Row]:
    sizes = study.facts.train, study.facts.test
    for variant, runs in study.runs.items():
        for run in runs:
            figures, further = map(run.test.get, _RESULTS), map(run.test.get, _FURTHER)
            yield [variant, run.k, run.seed, *figures, *sizes, *further]


def _sweep(study: Study) -> Iterator[Row]:
    baseline = study.sweep_baseline.test["ppl_word"] if study.sweep_baseline else None
    for k, run in study.sweep_runs.items():
        yield [k, *map(run.test.get, SWEPT), run.seed, study.settings.sweep.budget, baseline]


def _summary(study: Study) -> Iterator[Row]:
    for system, figures in study.systems.items():
        seeds = sum(run.seed is not None for run in study.runs.get(system, []))
        for metric in LABELS:
            if figure := figures.get(metric):
                yield [system, metric, seeds, figure.value, figure.spread, *(figure.interval or (None, None))]


def _comparisons(study: Study) -> Iterator[Row]:
    for pair, differences in study.comparisons().items():
        for metric, difference in differences.items():
            yield [*pair, metric, *_finding(difference)]


def _pairwise(study: Study) -> Iterator[Row]:
    """The tests behind the opening and the bold figures of the results."""
    for (other, system), metric in product(combinations(study.runs, 2), METRICS):
        if metric.better and (difference := study.difference(system, other, metric.name)):
            yield [system, other, metric.name, *_finding(difference)]


def _ablations(study: Study) -> Iterator[Row]:
    for name, run in study.ablation_runs.items():
        candidates = (run.ablation or study.settings.align.encoder) if run.k else None
        model = name, candidates, "joint" if run.k else "separable", run.k, run.seed
        for metric in LABELS:
            if figure := study.ablations[name].get(metric):
                figures = run.validation.get(metric), *figure.with_bounds
                yield [*model, metric, *figures, *_finding(study.minus_main(name).get(metric))]


def _test_sets(study: Study) -> Iterator[Row]:
    for name, further in study.test_sets.items():
        for system, metric, *figures in _summary(further):
            compared = system in further.runs and system != BASELINE
            difference = further.difference(str(system), BASELINE, str(metric)) if compared else None
            sizes = further.facts.test, further.seen_sources, further.blank_references
            yield [name, system, metric, *figures, *_finding(difference), *sizes]


def _claims(study: Study) -> Iterator[Row]:
    for claim in judge_claims(study):
        for check in claim.checks:
            tested = check.statement, check.metric, *_test(check.difference), check.verdict
            yield [claim.name, claim.verdict, *tested]
        if not claim.checks:
            yield [claim.name, claim.verdict, None, None, *_test(None), None]


def _alignment(study: Study) -> Iterator[Row]:
    for name, counts in study.analysis.links.items():
        for system, figures in study.alignment[name].items():
            for kind, figure in figures.items():
                yield [name, system, kind, counts.size(system, kind), *figure.with_bounds]


def _edits(study: Study) -> Iterator[Row]:
    for edits in study.analysis.edits:
        for edit in edits.frequent:
            yield [edits.variant, edit.source_word, edit.written, edit.count, edit.right, edit.right_unedited]


def _edit_kinds(study: Study) -> Iterator[Row]:
    for edits in study.analysis.edits:
        for kind in edits.kinds:
            counts = kind.total.count, kind.total.right, kind.total.right_unedited
            commonest = ", ".join(f"{edit.source_word} → {edit.written}" for edit in kind.frequent)
            yield [edits.variant, kind.relation, *counts, commonest]


def _edit_check(study: Study) -> Iterator[Row]:
    for edits in study.analysis.edits:
        if check := check_edits(edits.replacements):
            means, difference = (check[name].value for name in REPLACED), check["difference"]
            yield [edits.variant, len(edits.replacements), *means, *_test(difference), difference.verdict()]


def _dial(study: Study) -> Iterator[Row]:
    for dial in study.analysis.dials:
        for point in dial.points:
            setting = point.pointing, point.pointing is None
            yield [dial.variant, dial.documents, *setting, *map(point.figures.get, DIAL_FIGURES)]


def _word_kinds(study: Study) -> Iterator[Row]:
    for (system, runs), kind in product(study.runs.items(), KINDS):
        if counts := runs[0].documents.get(f"words_{kind}"):
            figures = (study.systems[system].get(f"{name}_{kind}") for name in ("share", "nats", "written"))
            yield [system, kind, *(figure.value if figure else None for figure in figures), int(sum(counts))]


def _pairs(study: Study) -> Iterator[Row]:
    """A gain is over the rival's mean of its seeds, and is above zero where this system is the better."""
    ids = study.runs["lead"][0].ids if "lead" in study.runs else []
    for system, runs in study.runs.items():
        rival = study.rival(system)
        theirs = [run.documents for run in study.runs.get(rival, []) if rival != system]
        for run in runs:
            columns = {name: np.array(values, dtype=float) for name, values in run.documents.items()}
            figures = columns | figures_from_sums(columns, 1)
            if "judged" in columns:
                figures["unsupported"] = np.where(columns["judged"], figures["unsupported"], np.array(None))
            for name, column, sign in [("rouge1_gain", "rouge1", 1), ("nats_gain", "nll", -1)]:
                if theirs and column in columns.keys() & theirs[0].keys():
                    figures[name] = sign * (columns[column] - np.mean([one[column] for one in theirs], 0))
            table = [figures[name].tolist() if name in figures else [None] * run.size for name in _BY_PAIR]
            for id_, *values in zip(ids or range(1, run.size + 1), *table, strict=True):
                yield [id_, system, run.seed, rival if theirs else None, *values]


_SHEETS = {
    "results.csv": (("variant", "k", "seed", *_RESULTS, "train_pairs", "test_pairs", *_FURTHER), _results),
    "k_sweep.csv": (("k", *SWEPT, "seed", "budget", "baseline_ppl_word"), _sweep),
    "summary.csv": (_SUMMARY, _summary),
    "comparisons.csv": (("variant", "baseline", "metric", *_TEST, "finding"), _comparisons),
    "pairwise.csv": (("variant", "baseline", "metric", *_TEST, "finding"), _pairwise),
    "ablations.csv": ((*_ABLATED, *_BESIDE), _ablations),
    "test_sets.csv": (
        ("test_set", *_SUMMARY, *_BESIDE, "test_pairs", "seen_sources", "blank_references"),
        _test_sets,
    ),
    "claims.csv": (("claim", "verdict", "check", "metric", *_TEST, "check_verdict"), _claims),
    "alignment.csv": (("links", "variant", "metric", "words", "precision", "low", "high"), _alignment),
    "edits.csv": (("variant", "source_word", "written", "count", "right", "right_unedited"), _edits),
    "edit_kinds.csv": (("variant", "relation", "count", "right", "right_unedited", "commonest"), _edit_kinds),
    "edit_check.csv": (
        ("variant", "words", "intact", "random_replaced", "source_replaced", *_TEST, "verdict"),
        _edit_check,
    ),
    "dial.csv": (("variant", "documents", "pointing", "source_only", *DIAL_FIGURES), _dial),
    "word_kinds.csv": (("variant", "kind", "share", "nats", "written", "words"), _word_kinds),
    PAIRS_FILE: (("id", "variant", "seed", "baseline", *_BY_PAIR), _pairs),
}


def to_csv(header: Row, rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])
    return text.getvalue().encode()


def to_sheets(studies: Sequence[Study]) -> dict[str, bytes]:
    """By file name."""
    return {
        name: to_csv(["corpus", *header], ([study.corpus, *row] for study in studies for row in rows(study)))
        for name, (header, rows) in _SHEETS.items()
    }
