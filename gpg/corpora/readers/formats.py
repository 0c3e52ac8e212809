"""Which reader a file gets: by its suffix, or where that names no format, by its first lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path, PurePath
from typing import TypeVar

from pydantic_core import from_json

from gpg.corpora.readers import records
from gpg.corpora.readers.cells import count_filled, is_blank, is_prose, normalised
from gpg.corpora.readers.columns import column_numbers, named_roles
from gpg.corpora.readers.delimited import DECLARATION, SEPARATORS, delimited_rows, layout
from gpg.corpora.readers.records import json_lines_rows
from gpg.corpora.readers.rows import Part, Reading, Row, Rows
from gpg.corpora.readers.streams import at_every_line_end, file_lines, line_text, lines, open_bytes, suffix
from gpg.corpora.readers.tables import HEADER_ROWS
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
STRAY_RETURN = "a carriage return inside a line does not end it"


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


def unlabelled_rows(file: Path | None, reading: Reading) -> Rows:
    """None is standard input."""
    name, settings = str(file or "standard input"), reading.columns
    stream = open_bytes(file)
    # Whoever writes to a pipe may wait for each line's summary, so there the first line alone decides.
    is_pipe = not stream.seekable()
    may_wait = not is_pipe or reading.needs_summary or settings.source_column
    texts = lines(stream, name)
    head = _head(texts, 1)
    if (
        count_filled(head)
        and settings.separator != "none"
        and _is_record(next(filter(str.strip, head)), reading)
    ):
        keys = list(from_json(next(filter(str.strip, head))))
        lacks_summary = reading.needs_summary and "summary" not in named_roles(settings, keys)
        return json_lines_rows(chain(head, texts), name, reading, may_wait=not is_pipe or lacks_summary)
    head = _head(chain(head, texts), HEADER_ROWS if may_wait else len(head))
    texts = chain(head, texts)
    if not count_filled(head) or settings.separator == "none":
        return _plain_rows(texts, name, reading, checked=HEADER_ROWS)
    if _is_table(list(islice(at_every_line_end(head), HEADER_ROWS)), name, reading):
        if file and file.is_file():
            return delimited_rows(lambda: file_lines(file), name, reading, "\t")
        kept = list(texts)  # A pipe cannot be read twice.
        return delimited_rows(lambda: iter(kept), name, reading, "\t")
    return _plain_rows(texts, name, reading, checked=len(head))


def _head(texts: Iterator[str], wanted: int) -> list[str]:
    """At least one filled line, if there is one."""
    head: list[str] = []
    has_text = False
    for line in texts:
        head.append(line)
        has_text = has_text or not line.isspace()
        # Lines that end in a carriage return come only when the stream has ended.
        if len(head) >= (HEADER_ROWS if line.endswith("\r") else min(wanted, HEADER_ROWS)) and has_text:
            break
    return head


def _plain_rows(texts: Iterable[str], name: str, reading: Reading, checked: int) -> Rows:
    """The first `checked` lines are known to hold no header."""
    reading.note(name, "one document a line")
    for number, line in enumerate(texts, 1):
        if line.isspace():
            yield None
            continue
        if reading.needs_summary:
            raise DataError(
                f"{name}: plain text, with no header and no file of summaries beside it. Give the first of "
                "two files named like x.source and x.target, a table with a header, or JSON Lines."
            )
        separator = checked < number <= HEADER_ROWS and _header_separator(line, reading)
        if separator and f"{separator} " not in line:
            raise _header_or_text(f"{name}:{number}")
        text = line_text(line, f"{name}:{number}")
        if "\r" in text:
            reading.note(name, STRAY_RETURN)
        yield Row(f"{name}:{number}", text)


def _is_record(line: str, reading: Reading) -> bool:
    try:
        value = from_json(line)
    except ValueError:
        return False
    asked = reading.needs_summary or reading.columns.source_column
    return isinstance(value, dict) and bool(asked or named_roles(reading.columns, list(value)))


def _is_table(head: Sequence[str], name: str, reading: Reading) -> bool:
    """A header on the first line decides. Further down it must also have rows that match it."""
    settings = reading.columns
    first = next(filter(str.strip, head))
    if settings.separator or column_numbers(settings, reading.needs_summary) or DECLARATION.match(first):
        return True
    if _header_separator(first, reading) or (reading.needs_summary and "\t" in first):
        return True
    for index, line in enumerate(head):
        if normalised(line) == normalised(settings.source_column) != "":
            return True
        if separator := _header_separator(line, reading):
            if reading.needs_summary or settings.source_column:
                return True
            found = layout(head[index:], separator, reading)
            if found.fits and f"{separator} " in line:
                raise _header_or_text(f"{name}:{index + 1}")
            if found.fits:
                return True
    return False


def _header_separator(line: str, reading: Reading) -> str | None:
    """The separator by which a line is a header. With a space after each, as in prose, it takes more."""
    for separator in SEPARATORS.values():
        cells = line[:10_000].replace('"', "").split(separator)
        roles = named_roles(reading.columns, cells)
        only_names = len(roles) > 1 and not any(map(is_prose, cells))
        if len(cells) > 1 and "source" in roles and (only_names or f"{separator} " not in line):
            return separator
    return None


def _header_or_text(place: str) -> DataError:
    return DataError(
        f"{place}: this could be a header under a title, or one more text. Set source_column "
        "(--source-column) for a table, or separator (--separator) to none for one text a line."
    )
