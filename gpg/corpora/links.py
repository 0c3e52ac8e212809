"""Pairs whose words people have linked: JSON Lines with `source`, `summary` and `sure`."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gpg.corpora.readers.streams import file_lines, suffix
from gpg.errors import DataError

_KEYS = "source", "summary", "sure"
_POSSIBLE = "sure_and_possible"
_FORM = '{"source": ..., "summary": ..., "sure": "0-0 2-1"}'


class LinkedPair(NamedTuple):
    source: str
    summary: str
    sure: list[tuple[int, int]]  # Positions of whitespace tokens: source, then summary.
    possible: Sequence[tuple[int, int]] = ()  # The file's `sure_and_possible`, where it has that.


def format_links(links: Iterable[tuple[int, int]]) -> str:
    return " ".join(f"{i}-{j}" for i, j in links)


def read_links(path: Path) -> list[LinkedPair]:
    """A file, or the JSON Lines files of a folder."""
    files = sorted(f for f in path.iterdir() if suffix(f.name) == ".jsonl") if path.is_dir() else [path]
    pairs = [
        _parse(line, f"{file}:{number}")
        for file in files
        for number, line in enumerate(file_lines(file), 1)
        if line.strip()
    ]
    if not any(pair.sure for pair in pairs):
        raise DataError(f"{path}: holds no links. Give a .jsonl file with lines such as {_FORM}.")
    return pairs


def _parse(line: str, place: str) -> LinkedPair:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise DataError(f"{place}: not a JSON object. Write each line as {_FORM}.")
    for key in _KEYS:
        if not isinstance(row.get(key), str):
            raise DataError(f"{place}: no text under '{key}'. Write each line as {_FORM}.")
    sizes, possible = (len(row["source"].split()), len(row["summary"].split())), row.get(_POSSIBLE)
    possible = _links(possible, sizes, place) if isinstance(possible, str) else None
    return LinkedPair(row["source"], row["summary"], _links(row["sure"], sizes, place), possible or ())


def _links(written: str, sizes: tuple[int, int], place: str) -> list[tuple[int, int]]:
    links = []
    for link in written.split():
        found = re.fullmatch(r"(\d{1,9})-(\d{1,9})", link)
        if not found or int(found[1]) >= sizes[0] or int(found[2]) >= sizes[1]:
            raise DataError(
                f"{place}: {link!r:.30} is no link between {sizes[0]} source and {sizes[1]} summary words. "
                "Write i-j, source then summary, counting whitespace tokens from 0."
            )
        links.append((int(found[1]), int(found[2])))
    return links
