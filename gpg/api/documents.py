"""What users hand to a model, from a file, a program or a request, checked and in one form."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from gpg.api import limits
from gpg.api.guiding.guide import Guide
from gpg.corpora.readers import part_rows
from gpg.corpora.readers.cells import normalised
from gpg.corpora.readers.columns import CHAT_NAMES, Column, ColumnRoles, choose, named_roles
from gpg.corpora.readers.delimited import delimited_rows
from gpg.corpora.readers.records import parquet_rows
from gpg.corpora.readers.rows import GUIDE, Part, Reading, Row
from gpg.corpora.readers.streams import lines
from gpg.errors import DataError
from gpg.settings.columns import FileSettings
from gpg.text.sentences import marks_to_lines, span_with_marks
from gpg.tracing.words import Summary

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Document(NamedTuple):
    """A model reads `text` and `summary`, in which sentence marks are line breaks, as in training."""

    text: str
    id: str | None
    summary: str | None  # To be traced.
    given_text: str
    given_summary: str | None
    is_awaited: bool = False  # No more input is ready: whoever writes to a pipe may be waiting for an answer.
    others: Mapping[str, object] | None = None  # Its file's other columns, where they were asked for.
    fault: str | None = None  # Why a row to check was not read. `text` and `summary` are then blank.
    guide: Guide | None = None
    place: str = ""  # For a message about its guide.

    def as_given(self, result: Summary) -> Summary:
        """The result with this document's id, and with spans into the texts as they were given."""
        if (self.text, self.summary) == (self.given_text, self.given_summary):
            return replace(result, id=self.id)
        in_source = span_with_marks(self.given_text)
        in_summary = span_with_marks(self.given_summary or "")

        def moved(one: Summary) -> Summary:
            words = []
            for word in one.words:
                word = replace(word, source_span=word.source_span and in_source(word.source_span))
                if self.given_summary:
                    word = replace(word, summary_span=in_summary(word.summary_span))
                words.append(word)
            return replace(one, summary=self.given_summary or one.summary, words=tuple(words))

        return replace(moved(result), id=self.id, alternatives=tuple(map(moved, result.alternatives)))


def checked(
    place: str, text: object, id: str | None = None, summary: object = None, guide: object = None
) -> Document:
    """Every text passes here, whether it comes from a command, a program or a request."""
    source = _string(text, place, "text", limits.SOURCE_CHARACTERS)
    if id is not None:
        _string(id, place, "id", limits.SOURCE_CHARACTERS)
    if summary is None:
        return Document(
            marks_to_lines(source), id, None, source, None, guide=Guide.of_record(guide, place), place=place
        )
    if Guide.of_record(guide, place):
        raise DataError(
            f"{place}: it has a guide, and a summary that would be traced as it is. Leave one out."
        )
    given = _string(summary, place, "summary", limits.SUMMARY_CHARACTERS)
    traced = marks_to_lines(given)
    if (words := len(traced.split())) > limits.SUMMARY_WORDS:
        raise DataError(
            f"{place}: the summary has {words:,} words, over the limit of {limits.SUMMARY_WORDS:,}. "
            "Give it in parts."
        )
    return Document(marks_to_lines(source), id, traced, source, given)


def from_rows(rows: Iterable[Row], with_summaries: bool = False) -> Iterator[Document]:
    for row in rows:
        document = checked(
            row.place, row.source, row.id or None, row.summary if with_summaries else None, row.guide
        )
        yield document._replace(others=row.others)


def rows_to_check(rows: Iterable[Row]) -> Iterator[Document]:
    """A row past a limit keeps its place, with its fault."""
    for row in rows:
        try:
            yield from from_rows([row], with_summaries=True)
        except DataError as error:
            text, summary, id = (_SURROGATE.sub("\ufffd", cell) for cell in (row.source, row.summary, row.id))
            yield Document("", id or None, "", text, summary, others=row.others, fault=str(error).rstrip("."))


def from_values(values: Any, caller: str) -> Iterator[Document]:
    """Each value is a text, or a record with a text and perhaps an id and a guide."""
    numbered = enumerate(one_by_one(values, caller), 1)
    return (from_value(value, f"{caller}: text {number}") for number, value in numbered)


def one_by_one(values: Any, caller: str) -> Iterator[Any]:
    """Refuses the collections that would give letters or column names in place of texts."""
    if isinstance(values, str | bytes):
        raise DataError(f"{caller}: got one string. Give a list of texts.")
    if hasattr(values, "columns"):
        raise DataError(
            f"{caller}: got a data frame. Give one column, as frame['text'], "
            "or frame.to_dict('records') to keep its ids."
        )
    if isinstance(values, Mapping):
        raise DataError(f"{caller}: got a dict. Give its values(), or a list of dicts with a 'text' each.")
    try:
        return iter(values)
    except TypeError:
        raise DataError(f"{caller}: got {type(values).__name__}. Give a list of texts.") from None


