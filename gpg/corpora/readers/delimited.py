"""Tables in text files: CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from gpg.corpora.readers.cells import count_filled
from gpg.corpora.readers.columns import column_numbers, named_roles
from gpg.corpora.readers.quoting import Lines, Quoting, find_quoting, records
from gpg.corpora.readers.rows import Reading, Rows
from gpg.corpora.readers.streams import at_every_line_end
from gpg.corpora.readers.tables import HEADER_ROWS, Cells, find_header, table_rows
from gpg.errors import DataError

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}
DECLARATION = re.compile(r'"?sep=([^\r\n"])"?\1*\r?\n?$', re.IGNORECASE)  # Excel's, on the first line.


class Layout(NamedTuple):
    """What a file's first lines look like when they are split at one separator."""

    separator: str
    line: int  # Of the header, from 0. Where there is none, of the first row.
    width: int
    roles: int  # How many the header names.
    fits: bool  # Whether there are rows, and most have that width.


def delimited_rows(lines: Lines, name: str, reading: Reading, usual: str = ",") -> Rows:
    head = list(islice(at_every_line_end(islice(lines(), HEADER_ROWS)), HEADER_ROWS))
    if re.match(r'\[?\s*\{\s*"', "".join(head).lstrip()):
        raise DataError(f"{name}: this is JSON, not a table. Name it .json or .jsonl.")
    if not count_filled(head):
        return iter(())
    if declared := DECLARATION.match(head[0]):
        head[0] = "\n"
    if given := declared[1] if declared else SEPARATORS.get(reading.columns.separator or ""):
        found = layout(head, given, reading)
    else:
        found = _best_layout(head, usual, name, reading)
    separator, header = found.separator, head[found.line]

    def table_lines() -> Iterator[str]:
        # Excel for Mac ends rows with a carriage return, and lines within a cell with a line feed.
        texts = at_every_line_end(lines()) if found.roles and header.endswith("\r") else lines()
        return chain(["\n"], islice(texts, 1, None)) if declared else texts

    # `a, "b, c"` is typed by hand. Only the header can tell it from cells that start with a space.
    spaced = bool(found.roles) and found.width > 1 and header.count(f"{separator} ") == found.width - 1
    quoting: Quoting = reading.columns.quoting or "csv"
    if separator in "\t|" and not (reading.columns.quoting or spaced):
        quoting = find_quoting(table_lines, name, separator, found.line, bool(found.roles))
    called = next((word for word, sign in SEPARATORS.items() if sign == separator), repr(separator))
    reading.note(name, f"a table with separator {called} and quoting {quoting}")
    table = (
        Cells(f"{name}:{record.line}", record.cells, record.text.endswith(("\n", "\r")))
        for record in records(table_lines(), name, separator, quoting, spaced)
    )
    return table_rows(table, name, reading)


def layout(head: Sequence[str], separator: str, reading: Reading) -> Layout:
    rows = [Cells("", next(_loose_rows([line], separator), [])) for line in head]
    roles = [len(named_roles(reading.columns, row.values)) for row in rows]
    top = next((i for i, line in enumerate(head) if line.strip()), 0)
    if column_numbers(reading.columns, reading.needs_summary):
        start = find_header(rows, reading)
    else:
        start = roles.index(max(roles)) if any(roles) else None
    table = [row for row in _loose_rows(head[start or top :], separator) if count_filled(row)] or [[]]
    width, body = len(table[0]), table if start is None else table[1:]
    fits = 2 * sum(len(row) == width for row in body) > len(body)
    return Layout(separator, start or top, width, 0 if start is None else max(roles[start], 1), fits)


def _loose_rows(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _best_layout(head: Sequence[str], usual: str, name: str, reading: Reading) -> Layout:
    """The separator that gives a header with rows to match. `usual` is the one that the suffix stands for."""
    layouts = [layout(head, sign, reading) for sign in dict.fromkeys([usual, *SEPARATORS.values()])]
    layouts = [found for found in layouts if found.width > 1 or found.separator == usual]
    numbers = column_numbers(reading.columns, reading.needs_summary)
    if named := [found for found in layouts if found.roles and (found.fits or not numbers)]:
        return max(named, key=lambda found: (found.fits, found.roles))
    if not numbers:
        return max(layouts, key=lambda found: found.width)
    fitting = [found for found in layouts if found.fits and found.width >= max(2, *map(int, numbers))]
    # Prose has commas and semicolons, but no tabs.
    fitting = [found for found in layouts if found.separator == "\t" and found.width > 1] or fitting
    if len(fitting) > 1:
        signs = " or ".join(repr(found.separator) for found in fitting)
        raise DataError(f"{name}: with no header, {signs} could part its cells. Set separator (--separator).")
    return (fitting or layouts)[0]
