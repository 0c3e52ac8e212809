"""Tables in text files: what parts their cells, and whether a quote encloses a cell or is part of its text.

CSV always encloses cells in quotes where needed. TSV comes both ways: Excel, pandas and R quote, and most
scripts just join the cells with tabs. A file is read whole to see which of the two could have written it.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Literal, NamedTuple

from gpg.corpora.readers.cells import count_filled
from gpg.corpora.readers.columns import column_numbers, named_roles
from gpg.corpora.readers.rows import Reading, Rows
from gpg.corpora.readers.streams import MAX_RECORD, MAX_TEXT, TooLong, at_every_line_end
from gpg.corpora.readers.tables import HEADER_ROWS, Cells, find_header, table_rows
from gpg.errors import DataError, first_line

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}
DECLARATION = re.compile(r'"?sep=([^\r\n"])"?\1*\r?\n?$', re.IGNORECASE)  # Excel's, on the first line.
Lines = Callable[[], Iterator[str]]  # Each call starts again from the top.
Quoting = Literal["csv", "none", "backslash"]  # The last is R's: \" for a quote inside a quoted cell.

# The csv module takes any carriage return for a row's end. No decoded text has this stand-in, a surrogate.
_RETURN = "\udc0d"
_REMEDY = "Set quoting (--quoting) to none if quotes are part of the text, or to csv if they enclose cells."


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


class Record(NamedTuple):
    line: int  # Where it begins.
    cells: list[str]
    text: str  # As it stands in the file.


def records(
    lines: Iterable[str], name: str, separator: str, quoting: Quoting, spaced: bool = False
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    taken: list[str] = []
    size = 0

    def feed() -> Iterator[str]:
        nonlocal size
        for line in lines:
            taken.append(line)
            body = line.rstrip("\r\n")
            if size + len(body) > MAX_RECORD:
                raise TooLong(f"{name}:{start}")
            size += len(line)
            line = body.replace("\r", _RETURN) + line[len(body) :]
            yield line.replace('\\"', '""') if quoting == "backslash" else line

    mode: Literal[0, 3] = csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL
    reader = csv.reader(feed(), delimiter=separator, quoting=mode, skipinitialspace=spaced, strict=True)
    while True:
        start, size = reader.line_num + 1, 0
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if size > MAX_TEXT:
                raise TooLong(f"{name}:{start}") from None
            raise DataError(
                f"{name}:{start}: a quote is left open or misplaced ({first_line(error)}). Check that the "
                'file is not cut off, and write a quote inside a quoted cell as "". '
                "If no cell is quoted, set quoting (--quoting) to none."
            ) from None
        yield Record(start, [cell.replace(_RETURN, "\r") for cell in cells], "".join(taken))


def find_quoting(lines: Lines, name: str, separator: str, top: int, has_header: bool) -> Quoting:
    """`top` is the line of the header or first row, from 0."""

    def table(quoting: Quoting) -> Iterator[Record]:
        texts = ("\n" if number < top else line for number, line in enumerate(lines()))
        return records(texts, name, separator, quoting)

    def opens_quote(line: str) -> bool:
        return line.startswith('"') or f'{separator}"' in line

    if not any(map(opens_quote, lines())):
        return "none"  # The two readings are the same.
    quoted = _fit(table("csv"))
    if has_header and any(map(opens_quote, islice(lines(), top, top + 1))):
        return "backslash" if quoted.fails_at and not _fit(table("backslash")).fails_at else "csv"
    plain = _fit(table("none"))
    if quoted.fails_at:
        # A quoted file that is cut off has cells of several lines further up, or an unfinished last line.
        line = next(islice(lines(), quoted.fails_at - 1, None), "")
        is_cut = not line.endswith(("\n", "\r")) and line.count('"') % 2
        alike = quoted.misfits == [number for number in plain.misfits if number < quoted.fails_at]
        return "none" if (alike or not plain.misfits) and not is_cut else "csv"
    if bool(plain.misfits) != bool(quoted.misfits):
        return "csv" if plain.misfits else "none"
    return _by_writer(table("csv"), name)


class _Fit(NamedTuple):
    misfits: list[int]  # The lines of rows that are not as wide as the first.
    fails_at: int | None  # The line from which this reading cannot go on.


def _fit(table: Iterator[Record]) -> _Fit:
    misfits, width, line = [], 0, 1
    try:
        for record in table:
            line = record.line + max(record.text.count("\n"), 1)
            if count_filled(record.cells):
                width = width or len(record.cells)
                if len(record.cells) != width:
                    misfits.append(record.line)
    except DataError:
        return _Fit(misfits, line)
    return _Fit(misfits, None)


def _by_writer(table: Iterator[Record], name: str) -> Quoting:
    """Decides where both readings give a table, by the habits of the programs that quote.

    They never leave a quote in a bare cell. They quote either whole columns, or the cells that have certain
    characters, which then occur in no bare cell.
    """
    merged = 0
    reasons: dict[frozenset[str], int] = {}  # The special characters of quoted cells, with the first line.
    bare_characters: set[str] = set()
    quoted_columns, bare_columns = Counter[int](), Counter[int]()
    for record in table:
        offset = 0
        for column, cell in enumerate(record.cells):
            special = frozenset(character for character in '",;|\t\r\n' if character in cell)
            if record.text.startswith('"', offset):
                offset += cell.count('"') + 2
                merged = merged or ("\n" in cell and record.line)
                reasons.setdefault(special, record.line)
                quoted_columns[column] += 1
            else:
                bare_characters |= special
                bare_columns[column] += bool(cell)
            offset += len(cell) + 1
    if '"' in bare_characters and not any('"' in special for special in reasons):
        return "none"
    # One bare cell in a quoted column is its header.
    by_column = all(count > 1 >= bare_columns[column] for column, count in quoted_columns.items())
    needless = [line for special, line in reasons.items() if special <= bare_characters]
    if merged or '"' in bare_characters or (needless and not by_column):
        line = merged or min(needless or reasons.values())
        raise DataError(f"{name}:{line}: its quotes can be read in two ways. {_REMEDY}")
    return "csv"
