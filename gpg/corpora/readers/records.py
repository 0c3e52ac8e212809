"""Formats whose values carry their column's name: JSON, JSON Lines and Parquet."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from gpg.corpora.readers.cells import count_filled, is_blank, is_chat, normalised
from gpg.corpora.readers.columns import Column
from gpg.corpora.readers.rows import GUIDE, Reading, Rows
from gpg.corpora.readers.streams import (
    MAX_JSON,
    check_gzip_size,
    check_unpacked,
    file_lines,
    open_bytes,
    text_chunks,
)
from gpg.errors import DataError, first_line

KEY_ROWS = 30  # Writers leave out empty values, so the columns are the keys of this many objects.


def json_lines_rows(texts: Iterable[str], name: str, reading: Reading, may_wait: bool = True) -> Rows:
    """Unless it may wait for more lines, the first record alone says which keys there are."""

    def objects() -> Iterator[tuple[str, object]]:
        for number, line in enumerate(texts, 1):
            place = f"{name}:{number}"
            try:
                # Files joined with `cat` have a byte-order mark at each seam.
                yield place, from_json(line.lstrip("\ufeff").rstrip()) if line.strip() else None
            except ValueError as error:
                raise _not_json(place, error, "one whole object a line (name an array .json)") from None

    reading.note(name, "JSON Lines")
    return _object_rows(objects(), name, reading, KEY_ROWS if may_wait else 1)


def json_rows(file: Path, reading: Reading) -> Rows:
    texts, size = [], 0
    for line in text_chunks(open_bytes(file), str(file)):
        texts.append(line)
        size += len(line)
        if size > MAX_JSON:
            raise DataError(
                f"{file}: over the limit of {MAX_JSON:,} characters. Save it as JSON Lines (.jsonl)."
            )
    if all(map(is_blank, texts)):
        return iter(())
    try:
        value = from_json("".join(texts))
    except ValueError as error:
        # Hugging Face and Spark write JSON Lines under the name .json.
        if str(error).startswith("trailing characters") and texts[0].rstrip().endswith("}"):
            return json_lines_rows(file_lines(file), str(file), reading)
        raise _not_json(str(file), error, "an array of objects") from None
    reading.note(str(file), "JSON")
    objects = ((f"{file}: row {i}", row) for i, row in enumerate(_array(value, file), 1))
    return _object_rows(objects, str(file), reading)


def _not_json(place: str, error: ValueError, form: str) -> DataError:
    if "recursion limit" in str(error):
        return DataError(f"{place}: nested deeper than the limit of 200 levels. Flatten the records.")
    fault = first_line(error).replace("line 1 column", "column")
    return DataError(
        f"{place}: not valid JSON ({fault}). Check that the file is not cut off, and holds {form}."
    )


def _array(value: object, file: Path) -> list[Any]:
    """The rows of an array, of an object around one array, or of an object of columns."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    arrays = [
        key for key, item in value.items() if isinstance(item, list) and item and isinstance(item[0], dict)
    ]
    if len(arrays) > 1:
        raise DataError(
            f"{file}: holds several arrays ({', '.join(arrays)}). Save each as a file of its own."
        )
    if arrays and not is_chat(value[arrays[0]]):
        return value[arrays[0]]
    if arrays:
        return [value]
    if value and all(isinstance(column, list | dict) for column in value.values()):
        columns = {key: c if isinstance(c, dict) else dict(enumerate(c)) for key, c in value.items()}
        indices = dict.fromkeys(chain.from_iterable(columns.values()))
        return [{key: column.get(index) for key, column in columns.items()} for index in indices]
    return [value]


def _object_rows(
    objects: Iterator[tuple[str, object]], name: str, reading: Reading, ahead: int = KEY_ROWS
) -> Rows:
    key = lru_cache(maxsize=1024)(normalised)
    keys: list[str] = []
    while batch := list(islice(objects, ahead)):
        filled = [(place, row) for place, row in batch if isinstance(row, dict) and row]
        if filled and not keys:
            first = {key(column): column for _, row in filled for column in row}
            chosen = reading.choose(name, list(first.values()), filled[0][0])
            keys = list(dict.fromkeys([*first, "references"]))
            texts = [chosen.roles[role] for role in ("source", "summary") if role in chosen.roles]
            needed = [keys[column.position] for column in (*texts, *chosen.references)]
            if reading.needs_summary:  # Only later rows may have several references.
                chosen.roles.setdefault("references", Column(keys.index("references")))
        for place, row in batch:
            if not isinstance(row, dict | None):
                raise DataError(
                    f"{place}: a JSON {type(row).__name__}, not an object. Write each row as "
                    '{"source": ..., "summary": ...}, one a line in .jsonl or as an array in .json.'
                )
            if row is None or all(map(is_blank, row.values())):
                yield None
                continue
            own = {key(column): column for column in row}
            if own.keys().isdisjoint(needed) and len(own) > 1:
                raise DataError(f"{place}: no '{needed[0]}' key, unlike other rows. Name the keys alike.")
            if twins := {key(column) for column in row.keys() - own.values()}.intersection(needed):
                raise DataError(f"{place}: two keys are named '{min(twins)}', in any case. Rename one.")
            if reading.by_split and not reading.columns.split_column and "split" in own.keys() - keys:
                raise DataError(f"{place}: a 'split' key, unlike the first rows. Give every row its split.")
            header = [own.get(column) for column in keys]
            header += filterfalse(set(header).__contains__, row)  # Those that the first rows lack.
            yield reading.row(name, place, header, list(map(row.get, header)), chosen)


@contextmanager
def _parquet(file: Path, name: str) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(file) as stream:
        try:
            check_gzip_size(stream, file)
            yield pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        except (pyarrow.ArrowException, OSError, UnicodeError, EOFError, zlib.error) as error:
            raise DataError(
                f"{name}: cut off or not a Parquet file ({first_line(error)[:80]}). "
                "Copy it again, or give it the suffix of its real format."
            ) from None


def parquet_count(file: Path, name: str) -> int:
    with _parquet(file, name) as table:
        return table.metadata.num_rows


def parquet_rows(file: Path, reading: Reading) -> Rows:
    name = str(file)
    with _parquet(file, name) as table:
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        packed = file.stat().st_size
        check_unpacked(name, sum(group.total_byte_size for group in groups), packed)
        header = table.schema_arrow.names
        reading.note(name, "Parquet")
        chosen = reading.choose(name, header, name)
        used = {name for i, name in enumerate(header) if i in chosen.positions or normalised(name) == GUIDE}
        needed = header if reading.keeps_others else sorted(used)
        number = unpacked = 0
        for batch in table.iter_batches(128, columns=needed, use_threads=False):
            # The stated sizes count a repeated value once.
            unpacked += batch.nbytes
            check_unpacked(name, unpacked, packed)
            for values in batch.to_pylist():
                number += 1
                place, cells = f"{name}: row {number}", list(map(values.get, header))
                yield reading.row(name, place, header, cells, chosen) if count_filled(cells) else None
