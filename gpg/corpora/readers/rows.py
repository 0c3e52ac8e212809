"""What every format is read into, and the record of how it was read."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpg.corpora.readers.cells import (
    cell_text,
    is_blank,
    is_chat,
    is_text_list,
    last_answer,
    last_question,
    normalised,
    value_at,
)
from gpg.corpora.readers.columns import Column, ColumnRoles, choose, describe
from gpg.errors import DataError
from gpg.settings.columns import FileSettings

GUIDE = "guide"


class Row(NamedTuple):
    place: str  # For messages: the file, and the line or row in it.
    source: str = ""
    summary: str = ""
    id: str = ""  # Empty where the input has none.
    date: str = ""
    group: str = ""
    more_references: tuple[str, ...] = ()
    split: str | None = None  # As written in the split column, if there is one.
    others: Mapping[str, object] | None = None  # The other columns by name, with `keeps_others`.
    guide: object = None  # Of a text that is to be summarized, as given.


Rows = Iterator[Row | None]  # None is a blank row.


class Part(NamedTuple):
    """One split of a corpus, or all of a corpus that has none."""

    rows: Callable[[], Rows]
    size: Callable[[], int] | None = None  # Given where counting is much quicker than reading.


@dataclass
class Reading:
    """What a caller asks of a corpus, how each file was read, and the tally of what was passed over."""

    columns: FileSettings = field(default_factory=FileSettings)
    needs_summary: bool = True
    needs_every_shard: bool = True
    by_split: bool = False  # Whether a split column is read. Commands keep a file's order, and need none.
    keeps_others: bool = False  # Whether a row holds the columns that are not its source, summary or id.
    skipped: Counter[str] = field(default_factory=Counter)
    path_values: Counter[str] = field(default_factory=Counter)  # How many each dotted path has led to.
    marked: int = 0  # Rows that had sentence marks.
    # How each file was read. The data report shows these, so they hold no path and none of its text.
    notes: dict[str, list[str]] = field(default_factory=dict)

    def note(self, name: str, remark: str) -> None:
        remarks = self.notes.setdefault(name, [])
        if remark not in remarks:
            remarks.append(remark)

    def choose(self, name: str, header: Sequence[object], place: str) -> ColumnRoles:
        chosen = choose(self.columns, header, place, self.needs_summary, self.by_split)
        self.note(name, describe(self.columns, header, chosen))
        return chosen

    def row(
        self, name: str, place: str, header: Sequence[object], cells: Sequence[object], chosen: ColumnRoles
    ) -> Row:
        def value_of(column: Column) -> object:
            value = value_at(cells[column.position], column.path)
            if column.path:
                self.path_values[".".join(column.path)] += value is not None
            return value

        values = {role: value_of(column) for role, column in chosen.roles.items()}
        # Only a chat's summary is looked for in the source's column.
        shares_source = chosen.roles.get("summary") == chosen.roles.get("source")
        if is_chat(values.get("summary")):
            values["summary"] = last_answer(values["summary"])
        elif values.get("summary") and shares_source and not self.columns.summary_column:
            raise DataError(f"{place}: not chat messages, each with a role. Mend it, or set summary_column.")
        if is_chat(values.get("source")):
            values["source"] = last_question(values["source"], place)
        listed, summary = values.pop("references", None), values.get("summary")
        if chosen.references:
            references = _references(list(map(value_of, chosen.references)), place)
        else:
            # A `references` column that is no list of strings is more likely a bibliography.
            references = _references([listed], place) if is_text_list(listed) else []
        if references and summary is listed:
            values["summary"] = ""
        elif isinstance(summary, list) and len(summary) > 1:
            self.note(
                name, "a summary's list is its sentences (if they are alternatives, set references_column)"
            )
        texts = {role: cell_text(value, role, place) for role, value in values.items()}
        texts["id"] = texts.get("id", "").strip()
        if references:
            texts["summary"] = texts.get("summary") or references[0]
            if texts["summary"] in references:
                references.remove(texts["summary"])
        named = list(zip(header, cells, strict=False))
        guide = None if self.needs_summary else _guide(named, chosen)
        others = _others(named, chosen) if self.keeps_others else None
        return Row(place, **texts, more_references=tuple(references), others=others, guide=guide)


def _guide(named: Sequence[tuple[object, object]], chosen: ColumnRoles) -> object:
    free = (column for position, column in enumerate(named) if position not in chosen.positions)
    return next((cell for name, cell in free if normalised(name) == GUIDE), None)


def _others(named: Sequence[tuple[object, object]], chosen: ColumnRoles) -> dict[str, object]:
    roles = (chosen.roles.get(role) for role in ("source", "summary", "id"))
    used = {column.position for column in roles if column and not column.path}
    others: dict[str, object] = {}
    for position, (name, cell) in enumerate(named):
        if position not in used and not (is_blank(name) and is_blank(cell)):
            has_own_name = not is_blank(name) and str(name) not in others
            others[str(name) if has_own_name else f"column {position + 1}"] = cell
    return others


def _references(cells: Sequence[object], place: str) -> list[str]:
    """Each cell has one reference, a list of them, or none."""
    values = (value for cell in cells for value in (cell if isinstance(cell, list) else [cell]))
    return [text for value in values if (text := cell_text(value, "references", place)).strip()]
