"""One reader for users' files, shared by the pipeline and every command."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TypeVar

from gpg.corpora.readers.folders import UNSPLIT, listed_parts, split_named_in
from gpg.corpora.readers.formats import file_part
from gpg.corpora.readers.layouts import layout_parts
from gpg.corpora.readers.rows import Part, Reading, Row
from gpg.errors import DataError
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair
from gpg.text.sentences import marks_to_lines

log = logging.getLogger(__name__)

_USUAL_COLUMNS = FileSettings()

T = TypeVar("T")


def read_pairs(path: str, columns: FileSettings = _USUAL_COLUMNS) -> Iterator[Pair]:
    """The pairs of a file, or of each split of a folder in turn. Blank rows are passed over and counted."""
    return _read(path, Reading(columns), lambda part, reading: (p for p, _ in numbered_pairs(part, reading)))


def read_training_pairs(path: str, columns: FileSettings, most: int) -> list[Pair]:
    """The first pairs that neither a file's name nor a split column holds out."""
    reading = Reading(columns, by_split=True)

    def pairs() -> Iterator[Pair]:
        for split, part in open_parts(path, reading).items():
            for pair, row in numbered_pairs(part, reading):
                if {split, split_named_in(row.split or "")} & {"validation", "test"}:
                    reading.skipped["held out for validation or test"] += 1
                else:
                    yield pair

    if not (found := list(islice(pairs(), most))):
        raise no_rows(path, reading)
    log_reading(path, reading)
    return found


def read_rows(
    path: str | None,
    columns: FileSettings = _USUAL_COLUMNS,
    needs_summary: bool = False,
    keeps_others: bool = False,
) -> Iterator[Row]:
    """Rows with the input's own ids, or "" for none. None or "-" is standard input.

    Their texts are as given, sentence marks and all. Without `needs_summary` a blank row keeps its place.
    """
    return _read(path or "-", Reading(columns, needs_summary, keeps_others=keeps_others), part_rows)


def read_documents(path: str | None, columns: FileSettings = _USUAL_COLUMNS) -> Iterator[str]:
    """One text for each line or row, "" for a blank one."""
    return (marks_to_lines(row.source) for row in read_rows(path, columns))


def _read(path: str, reading: Reading, read_part: Callable[[Part, Reading], Iterator[T]]) -> Iterator[T]:
    """The log comes last, so that a fault is the only line on standard error."""
    count = 0
    with suppress(GeneratorExit):  # A caller that stops early, as under `| head`, gets the log too.
        for part in open_parts(path, reading).values():
            for item in read_part(part, reading):
                count += 1
                yield item
    if not count and (reading.needs_summary or path != "-"):
        raise no_rows(path, reading)
    log_reading(path, reading)


def open_parts(path: str, reading: Reading) -> dict[str, Part]:
    """The splits that a path holds, or one part named UNSPLIT."""
    if path == "-":
        return {UNSPLIT: file_part(None, reading)}
    if path.startswith("hf://"):
        from gpg.corpora.hub import hub_parts

        return hub_parts(path, reading)
    place = Path(path).expanduser()
    if not place.exists():
        raise DataError(f"{path}: no such file or folder. Check the path.")
    if parts := layout_parts(place, reading):
        return parts
    if not place.is_dir():
        return {UNSPLIT: file_part(place, reading)}
    names = [PurePosixPath(file.relative_to(place)) for file in place.rglob("*") if file.is_file()]
    return listed_parts(names, place.joinpath, None, str(place), reading)


def part_rows(part: Part, reading: Reading) -> Iterator[Row]:
    """Rows wait until each dotted path has led to a value, so that a mistyped one gives no blank results."""
    waiting: list[Row] = []
    for row in part.rows():
        if row is None and reading.needs_summary:
            reading.skipped["blank"] += 1
            continue
        waiting.append(row or Row(""))
        if all(reading.path_values.values()):
            yield from waiting
            waiting.clear()
    if waiting:
        path = next(path for path, count in reading.path_values.items() if not count)
        raise DataError(
            f"{waiting[0].place}: no value at the path that ends in '{path}', here or in any later row. "
            "Check its keys, and count a list's items from 0."
        )


def _without_marks(row: Row, reading: Reading) -> Row:
    if "<" not in row.source and "<" not in row.summary and not row.more_references:
        return row
    given = [row.source, row.summary, *row.more_references]
    source, summary, *more = texts = list(map(marks_to_lines, given))
    reading.marked += texts != given
    return row._replace(source=source, summary=summary, more_references=tuple(more))


def numbered_pairs(part: Part, reading: Reading) -> Iterator[tuple[Pair, Row]]:
    """A row with no id takes its position among the data rows, which titles and blank rows do not move."""
    for position, row in enumerate(part_rows(part, reading), 1):
        row = _without_marks(row, reading)
        yield Pair(row.id or str(position), row.source, row.summary, row.more_references), row


def no_rows(path: str, reading: Reading) -> DataError:
    skipped = "".join(f" ({count:,} {reason})" for reason, count in (+reading.skipped).items())
    return DataError(f"{path}: holds no rows of data{skipped}. Check that it was saved or copied whole.")


def log_reading(path: str, reading: Reading) -> None:
    for name, remarks in reading.notes.items():
        log.info("%s: read as %s.", name, "; ".join(remarks))
    if reading.marked:
        log.info("%s: sentence marks became line breaks in %s row(s).", path, f"{reading.marked:,}")
    if skipped := [f"{count:,} row(s): {reason}" for reason, count in sorted((+reading.skipped).items())]:
        log.warning("%s: skipped %s.", path, "; ".join(skipped))
