"""A few numbers for each row, which is all that the checks see: under 40 bytes a pair."""

import json
import re
from collections.abc import Collection
from hashlib import blake2b
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from gpg.errors import DataError
from gpg.text.pairs import SPLITS, split_file
from gpg.text.words import plain

# The column of numbers that stands for each column of text.
MEASURE_OF = {"id": "id_hash", "source": "source_words", "summary": "summary_words"}
_COLUMNS = ["id_hash", "source_hash", "pair_hash", "source_words", "summary_words"]

_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # Kana and Han.


def count_words(text: str) -> int:
    """Counts between spaces, and each character of a script without them. Pieces are at least as many."""
    return len((text if text.isascii() else _UNSPACED.sub(" x ", text)).split())


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def measure_corpus(raw: Path) -> dict[str, pd.DataFrame]:
    """A frame for each split. It lacks a measure if any row lacks that column."""
    measured = {split: _measure(split_file(raw, split)) for split in SPLITS}
    frames = {split: frame for split, (frame, _) in measured.items()}
    for i, frame in enumerate(frames.values()):
        filled = frame["source_words"] > 0
        frame["empty"] = ~filled | (frame["summary_words"] == 0)
        frame["repeated"] = ~frame["empty"] & frame["pair_hash"].duplicated()
        frame["repeated_id"] = frame["id_hash"].duplicated()
        frame["summary_is_longer"] = filled & (frame["summary_words"] > frame["source_words"])
        for later in SPLITS[i + 1 :]:
            frame[f"in_{later}"] = filled & frame["source_hash"].isin(frames[later]["source_hash"])
    return {split: frame.drop(columns=sorted(lacking)) for split, (frame, lacking) in measured.items()}


def _measure(file: Path) -> tuple[pd.DataFrame, set[str]]:
    lacking: set[str] = set()

    def measures(number: int, line: bytes) -> tuple[int, ...]:
        row = _row(line, file, number)
        lacking.update(MEASURE_OF[name] for name in MEASURE_OF if not isinstance(row.get(name), str))
        source, summary = plain(str(row.get("source") or "")), plain(str(row.get("summary") or ""))
        hashes = map(_hash, [str(row.get("id", number)), source, f"{source}\n{summary}"])
        return *hashes, count_words(source), count_words(summary)

    with file.open("rb") as lines:
        table = np.fromiter(map(measures, count(1), lines), "u8, u8, u8, u4, u4")
    return pd.DataFrame(table).set_axis(_COLUMNS, axis="columns"), lacking


def _row(line: bytes, file: Path, number: int) -> dict[str, object]:
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        raise DataError(f"{file}:{number}: not a JSON object. Run the download stage again.") from None


def row_ids(file: Path, positions: Collection[int]) -> list[str]:
    """The ids of the rows at these 0-based positions."""
    with file.open("rb") as lines:
        numbered = zip(range(max(positions, default=-1) + 1), lines, strict=False)
        return [str(json.loads(line).get("id", i + 1)) for i, line in numbered if i in positions]
