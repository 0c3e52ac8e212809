"""The configs and splits that a Hugging Face data set's card names, in the YAML at the top of README.md."""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from gpg.corpora.readers.splits import (
    SPLIT_WORDS,
    UNSPLIT,
    Splits,
    first_names,
    in_order,
    split_named_in,
    splits_by_name,
)
from gpg.errors import DataError, first_line

log = logging.getLogger(__name__)

CARD = "README.md"
_EVERY_FILE = "**"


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


def card_splits(card: Path, names: Sequence[PurePosixPath], config: str | None, place: str) -> Splits | None:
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
        return splits_by_name(chain.from_iterable(given.values()), place)
    known = {file for found in configs for files in found.files(names).values() for file in files}
    if unknown := [name for name in names if name not in known]:
        log.info("%s: not reading %s, which its card does not name.", place, first_names(unknown))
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
    return in_order({split: given[name] for split, name in taken.items()})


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
