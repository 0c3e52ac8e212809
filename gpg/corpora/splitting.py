"""Which split a row belongs to: by its split column, or by a rule where a corpus brings none.

A further test set is the test split of its files, and may share sources with the training pairs.
"""

import hashlib
import logging
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime

from gpg.corpora.readers import UNSPLIT, log_reading, no_rows, numbered_pairs, open_parts
from gpg.corpora.readers.folders import SPLIT_WORDS
from gpg.corpora.readers.rows import Reading, Row
from gpg.errors import DataError
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair
from gpg.text.words import plain

HELD_OUT = 0.1  # The share of validation, and of test.

Rule = Callable[[Row], str]
log = logging.getLogger(__name__)


def marked_split(row: Row) -> str | None:
    """The split that the row's split column gives, if it has one."""
    if row.split is None:
        return None
    if split := SPLIT_WORDS.get(row.split.strip().lower()):
        return split
    raise DataError(
        f"{row.place}: the split {row.split[:40]!r} is none of {', '.join(SPLIT_WORDS)}. "
        "Mend it, or set split_column to another column or to none."
    )


def split_of(key: str, validation: float = HELD_OUT, test: float = HELD_OUT) -> str:
    """Depends on the key alone, so a row keeps its split as rows are added, and equal keys stay together."""
    digest = hashlib.blake2b(" ".join(key.casefold().split()).encode(), digest_size=8).digest()
    position = int.from_bytes(digest) / 2**64
    if position < test:
        return "test"
    return "validation" if position >= 1 - validation else "train"


def split_rule(columns: FileSettings, wanted: Collection[str], rows: Iterable[Row]) -> Rule:
    """Holds out the `wanted` splits. Only a date column makes it read the rows first."""
    if columns.date_column:
        return _by_date(wanted, rows)
    validation, test = (HELD_OUT * (split in wanted) for split in ("validation", "test"))
    return lambda row: split_of(row.group.strip() or row.source, validation, test)


def _by_date(wanted: Collection[str], rows: Iterable[Row]) -> Rule:
    """The newest rows are held out. Rows of one date stay together, and a group goes by its newest row."""
    dated = [(_date(row), row.group.strip().casefold()) for row in rows]
    newest = {group: date for date, group in sorted(dated) if group}
    dates = sorted(newest.get(group, date) for date, group in dated)
    share = max(round(HELD_OUT * len(dates)), 1)
    starts = {}
    for split in ("test", "validation"):
        if split in wanted and dates:
            starts[split] = dates[-min(share, len(dates))]
            dates = [date for date in dates if date < starts[split]]

    def rule(row: Row) -> str:
        date = newest.get(row.group.strip().casefold()) or _date(row)
        return next((split for split, start in starts.items() if date >= start), "train")

    return rule


def _date(row: Row) -> datetime:
    """Takes only dates that begin with the year: 01/02/2024 is two different days."""
    text = row.date.strip()
    if parts := re.match(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?=$|[ T])", text):
        year, month, day = parts.groups("1")
        text = f"{year}-{month:0>2}-{day:0>2}{text[parts.end() :]}"
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        raise DataError(
            f"{row.place}: {row.date[:40]!r} is not a date that begins with the year. "
            "Write dates as 2024-02-01, or unset date_column."
        ) from None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def read_test_set(path: str, columns: FileSettings) -> list[Pair]:
    """All of a file, or the test split of a corpus that has splits."""
    reading = Reading(columns, by_split=True)
    parts = open_parts(path, reading)
    part = parts.get("test") or parts.get(UNSPLIT)
    if part is None:
        raise DataError(f"{path}: has no test split, only {', '.join(parts)}. Name one file instead.")
    rows = list(numbered_pairs(part, reading))
    pairs = [pair for pair, row in rows if marked_split(row) in (None, "test")]
    if rows and not pairs:
        raise DataError(f"{path}: no row's split is test. To score every row, set its split_column to none.")
    if not pairs:
        raise no_rows(path, reading)
    if (blank := sum(not pair.summary.strip() for pair in pairs)) == len(pairs):
        raise DataError(f"{path}: no pair has a reference summary. Add them, or set its summary_column.")
    log_reading(path, reading)
    if blank:
        log.warning("%s: %d of %d pairs have no reference, and are left out.", path, blank, len(pairs))
    return pairs


def are_seen(pairs: Sequence[Pair], training: Iterable[Pair]) -> list[bool]:
    """For each pair, whether its source is a training source, by the rule that `prepare` has for leaks."""
    sources = [plain(pair.source) for pair in pairs]
    shared = set(sources).intersection(plain(pair.source) for pair in training)
    return [source in shared for source in sources]
