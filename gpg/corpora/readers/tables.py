"""Rows of cells, as a spreadsheet has them: which is the header, and what stands under it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from gpg.corpora.readers.cells import count_filled, is_blank, is_prose, normalised, parsed_cell
from gpg.corpora.readers.columns import column_numbers, named_roles
from gpg.corpora.readers.rows import Reading, Rows
from gpg.errors import DataError

HEADER_ROWS = 30  # The header is looked for this far down.


class Cells(NamedTuple):
    place: str
    values: Sequence[object]
    ended: bool = True  # False for a last line with no line break, where a file may have been cut.


def table_rows(table: Iterator[Cells], name: str, reading: Reading, ragged: bool = False) -> Rows:
    """In a `ragged` table a row ends at its last filled cell."""
    head = list(islice(table, HEADER_ROWS))
    top = next((i for i, row in enumerate(head) if count_filled(row.values)), None)
    if top is None:
        return
    start = find_header(head, reading)
    header: list[object]
    if start is None:
        width = max(len(row.values) for row in head) if ragged else len(head[top].values)
        header, place, body = [None] * width, head[top].place, head[top:]
        reading.note(name, "no header (if the first row is one, give the columns by name)")
    else:
        header, place, body = list(head[start].values), head[start].place, head[start + 1 :]
        reading.skipped["above the header"] += sum(bool(count_filled(row.values)) for row in head[:start])
    chosen = reading.choose(name, header, place)
    names = {i: normalised(cell) for i, cell in enumerate(header) if not is_blank(cell)}
    # A document is of use without its id.
    last_needed = max(chosen.positions) if reading.needs_summary else chosen.roles["source"].position
    texts = [chosen.roles[role] for role in ("source", "summary", "references") if role in chosen.roles]
    may_be_lists = {column.position for column in (*texts, *chosen.references)}
    for place, values, ended in chain(body, table):
        if all(map(is_blank, values)):
            yield None
            continue
        last = last_needed if ended else max(names, default=len(header) - 1)
        if not ragged and (len(values) <= last or count_filled(values[len(header) :])):
            raise DataError(
                f"{place}: {len(values)} cell(s) in a table of {len(header)} column(s). Check that the "
                "file is whole and holds no title or notes, and that cells with separators or line breaks "
                "are quoted."
            )
        cells = [*values, *[None] * (len(header) - len(values))]
        if len(names) > 1 and all(_is_named(cells[i], names[i]) for i in names):
            reading.skipped["repeats the header"] += 1
            continue
        for i in may_be_lists:
            cells[i] = parsed_cell(cells[i])
            if isinstance(cells[i], list):
                reading.note(name, "a list where a cell spells one")
        yield reading.row(name, place, header, cells, chosen)


def _is_named(cell: object, name: str) -> bool:
    return isinstance(cell, str) and len(cell) < 100 and normalised(cell) == name


def find_header(head: Sequence[Cells], reading: Reading) -> int | None:
    """The first row that names a column, unless that row is part of a title. None if there is no header."""
    if numbers := column_numbers(reading.columns, reading.needs_summary):
        return _optional_header(head, numbers, reading)
    roles = [named_roles(reading.columns, row.values) for row in head]
    if not any(roles):  # The widest row is then the one to list in the error.
        return max(range(len(head)), key=lambda i: count_filled(head[i].values))
    best = max(range(len(head)), key=lambda i: len(roles[i]))
    for early in (i for i in range(best) if roles[i]):
        width = count_filled(head[early].values)
        if width < count_filled(head[best].values):
            continue  # A title is narrower than its table.
        column = roles[early].get("source", min(roles[early].values()))
        between = (row.values for row in head[early + 1 : best])
        if any(
            count_filled(values) > 1 and any(map(is_prose, values[column : column + 1])) for values in between
        ):
            return early  # It has data under it, so the later row is data too.
        if reading.needs_summary and {"source", "summary"} <= roles[early].keys():
            return early
        if not reading.needs_summary and "source" in roles[early] and count_filled(head[best - 1].values):
            if reading.columns.source_column:
                return early
            raise DataError(
                f"{head[early].place}: this row could be the header, and so could {head[best].place}. "
                "Set source_column, or take away what stands above the header."
            )
    return best


def _optional_header(head: Sequence[Cells], numbers: Sequence[str], reading: Reading) -> int | None:
    """Where columns go by number, only the first full row can be a header, and only by its names."""
    widths = [min(count_filled(row.values), 2) for row in head]
    top = widths.index(max(widths))
    values = head[top].values
    roles = named_roles(reading.columns, values)
    if len(roles) > 1:
        return top
    has_numbers = set(numbers) <= set(map(normalised, values))
    return top if (roles or has_numbers) and not any(map(is_prose, values)) else None
