"""Files of summaries alone: a system's predictions, or their references."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpg.corpora.readers import part_rows
from gpg.corpora.readers.cells import normalised
from gpg.corpora.readers.columns import Column, ColumnRoles, choose, describe
from gpg.corpora.readers.formats import JSON_LINES, STRUCTURED
from gpg.corpora.readers.records import json_lines_rows, json_rows
from gpg.corpora.readers.rows import Part, Reading, Row, Rows
from gpg.corpora.readers.streams import file_lines, line_text, suffix
from gpg.errors import DataError
from gpg.settings.columns import FileSettings

_HEADINGS = {"summary", "summaries", "reference", "references", "prediction", "predictions"}


class Summaries(NamedTuple):
    path: Path
    rows: list[Row]
    by_line: bool  # In a line file a blank line is a row.
    reading: Reading


@dataclass
class _NoSource(Reading):
    """Reads objects that need no source. Only with `needs_summary` are several references looked for."""

    holds_predictions: bool = False  # Then `summary` is no reference.

    def choose(self, name: str, header: Sequence[object], place: str) -> ColumnRoles:
        keys = {normalised(cell): Column(index) for index, cell in enumerate(header)}
        roles = ("summary", "id", "references") if self.needs_summary else ("summary", "id")
        chosen = ColumnRoles({role: keys[role] for role in roles if role in keys})
        if columns := self.columns.references_column:
            # Any column can stand in for the source.
            settings = FileSettings(source_column=columns[0], references_column=columns)
            chosen = choose(settings, header, place, needs_summary=True)
            del chosen.roles["source"]
            if self.holds_predictions:
                chosen.roles.pop("summary", None)
        elif "references" in chosen.roles:
            if self.holds_predictions or "summary" not in keys:
                chosen.roles["summary"] = keys["references"]
        elif "summary" not in keys:
            remedy = ", or set --references-column" if self.needs_summary else ""
            raise DataError(
                f"{place}: no 'summary' key; found {list(keys)[:20]}. Put the text under that key{remedy}."
            )
        if self.holds_predictions and keys.get("summary") in chosen.columns:
            raise DataError(
                f"{place}: 'summary' holds the predictions, and would be scored against itself. "
                "Name the references' key with --references-column, or give a file of references."
            )
        self.note(name, describe(self.columns, header, chosen))
        return chosen


def read_summaries(
    path: Path, references: FileSettings | None = None, holds_predictions: bool = False
) -> Summaries:
    """Reads predictions, or with `references` a file that may have several summaries in a row."""
    kind = suffix(path.name)
    reading = _NoSource(references or FileSettings(), references is not None)
    reading.holds_predictions = holds_predictions

    def of_objects(rows: Rows) -> Summaries:
        part = Part(lambda: filter(None, rows))
        return Summaries(path, list(part_rows(part, reading)), False, reading)

    if kind == ".json":
        return of_objects(json_rows(path, reading))
    if kind in STRUCTURED and kind not in JSON_LINES:
        raise DataError(
            f"{path}: a table, not a line file or JSON Lines. Convert a corpus with `gpgsum corpus`."
        )
    lines = list(file_lines(path))
    if kind in JSON_LINES or next(filter(str.strip, lines), "").lstrip().startswith('{"'):
        return of_objects(json_lines_rows(lines, str(path), reading))
    if reading.columns.references_column:
        raise DataError(
            f"{path}: a line file has no columns. Leave out --references-column, or give JSON Lines."
        )
    reading.note(str(path), "one summary a line")
    rows = []
    for number, line in enumerate(lines, 1):
        place = f"{path}:{number}"
        rows.append(Row(place, summary=line_text(line, place).strip()))
    return Summaries(path, rows, True, reading)


def check_no_header(summaries: Summaries) -> None:
    """Two files that both have a header are equally long, and it would be scored as a summary."""
    first = next((row for row in summaries.rows if row.summary), None)
    if first and summaries.by_line:
        cells = (first.summary.replace('"', "").split(sign) for sign in ",\t;")
        if any(_HEADINGS.intersection(map(normalised, row)) and " " not in "".join(row) for row in cells):
            raise DataError(
                f"{first.place}: a header. Give one summary a line and nothing else, or JSON Lines."
            )
