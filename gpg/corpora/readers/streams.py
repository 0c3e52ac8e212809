"""Bytes and lines of a file, within the limits that docs/data.md states."""

import gzip
import io
import json
import re
import sys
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

_SIGNATURES = {
    "a zip archive or an Excel workbook. Unpack it, or name it .xlsx": rb"PK\x03\x04",
    "gzip data. Unpack it, or add .gz to its name": rb"\x1f\x8b",
    "a Parquet file. Name it .parquet": rb"PAR1\x15",
    "an old or locked Office file. Save it as .xlsx with no password": rb"\xd0\xcf\x11\xe0",
    "a PDF file. Export the pairs as CSV": rb"%PDF-",
    "an archive. Unpack it": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|(?s:.{257})ustar *\0",
    "an HTML page. Download or export the data again": rb"(?i)\s*(<!doctype html|<html)",
}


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


def refuse_pointer(head: bytes, name: object) -> None:
    """A clone made without Git LFS has three lines of text in place of each large file."""
    if re.match(rb"(\xef\xbb\xbf)?version https://git-lfs\.github\.com/spec/", head):
        raise DataError(f"{name}: a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def check_not_pointer(file: Path) -> None:
    if file.is_file():  # What is read from a pipe is gone.
        with file.open("rb") as stream:
            refuse_pointer(stream.read(100), file)


def open_bytes(file: Path | None) -> io.BufferedReader:
    """None is standard input."""
    if file is None:
        return _buffered(sys.stdin.buffer)
    check_not_pointer(file)
    if file.suffix.lower() != ".gz":
        return file.open("rb")
    # A first pass at the speed of zlib, so that a damaged file fails before any row of it is used.
    try:
        with file.open("rb") as packed, gzip.open(packed) as unpacked:
            while unpacked.read(1 << 20):
                check_unpacked(str(file), unpacked.tell(), packed.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(
            f"{file}: cut off, damaged or not gzip ({first_line(error)}). "
            "Copy it again, or take .gz off its name."
        ) from None
    return io.BufferedReader(gzip.GzipFile(file))


def _buffered(stream: Any) -> io.BufferedReader:
    return stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)


def pieces(stream: Any, name: str) -> Iterator[str]:
    """A stream's text, cut after each line feed, and wherever a piece would pass the limit of a record."""
    buffer = _buffered(stream)
    head = buffer.peek(4)
    # UTF-8, or what a byte-order mark says.
    with io.TextIOWrapper(buffer, encoding=json.detect_encoding(head), newline="\n") as text:
        refuse_pointer(head, name)
        for kind, signature in _SIGNATURES.items():
            if re.match(signature, head):
                raise DataError(f"{name}: this is {kind}.")
        number = 1
        try:
            while piece := text.readline(MAX_RECORD + len("\r\n")):
                yield piece
                number += piece.endswith("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object[: error.start].count(b"\n")
            raise DataError(
                f"{name}:{number}: not UTF-8 text, or cut off. Save it as UTF-8 (in Excel, 'CSV UTF-8')."
            ) from None


def lines(stream: Any, name: str) -> Iterator[str]:
    """A stream's lines, with their ends. A carriage return ends a line only where there are no line feeds."""
    texts = pieces(stream, name)
    first = next(texts, "")
    texts = chain([first] if first else [], texts)
    if "\r" in first and "\n" not in first:
        texts = at_every_line_end(texts)
    for number, line in enumerate(texts, 1):
        if len(line) > MAX_RECORD and len(line.rstrip("\r\n")) > MAX_RECORD:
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
