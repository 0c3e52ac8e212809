"""Which files of a folder, on disk or on the hub, hold which split.

Its card, the YAML at the top of README.md, may say so. Otherwise their names do.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from gpg.corpora.readers.formats import STRUCTURED, file_part, summary_names
from gpg.corpora.readers.rows import Part, Reading
from gpg.corpora.readers.streams import suffix
from gpg.errors import DataError, first_line
from gpg.text.pairs import SPLITS

log = logging.getLogger(__name__)

CARD = "README.md"
_EVERY_FILE = "**"
# The hub's name for the folder of a split that it has not converted to its end.
_PARTIAL = re.compile(r"(^|/)partial(-\w+)?(/|$)")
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


def files_part(files: Sequence[Path], reading: Reading) -> Part:
    """Shards, read one after another."""
    parts = [file_part(file, reading) for file in files]
    sizes = [part.size for part in parts if part.size]
    return Part(
        lambda: chain.from_iterable(part.rows() for part in parts),
        (lambda: sum(size() for size in sizes)) if len(sizes) == len(parts) else None,
    )


def listed_parts(
    names: Sequence[PurePosixPath],
    fetch: Callable[[str], Path],
    config: str | None,
    place: str,
    reading: Reading,
) -> dict[str, Part]:
    """The splits as the card has them, or else by the files' names. `fetch` gives a file on disk."""
    files = data_files(names)
    splits = _card_splits(fetch(CARD), files, config, place) if PurePosixPath(CARD) in names else None
    splits = splits or _splits_by_name(_in_folder(files, config, place) if config else files, place)
    for split, (first, *_) in splits.items():
        if _PARTIAL.search(str(first.parent)) and not _PARTIAL.search(config or ""):
            raise DataError(
                f"{place}: the hub's Parquet copy holds only the first part of the {split} split. "
                f"To take that part alone, end the path in /{first.parent}. Or download the whole data set."
            )
    if reading.needs_every_shard:
        _check_every_shard(splits, place)
    for summaries in set(names).intersection(chain(*map(summary_names, chain(*splits.values())))):
        fetch(str(summaries))  # A reader looks for them beside their sources.
    return {split: files_part([fetch(str(file)) for file in own], reading) for split, own in splits.items()}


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


class _Split(BaseModel, coerce_numbers_to_str=True):
    split: str
    path: str | list[str]


class _Config(BaseModel, coerce_numbers_to_str=True):
    config_name: str = "default"
    default: bool = False
    data_dir: str = ""
    data_files: str | list[str] | list[_Split] | dict[str, str | list[str]] = _EVERY_FILE

    def files(self, names: Sequence[PurePosixPath]) -> Splits:
        """By the card's names for the splits. Where it gives none, the files' names do."""
        given = self.data_files
        if isinstance(given, list) and (named := {s.split: s.path for s in given if isinstance(s, _Split)}):
            given = named
        if isinstance(given, dict):
            found = {split: self._matching(names, patterns) for split, patterns in given.items()}
            return {split: files for split, files in found.items() if files}
        splits: Splits = {}
        for name in self._matching(names, given):
            splits.setdefault(split_named_in(str(name)), []).append(name)
        return splits

    def _matching(
        self, names: Sequence[PurePosixPath], patterns: str | Sequence[object]
    ) -> list[PurePosixPath]:
        def matches(name: PurePosixPath, pattern: PurePosixPath) -> bool:
            deep = "**" in str(pattern)  # A single * stays within one folder.
            fits = fnmatchcase(str(name), str(pattern).replace("**/", "*"))
            return fits and (deep or len(name.parts) == len(pattern.parts))

        globs = [
            PurePosixPath(self.data_dir, str(p))
            for p in ([patterns] if isinstance(patterns, str) else patterns)
        ]
        return [name for name in names if any(matches(name, glob) for glob in globs)]


def _card_splits(card: Path, names: Sequence[PurePosixPath], config: str | None, place: str) -> Splits | None:
    """The files of each split, out of `names`. None where the card does not say, or its files are absent."""
    is_path = any(f"/{config}/" in f"/{name}/" for name in names)
    try:
        configs = [found for found in _configs(card, place) if found.files(names)]
    except DataError:
        if is_path:
            return None
        raise
    if config not in (None, "default"):
        chosen = [found for found in configs if found.config_name == config]
        if not chosen and (not configs or is_path):
            return None
    elif not configs:
        return None
    else:
        chosen = [found for found in configs if found.default or found.config_name == "default"] or configs
    if len(chosen) != 1:
        fault = "has several configs" if chosen else f"no config '{config}'"
        known_names = ", ".join(found.config_name for found in configs[:50])
        raise DataError(f"{place}: {fault}; its card names {known_names}. Add /CONFIG to its name or path.")
    given = chosen[0].files(names)
    if chosen[0].data_files == _EVERY_FILE:
        return _splits_by_name(chain.from_iterable(given.values()), place)
    known = {file for found in configs for files in found.files(names).values() for file in files}
    if unknown := [name for name in names if name not in known]:
        log.info("%s: not reading %s, which its card does not name.", place, _first_names(unknown))
    return _our_splits(given, place)