class _Request(Reading):
    """Chooses columns as `summarize` does, and also a summary to trace: `summary`, or a chat's answer.

    With `needs_summary` it chooses as `check` does, wherever a column has a summary's name.
    """

    def choose(self, name: str, header: Sequence[object], place: str) -> ColumnRoles:
        names = [normalised(cell) for cell in header]
        if len(names) == 1 and names[0] not in ("id", *CHAT_NAMES):
            return ColumnRoles({"source": Column(0)})
        if self.needs_summary and "summary" in named_roles(self.columns, header):
            return _usual_columns(header, place, needs_summary=True)
        chosen = _usual_columns(header, place)
        if names.count("summary") > 1 or names.count("id") > 1:
            raise DataError(f"{place}: two columns are named 'summary' or 'id'. Rename one.")
        if "summary" in names:
            chosen.roles["summary"] = Column(names.index("summary"))
        elif names[chosen.roles["source"].position] in CHAT_NAMES:
            chosen.roles["summary"] = chosen.roles["source"]
        return chosen


def _usual_columns(header: Sequence[object], place: str, needs_summary: bool = False) -> ColumnRoles:
    try:
        return choose(FileSettings(), header, place, needs_summary)
    except DataError as error:  # Its remedy is a setting, which only commands have.
        fault = str(error).rpartition(". ")[0]
        wanted = "the text as 'text'" + " and the summary as 'summary'" * needs_summary
        raise DataError(f"{fault}. Give {wanted}, with no other field that could be it.") from None


def from_csv(body: bytes, name: str) -> Iterator[Document]:
    """A request's CSV, read as a command reads that file. A row with a summary is one to be traced."""
    reading = _Request(needs_summary=False)
    part = Part(lambda: delimited_rows(lambda: lines(io.BytesIO(body), name), name, reading))
    for row in part_rows(part, reading):
        yield checked(row.place, row.source, row.id or None, row.summary or None, row.guide)


def from_parquet(body: bytes, name: str) -> Iterator[Document]:
    """As `from_csv`."""
    with TemporaryDirectory() as scratch:
        file, reading = Path(scratch, name), _Request(needs_summary=False)
        file.write_bytes(body)
        for row in part_rows(Part(lambda: parquet_rows(file, reading)), reading):
            yield checked(row.place, row.source, row.id or None, row.summary or None, row.guide)


def from_value(value: Any, place: str, with_summary: bool = False, to_check: bool = False) -> Document:
    """A text, or a record read as a row of JSON Lines is. A missing text is refused, not taken as blank.

    `with_summary` is for a request: a lone field is the text, and a record's summary is one to be traced.
    `to_check` takes a null summary as blank, so that the model's own is never checked in its place.
    """
    if not isinstance(value, Mapping):
        return checked(place, value)
    guide = next((cell for name, cell in value.items() if normalised(name) == GUIDE), None)
    value = {name: cell for name, cell in value.items() if normalised(name) != GUIDE}
    names = list(value)
    # A data frame's records hold arrays in place of lists.
    cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in value.values()]
    reading = _Request(needs_summary=to_check)
    chosen = reading.choose(place, names, place) if with_summary else _usual_columns(names, place)
    given = {role: cells[column.position] for role, column in chosen.roles.items()}
    text, summary = given["source"], given.get("summary")
    if not isinstance(text, str | int | float | list) or (isinstance(text, float) and math.isnan(text)):
        raise DataError(f"{place}: the text is {type(text).__name__}, not a string. Give a string.")
    row = reading.row(place, place, names, cells, chosen)
    is_named = chosen.roles.get("summary") not in (None, chosen.roles["source"])
    has_summary = row.summary or summary == "" or (to_check and is_named)
    return checked(place, row.source, row.id or None, row.summary if has_summary else None, guide)


def _string(value: object, place: str, what: str, most: int) -> str:
    if not isinstance(value, str):
        raise DataError(f"{place}: the {what} is {type(value).__name__}, not a string. Give a string.")
    if len(value) > most:
        raise DataError(
            f"{place}: the {what} has {len(value):,} characters, over the limit of {most:,}. Split it."
        )
    if found := _SURROGATE.search(value):
        raise DataError(
            f"{place}: character {found.start() + 1} of the {what} is a lone surrogate, half of a character. "
            "Decode the text again from its bytes, or remove it."
        )
    return value
