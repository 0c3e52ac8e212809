"""Which files hold which split, going by their names."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from gpg.corpora.readers.formats import STRUCTURED, summary_names
from gpg.corpora.readers.streams import suffix
from gpg.errors import DataError
from gpg.text.pairs import SPLITS

log = logging.getLogger(__name__)

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
UNSPLIT = "all"
_METADATA = re.compile(
    r"(readme|licen[cs]e|requirements|dataset_infos?|corpus)\.(md|txt|json)|state\.json|[.~_].*",
    re.IGNORECASE,
)
_HUB_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}")  # All that stands before the numbers is the split's name.
_NUMBERS = re.compile(r"[0-9a-f]{8,}|(?<!-of-)(?<!\d)\d+")

Splits = dict[str, list[PurePosixPath]]


def split_named_in(name: str) -> str:
    words = [SPLIT_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_WORDS]
    return words[-1] if words else UNSPLIT


def in_order(splits: Splits) -> Splits:
    return {split: splits[split] for split in (*SPLITS, UNSPLIT) if split in splits}


def data_files(names: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    """Shards are in the order of their numbers. Of two parallel files, only the sources' is listed."""
    visible = {name for name in names if not any(map(_METADATA.fullmatch, name.parts))}
    partners = {name: visible.intersection(summary_names(name)) for name in visible}
    found = sorted(visible.difference(*partners.values()), key=_natural_order)
    return [name for name in found if partners[name] or suffix(name.name) in (*STRUCTURED, ".txt")]


def splits_by_name(files: Iterable[PurePosixPath], place: str) -> Splits:
    found: Splits = defaultdict(list)
    for file in files:
        found[split_named_in(str(file))].append(file)
    if not found:
        raise DataError(
            f"{place}: holds no data files. Name them like train.csv, validation.csv and test.csv, "
            "or like train.source and train.target."
        )
    if len(found) > 1 and UNSPLIT in found:
        raise DataError(
            f"{place}: no split is named in {first_names(found[UNSPLIT])}. "
            "Add train, validation or test to the name, or begin it with _ to leave the file out. "
            "Or add one file or subfolder to the path."
        )
    for split, shards in found.items():
        names = {file: named[1] for file in shards if (named := _HUB_SHARD.match(file.name))}
        others = [file for file, name in names.items() if name not in SPLIT_WORDS]
        if 0 < len(others) < len(names):
            log.info("%s: not reading %s, which is another split.", place, first_names(others))
            shards[:] = [file for file in shards if file not in others]
        # Files are shards of one table only if their names differ in nothing but numbers and hashes.
        if len({(file.parent, _NUMBERS.sub("", file.name)) for file in shards}) > 1:
            raise DataError(
                f"{place}: {_called(split)} could be in any of {first_names(shards)}. "
                "Give one file, subfolder or config, or keep one file (or numbered shards) for each split."
            )
    return in_order(found)


def check_every_shard(splits: Splits, place: str) -> None:
    for split, files in splits.items():
        tables = defaultdict(list)  # A card may join several in one split.
        for file in files:
            if shard := re.match(r"(.*?)\d+-of-(\d+)", str(file)):
                tables[shard[1], int(shard[2])].append(file)
        for (_, count), shards in tables.items():
            if count != len(shards):
                raise DataError(
                    f"{place}: {_called(split)} should have {count} shards, but has {len(shards)}: "
                    f"{first_names(shards)}. Copy the missing ones."
                )


def _called(split: str) -> str:
    return "the pairs" if split == UNSPLIT else f"the {split} split"


def _natural_order(name: PurePosixPath) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), str(name))


def first_names(files: Sequence[PurePosixPath]) -> str:
    return ", ".join(map(str, files[:6])) + (f" and {len(files) - 6} more" if len(files) > 6 else "")