def _our_splits(given: Splits, place: str) -> Splits:
    """`test` is the test split. `ca_test` is so only where no other name could be."""
    if len(given) == 1 and not any(
        split_named_in(str(file)) != UNSPLIT for files in given.values() for file in files
    ):
        only = next(iter(given))
        if split_named_in(only) in ("train", UNSPLIT):  # The hub calls a lone table `train`.
            return {UNSPLIT: given[only]}
    taken = {}
    for split in dict.fromkeys(SPLIT_WORDS.values()):
        fitting = [name for name in given if split_named_in(name) == split]
        fitting = [name for name in fitting if name.lower() in SPLIT_WORDS] or fitting
        if len(fitting) > 1:
            raise DataError(
                f"{place}: the {split} split could be {' or '.join(fitting)}. Give one file or subfolder."
            )
        if fitting:
            taken[split] = fitting[0]
    others = ", ".join(name for name in given if name not in taken.values())
    if not taken:
        raise DataError(f"{place}: its splits are {others}, not train or test. Give one file or subfolder.")
    if others:
        log.info("%s: not reading the split(s) %s.", place, others)
    return _in_order({split: given[name] for split, name in taken.items()})


def _configs(card: Path, place: str) -> list[_Config]:
    from ruamel.yaml import YAML, YAMLError

    top = re.match(r"\s*---\n(.*?)\n---", card.read_text(encoding="utf-8-sig", errors="replace"), re.DOTALL)
    if not top or not re.search("^configs:", top[1], re.MULTILINE):
        return []
    try:
        entries = YAML(typ="safe").load(top[1])["configs"] or []
        # Old cards list only names.
        return [_Config.model_validate(entry) for entry in entries if isinstance(entry, dict)]
    except (YAMLError, ValidationError, TypeError) as error:
        raise DataError(
            f"{place}: the configs of its {CARD} cannot be read ({first_line(error)}). "
            "Mend them, or add one file or subfolder to the path."
        ) from None


def split_named_in(name: str) -> str:
    words = [SPLIT_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_WORDS]
    return words[-1] if words else UNSPLIT


def _in_order(splits: Splits) -> Splits:
    return {split: splits[split] for split in (*SPLITS, UNSPLIT) if split in splits}


def data_files(names: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    """Shards are in the order of their numbers. Of two parallel files, only the sources' is listed."""
    visible = {name for name in names if not any(map(_METADATA.fullmatch, name.parts))}
    partners = {name: visible.intersection(summary_names(name)) for name in visible}
    found = sorted(visible.difference(*partners.values()), key=_natural_order)
    return [name for name in found if partners[name] or suffix(name.name) in (*STRUCTURED, ".txt")]


def _splits_by_name(files: Iterable[PurePosixPath], place: str) -> Splits:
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
            f"{place}: no split is named in {_first_names(found[UNSPLIT])}. "
            "Add train, validation or test to the name, or begin it with _ to leave the file out. "
            "Or add one file or subfolder to the path."
        )
    for split, shards in found.items():
        names = {file: named[1] for file in shards if (named := _HUB_SHARD.match(file.name))}
        others = [file for file, name in names.items() if name not in SPLIT_WORDS]
        if 0 < len(others) < len(names):
            log.info("%s: not reading %s, which is another split.", place, _first_names(others))
            shards[:] = [file for file in shards if file not in others]
        # Files are shards of one table only if their names differ in nothing but numbers and hashes.
        if len({(file.parent, _NUMBERS.sub("", file.name)) for file in shards}) > 1:
            raise DataError(
                f"{place}: {_called(split)} could be in any of {_first_names(shards)}. "
                "Give one file, subfolder or config, or keep one file (or numbered shards) for each split."
            )
    return _in_order(found)


def _check_every_shard(splits: Splits, place: str) -> None:
    for split, files in splits.items():
        tables = defaultdict(list)  # A card may join several in one split.
        for file in files:
            if shard := re.match(r"(.*?)\d+-of-(\d+)", str(file)):
                tables[shard[1], int(shard[2])].append(file)
        for (_, count), shards in tables.items():
            if count != len(shards):
                raise DataError(
                    f"{place}: {_called(split)} should have {count} shards, but has {len(shards)}: "
                    f"{_first_names(shards)}. Copy the missing ones."
                )


def _called(split: str) -> str:
    return "the pairs" if split == UNSPLIT else f"the {split} split"


def _natural_order(name: PurePosixPath) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), str(name))


def _first_names(files: Sequence[PurePosixPath]) -> str:
    return ", ".join(map(str, files[:6])) + (f" and {len(files) - 6} more" if len(files) > 6 else "")
