"""The table of metrics. Evaluation, intervals, MLflow and the report all follow it.

A metric has two halves. `measure` gives one or more values for each document. `figure` turns the sums of
those values over the documents into the figure for a corpus. The bootstrap applies the same `figure` to
the sums of each resample, so every metric gets its interval and its paired test.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from gpg.errors import DataError
from gpg.evaluation.rouge import rouge_by_document
from gpg.text.pairs import Pair
from gpg.text.sentences import summary_sentences
from gpg.text.words import words

Columns = dict[str, list[float]]  # By name, one value for each document.
Sums = Mapping[str, Any]  # Of each column, and the number of "documents". Numbers, or arrays of resamples.
Measure = Callable[[Sequence[Pair], Sequence[str]], Columns]
Section = Literal["results", "abstraction", "pointing", "kinds"]
ORDERS = (1, 2, 3)  # Of the n-grams that the abstraction level counts.
WHAT_A_WORD_IS = "A word is a run of letters and digits, or one punctuation mark."
# Of a reference's words, by what the source has: see word_kinds.py.
KINDS = {"same": "same word", "form": "another form", "absent": "not in the source"}


class Metric(NamedTuple):
    name: str  # Its column in the CSV files, and its name in MLflow.
    label: str
    section: Section  # Of the report.
    # None where the values are costly: the evaluate stage then has them made.
    measure: Measure | None
    figure: Callable[[Sums], Any]
    compared: bool = True  # Whether the report tests its differences between systems.
    better: Literal[1, 0, -1] = 0  # 1 where higher is better, and -1 where lower is.


def averaged(name: str, label: str, score: Callable[[Pair, str], float], compared: bool = True) -> Metric:
    """A metric that is the mean of one score for each pair and its summary."""

    def measure(pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
        return {name: list(map(score, pairs, summaries))}

    return Metric(name, label, "results", measure, _mean(name), compared)


def _rouge(pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
    references = [pair.references for pair in pairs]
    unstemmed = rouge_by_document(summaries, references, stems=False)
    return rouge_by_document(summaries, references) | {
        f"{name}_unstemmed": v for name, v in unstemmed.items()
    }


def _phrase(tokens: Sequence[str]) -> str:
    # Spaces on both sides make a substring search match whole words only.
    return f" {' '.join(tokens)} "


def novel_counts(pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
    """For each summary: its n-grams (ngrams1..3), and those of them that its source lacks (novel1..3).

    `sentences` and `novel` count whole sentences likewise. They are given for a corpus whose references
    mostly have several sentences, so that either all of its systems have the figure or none has.
    """
    by_sentence = fmean(len(summary_sentences(pair.summary)) > 1 for pair in pairs) >= 0.5
    counts: Columns = defaultdict(list)
    for pair, summary in zip(pairs, summaries, strict=True):
        source, tokens = _phrase(words(pair.source)), words(summary)
        for n in ORDERS:
            novel = [_phrase(tokens[i : i + n]) not in source for i in range(len(tokens) - n + 1)]
            counts[f"novel{n}"].append(sum(novel))
            counts[f"ngrams{n}"].append(len(novel))
        if by_sentence:
            novel = [_phrase(words(sentence)) not in source for sentence in summary_sentences(summary)]
            counts["novel"].append(sum(novel))
            counts["sentences"].append(len(novel))
    return dict(counts)


def _mean(column: str, per: str = "documents") -> Callable[[Sums], Any]:
    return lambda sums: sums[column] / np.maximum(sums[per], 1)


def _share(part: str, *whole: str) -> Callable[[Sums], Any]:
    return lambda sums: 100 * sums[part] / np.maximum(sum(sums[column] for column in whole), 1)


def _perplexity(unit: str) -> Callable[[Sums], Any]:
    return lambda sums: np.exp(sums["nll"] / sums[unit])


def _pointed(*parts: str) -> Callable[[Sums], Any]:
    """Each document's end token is among its pieces, and never counts as pointed."""
    return lambda sums: 100 * sum(sums[p] for p in parts) / np.maximum(sums["pieces"] - sums["documents"], 1)


