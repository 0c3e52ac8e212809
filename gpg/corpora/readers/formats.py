"""Which reader a file gets."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path, PurePath
from typing import TypeVar

from gpg.corpora.readers import records
from gpg.corpora.readers.cells import is_blank
from gpg.corpora.readers.delimited import delimited_rows
from gpg.corpora.readers.rows import Part, Reading, Row, Rows
from gpg.corpora.readers.streams import file_lines, line_text, suffix
from gpg.corpora.readers.unlabelled import STRAY_RETURN, unlabelled_rows
from gpg.corpora.readers.workbooks import workbook_rows
from gpg.errors import DataError

DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
JSON_LINES = (".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm")
STRUCTURED = (*DELIMITED, *JSON_LINES, *WORKBOOKS, ".json", ".parquet")
_UNREAD = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".xls", ".pdf", ".html", ".htm")
# The words by which two text files are known as a source and its summaries.
PARALLEL = (
    ("source", "target"),
    ("src", "tgt"),
    ("source", "summary"),
    ("article", "title"),
    ("document", "summary"),
    ("sources", "summaries"),
)

P = TypeVar("P", bound=PurePath)


def summary_names(file: P) -> Iterator[P]:
    """The names that the summaries of a parallel source file could have."""
    if suffix(file.name) not in STRUCTURED:
        for source, summary in PARALLEL:
            name, found = re.subn(rf"(?<![A-Za-z]){source}(?![A-Za-z])", summary, file.name)
            if found:
                yield file.with_name(name)


def file_part(file: Path | None, reading: Reading) -> Part:
    """None is standard input."""
    kind = suffix(file.name) if file else ""
    if kind in _UNREAD:
        raise DataError(f"{file}: {kind} files are not read. Unpack it, or save it as .xlsx, .csv or .txt.")
    if file is None or kind not in STRUCTURED:
        summaries = next((name for name in summary_names(file) if name.is_file()), None) if file else None
        if file and summaries and reading.needs_summary:
            return Part(lambda: _parallel_files(file, summaries, reading))
        return Part(lambda: unlabelled_rows(file, reading))
    if kind in DELIMITED:
        return Part(lambda: delimited_rows(lambda: file_lines(file), str(file), reading, DELIMITED[kind]))
    if kind in WORKBOOKS:
        return Part(lambda: workbook_rows(file, reading))
    if kind == ".json":
        return Part(lambda: records.json_rows(file, reading))
    if kind == ".parquet":
        return Part(
            lambda: records.parquet_rows(file, reading), lambda: records.parquet_count(file, str(file))
        )
    return Part(
        lambda: records.json_lines_rows(file_lines(file), str(file), reading),
        lambda: sum(not line.isspace() for line in file_lines(file)),
    )


def _parallel_files(sources: Path, summaries: Path, reading: Reading) -> Rows:
    reading.note(str(sources), f"one source a line, with the summaries in {summaries.name}")
    for row in parallel_rows(file_lines(sources), file_lines(summaries), str(sources), str(summaries)):
        if row and ("\r" in row.source or "\r" in row.summary):
            reading.note(str(sources), STRAY_RETURN)
        yield row


def parallel_rows(sources: Iterator[str], summaries: Iterator[str], name: str, other: str) -> Rows:
    for number, (source, summary) in enumerate(zip_longest(sources, summaries), 1):
        if is_blank(source) and is_blank(summary):
            yield None
        elif source is None or summary is None:
            short, long = (name, other) if source is None else (other, name)
            raise DataError(
                f"{long}:{number}: no such line in {short}. Give both files one line for each pair, "
                "and check that neither is cut off."
            )
        else:
            place = f"{name}:{number}"
            yield Row(place, line_text(source, place), line_text(summary, f"{other}:{number}"))
