"""A folder of data files, on disk or on the hub."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path, PurePosixPath

from gpg.corpora.readers.cards import CARD, card_splits
from gpg.corpora.readers.formats import file_part
from gpg.corpora.readers.rows import Part, Reading
from gpg.corpora.readers.splits import Splits, check_every_shard, data_files, splits_by_name
from gpg.errors import DataError

# The hub's name for the folder of a split that it has not converted to its end.
_PARTIAL = re.compile(r"(^|/)partial(-\w+)?(/|$)")


def folder_parts(folder: Path, reading: Reading) -> dict[str, Part]:
    names = [
        PurePosixPath(file.relative_to(folder).as_posix()) for file in folder.rglob("*") if file.is_file()
    ]
    card = folder / CARD if (folder / CARD).is_file() else None
    splits = split_files(names, card, None, str(folder), reading)
    return {split: files_part([folder / name for name in files], reading) for split, files in splits.items()}


def files_part(files: Sequence[Path], reading: Reading) -> Part:
    """Shards, read one after another."""
    parts = [file_part(file, reading) for file in files]
    sizes = [part.size for part in parts if part.size]
    return Part(
        lambda: chain.from_iterable(part.rows() for part in parts),
        (lambda: sum(size() for size in sizes)) if len(sizes) == len(parts) else None,
    )


def split_files(
    names: Sequence[PurePosixPath], card: Path | None, config: str | None, place: str, reading: Reading
) -> Splits:
    """The data files of each split: as the card has them, or else by their names."""
    files = data_files(names)
    splits = card_splits(card, files, config, place) if card else None
    splits = splits or splits_by_name(_in_folder(files, config, place) if config else files, place)
    for split, (first, *_) in splits.items():
        if _PARTIAL.search(str(first.parent)) and not _PARTIAL.search(config or ""):
            raise DataError(
                f"{place}: the hub's Parquet copy holds only the first part of the {split} split. "
                f"To take that part alone, end the path in /{first.parent}. Or download the whole data set."
            )
    if reading.needs_every_shard:
        check_every_shard(splits, place)
    return splits


def _in_folder(names: list[PurePosixPath], config: str, place: str) -> list[PurePosixPath]:
    """Where no card names a config, it is a folder, at any depth."""
    if inside := [name for name in names if f"/{config}/" in f"/{name}/"]:
        return inside
    if config == "default":
        return names
    folders = sorted({name.parts[0] for name in names if name.parent.name})
    raise DataError(
        f"{place}: no config '{config}'; the folders are {', '.join(folders[:50]) or 'none'}. "
        "Name one of those, or leave the config out."
    )
