"""ROUGE of any system's output file against a file of references."""

import logging
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from gpg.corpora.readers import log_reading
from gpg.corpora.readers.columns import named_columns
from gpg.corpora.readers.rows import Row
from gpg.corpora.readers.summaries import Summaries, check_no_header, read_summaries
from gpg.errors import DataError
from gpg.evaluation.rouge import rouge_by_document, tokenize
from gpg.evaluation.significance import MIN_DOCUMENTS, ratios
from gpg.settings.columns import FileSettings
from gpg.text.sentences import marks_to_lines
from gpg.text.words import is_punctuation

log = logging.getLogger(__name__)

MAX_WORDS = 50_000  # In one text. The time and memory of ROUGE-L grow with the product of two lengths.
Scorer = Callable[[Sequence[str], Sequence[Sequence[str]]], list[float]]  # Of summaries and their references.
_USUAL_COLUMNS = FileSettings()


def _without_blank_end(rows: list[Row], keep: int) -> list[Row]:
    last = max((number for number, row in enumerate(rows, 1) if row.summary or row.id), default=0)
    return rows[: max(last, keep)]


def _by_id(rows: Sequence[Row]) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        key = row.id.strip()
        if not key:
            raise DataError(f"{row.place}: no id, unlike other rows. Give every row its id.")
        if key in found:
            raise DataError(
                f"{row.place}: id {key!r} is also at {found[key].place}. Keep one row for each id."
            )
        found[key] = row
    return found


def _matched_by_id(references: Sequence[Row], predictions: Sequence[Row], path: str) -> list[Row]:
    wanted, given = _by_id(references), _by_id(predictions)
    for key, row in given.items():
        if key not in wanted:
            raise DataError(
                f"{row.place}: id {key!r} has no reference. Check that the files are of one split."
            )
    if missing := [key for key in wanted if key not in given]:
        raise DataError(
            f"{path}: no prediction for {len(missing):,} of {len(wanted):,} ids, first {missing[0]!r}. "
            "Give one for each reference."
        )
    return [given[key] for key in wanted]


def in_order_of(targets: Sequence[Row], references: str, predictions: list[Row], path: str) -> list[Row]:
    """One prediction for each reference: by id if both files have ids, else by position."""
    # A blank last line may be a system's empty summary, so only those beyond the references are dropped.
    outputs = _without_blank_end(predictions, keep=len(targets))
    if any(row.id for row in targets) and any(row.id for row in outputs):
        return _matched_by_id(targets, outputs, path)
    if len(outputs) != len(targets):
        blank = next((row.place for row in (*outputs, *targets) if not row.summary), None)
        raise DataError(
            f"{path}: {len(outputs):,} predictions, but {references} has "
            f"{len(targets):,} references. Give one for each, in the same order, with no header or title."
            + (f" An empty line, as at {blank}, counts as one." if blank else "")
        )
    return outputs


def check_length(row: Row) -> None:
    for text in (row.summary, *row.more_references):
        if len(text) > MAX_WORDS and len(tokenize(text)) > MAX_WORDS:
            raise DataError(
                f"{row.place}: over the limit of {MAX_WORDS:,} words in one summary. "
                "Shorten it, or check the file's line breaks."
            )


def _holds(path: Path, predictions: Summaries, columns: FileSettings) -> bool:
    """Whether the `summary` key of a file of references has these predictions, as a file of results does."""
    if path.samefile(predictions.path):
        return True
    if not columns.references_column or "summary" in named_columns(columns, "references"):
        return False
    try:
        own = read_summaries(path)
    except DataError:  # It has no such key.
        return False
    return _texts(own) == _texts(predictions)


def _texts(file: Summaries) -> list[list[str]]:
    return sorted(row.summary.split() for row in file.rows if row.summary.strip())


def _by_document(
    systems: Sequence[Path], path: Path, columns: FileSettings, bertscore: Scorer | None
) -> list[dict[str, list[float]]]:
    """Each system's scores, in the order of the references at `path`."""
    files = [read_summaries(system) for system in systems]
    references = read_summaries(path, columns, any(_holds(path, file, columns) for file in files))
    targets = _without_blank_end(references.rows, keep=0)
    if not targets:
        raise DataError(f"{path}: holds no references. Check that it was saved or copied whole.")
    outputs = (in_order_of(targets, str(path), file.rows, str(file.path)) for file in files)
    documents = list(zip(targets, *outputs, strict=True))
    check_no_header(references)
    if references.by_line:  # A line that is blank in every file is no document.
        documents = [rows for rows in documents if any(row.summary for row in rows)]
        references.reading.skipped["blank in every file"] += len(targets) - len(documents)
    for row in chain.from_iterable(documents):
        check_length(row)
    by_file = list(zip(*documents, strict=True))
    for file, rows in zip((references, *files), by_file, strict=True):
        log_reading(str(file.path), file.reading)
        if empty := [row.place for row in rows if is_punctuation(marks_to_lines(row.summary))]:
            log.warning("%s: no words, so it scores 0 (%d such in this file).", empty[0], len(empty))
    alternatives = [(row.summary, *row.more_references) for row in by_file[0]]
    return [
        rouge_by_document(texts, alternatives)
        | ({"bertscore": bertscore(texts, alternatives)} if bertscore else {})
        for texts in ([row.summary for row in rows] for rows in by_file[1:])
    ]


def score_files(
    predictions: Path,
    references: Path,
    columns: FileSettings = _USUAL_COLUMNS,
    bertscore: Scorer | None = None,
    against: Path | None = None,
) -> dict[str, Any]:
    """Mean ROUGE-1, 2 and L from 0 to 100. `against` adds another system's, and the lead over them."""
    scores = _by_document([predictions, *filter(None, [against])], references, columns, bertscore)
    means = [{name: fmean(values) for name, values in system.items()} for system in scores]
    if against is None:
        return means[0]
    ours, theirs = scores
    documents = len(ours["rouge1"])
    if documents < MIN_DOCUMENTS:
        log.warning(
            "%s: under %d documents, too few for an interval or a p-value.", references, MIN_DOCUMENTS
        )
    leads = {name: np.subtract(ours[name], theirs[name]) for name in ours}
    differences = {}
    for name, lead in ratios(leads, np.ones(documents)).items():
        value, low, high = lead.with_bounds
        differences[name] = {"value": value, "low": low, "high": high, "p": lead.p_value}
    return {**means[0], "against": means[1], "difference": differences}