def _of_kind(kind: str, label: str) -> Iterator[Metric]:
    counted = f"words_{kind}"
    share = _share(counted, *(f"words_{other}" for other in KINDS))
    nats, written = _mean(f"nats_{kind}", per=counted), _share(f"written_{kind}", counted)
    yield Metric(f"share_{kind}", f"Share, {label}", "kinds", None, share, compared=False)
    yield Metric(f"nats_{kind}", f"Nats, {label}", "kinds", None, nats, better=-1)
    yield Metric(f"written_{kind}", f"Written, {label}", "kinds", None, written, better=1)


METRICS = (
    Metric("rouge1", "ROUGE-1", "results", _rouge, _mean("rouge1"), better=1),
    Metric("rouge2", "ROUGE-2", "results", _rouge, _mean("rouge2"), better=1),
    Metric("rougeL", "ROUGE-L", "results", _rouge, _mean("rougeL"), better=1),
    Metric("bertscore", "BERTScore", "results", None, _mean("bertscore"), better=1),
    Metric("unsupported", "Unsupported", "results", None, _share("unsupported", "judged"), better=-1),
    Metric("ppl_piece", "PPL per piece", "results", None, _perplexity("pieces"), better=-1),
    Metric("ppl_word", "PPL per word", "results", None, _perplexity("words"), better=-1),
    Metric("nn1", "NN-1", "abstraction", novel_counts, _share("novel1", "ngrams1")),
    Metric("nn2", "NN-2", "abstraction", novel_counts, _share("novel2", "ngrams2")),
    Metric("nn3", "NN-3", "abstraction", novel_counts, _share("novel3", "ngrams3")),
    Metric("nn_sentence", "NN-sentence", "abstraction", novel_counts, _share("novel", "sentences"), False),
    Metric("point_copied", "Copied", "pointing", None, _pointed("copied"), compared=False),
    Metric("point_edited", "Edited", "pointing", None, _pointed("edited"), compared=False),
    Metric("point_total", "Pointed", "pointing", None, _pointed("copied", "edited")),
    averaged("length", "Words", lambda pair, summary: len(words(summary)), compared=False),
    *(
        Metric(name, f"ROUGE-{name[5]} unstemmed", "kinds", _rouge, _mean(name), better=1)
        for name in ("rouge1_unstemmed", "rouge2_unstemmed", "rougeL_unstemmed")
    ),
    *(metric for kind, label in KINDS.items() for metric in _of_kind(kind, label)),
)


def names_in(section: Section) -> list[str]:
    return [metric.name for metric in METRICS if metric.section == section]


def figures_from_sums(sums: Sums, documents: int) -> dict[str, Any]:
    """Every figure for which these sums have the columns."""
    figures = {}
    for metric in METRICS:
        with suppress(KeyError):
            figures[metric.name] = metric.figure({**sums, "documents": documents})
    return figures


def figures_of(columns: Columns) -> dict[str, float]:
    sums = {name: sum(values) for name, values in columns.items()}
    documents = max(map(len, columns.values()))
    return {name: float(figure) for name, figure in figures_from_sums(sums, documents).items()}


def score_summaries(
    pairs: Sequence[Pair], summaries: Sequence[str], optional: Measure | None = None
) -> tuple[dict[str, float], Columns]:
    """The figures that need only the text of the summaries, and each document's values behind them."""
    if not pairs or len(pairs) != len(summaries):
        raise DataError(
            f"Cannot score {len(summaries)} summaries against {len(pairs)} pairs. "
            "Decode the split again, so that each pair has one summary."
        )
    columns = optional(pairs, summaries) if optional else {}
    for measure in dict.fromkeys(metric.measure for metric in METRICS if metric.measure):
        columns |= measure(pairs, summaries)
    return figures_of(columns), columns
