"""Bytes and lines of a file, within the limits that docs/data.md states."""

import gzip
import io
import json
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from gpg.errors import DataError, first_line

MAX_TEXT = 5_000_000  # Characters in a source or summary.
MAX_RECORD = 64_000_000  # Characters in a line or row as written. JSON may spell one character with twelve.
MAX_JSON = 500_000_000  # Characters in a .json file, which is parsed whole.
FREE_UNPACKED = 100_000_000  # Bytes. Up to here a file may unpack at any ratio,
MAX_RATIO = 200  # and beyond it at this one. Prose packs about threefold.


def suffix(name: str) -> str:
    """The suffix that tells the format, whether or not the file is gzipped."""
    return Path(name.lower().removesuffix(".gz")).suffix


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACKED, MAX_RATIO * packed):
        raise DataError(
            f"{name}: unpacks to over {MAX_RATIO} times its size, which is the limit. "
            "If it is sound, save it as uncompressed CSV or JSON Lines."
        )


class TooLong(DataError):
    def __init__(self, place: str) -> None:
        super().__init__(
            f"{place}: a record is over the limit of {MAX_TEXT:,} characters in a text, "
            f"or {MAX_RECORD:,} as written. "
            "Shorten it, or look there for an unclosed quote or missing line breaks."
        )


def _refuse_pointer(head: bytes, name: object) -> None:
    """A clone made without Git LFS has three lines of text in place of each large file."""
    if b"version https://git-lfs.github.com/spec/" in head[:43]:  # Room for a byte-order mark.
        raise DataError(f"{name}: a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def check_not_pointer(file: Path) -> None:
    if file.is_file():  # What is read from a pipe is gone.
        with file.open("rb") as stream:
            _refuse_pointer(stream.read(100), file)


def open_bytes(file: Path | None) -> Any:
    """None is standard input."""
    if file is None:
        return sys.stdin.buffer
    check_not_pointer(file)
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


def check_gzip_size(stream: Any, file: Path) -> None:
    """For formats that are read from their end, which unpacks all that stands before it."""
    if isinstance(stream, gzip.GzipFile):
        packed = file.stat().st_size
        check_unpacked(str(file), stream.seek(max(FREE_UNPACKED, MAX_RATIO * packed) + 1), packed)


def text_chunks(stream: Any, name: str) -> Iterator[str]:
    """A stream's text, cut after each line feed, and wherever a chunk would pass the limit of a record."""
    packed = os.fstat(stream.fileno()).st_size if isinstance(stream, gzip.GzipFile) else None
    number = 1
    try:
        buffer = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)
        _refuse_pointer(buffer.peek(4), name)
        # UTF-8, or what a byte-order mark says.
        with io.TextIOWrapper(buffer, encoding=json.detect_encoding(buffer.peek(4)), newline="\n") as text:
            while chunk := text.readline(MAX_RECORD + len("\r\n")):
                if packed:
                    check_unpacked(name, stream.tell(), packed)
                yield chunk
                number += chunk.endswith("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].count(b"\n")
        raise DataError(
            f"{name}:{number}: not UTF-8 text, or cut off. Save it as UTF-8 (in Excel, 'CSV UTF-8'). "
            "If it is no text file, give it the suffix of its real format, such as .xlsx, .parquet or .gz."
        ) from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"{name}: cut off, damaged or not packed ({first_line(error)}). "
            "Copy it again, or take .gz off a plain file's name."
        ) from None


def lines(stream: Any, name: str) -> Iterator[str]:
    """A stream's lines, with their ends. A carriage return ends a line only where there are no line feeds."""
    texts = text_chunks(stream, name)
    first = next(texts, "")
    texts = chain([first] if first else [], texts)
    if "\r" in first and "\n" not in first:
        texts = at_every_line_end(texts)
    for number, line in enumerate(texts, 1):
        if len(line.rstrip("\r\n")) > MAX_RECORD:
            raise TooLong(f"{name}:{number}")
        yield line


def line_text(line: str, place: str) -> str:
    """The text of a file that has one a line."""
    text = line.rstrip("\r\n")
    if len(text) > MAX_TEXT:
        raise TooLong(place)
    return text


def at_every_line_end(texts: Iterable[str]) -> Iterator[str]:
    """Cuts a text anew: after a line feed, a carriage return, or both."""
    rest = ""
    for text in texts:
        *whole, rest = io.StringIO(rest + text, newline="")
        yield from whole
        if len(rest) > MAX_RECORD:
            break
    if rest:
        yield rest


def file_lines(file: Path) -> Iterator[str]:
    return lines(open_bytes(file), str(file))
