"""Costly results, kept under a key that says how they were made.

A result is a folder. Its *recipe* holds all that decides it: settings, the hashes of its inputs, and the
hashes of the code that makes it. Its *key* is the hash of the recipe. DVC reruns a stage when anything that
the stage might use has changed; the stage then makes only the results whose keys it does not find.

A result is looked for in its place among the stage's outputs, where `dvc pull` may have put it, and in
.store/, which keeps those of earlier experiments. Either copy is checked against its manifest before use.
"""

import logging
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_jsonable_python

from gpg.errors import DataError
from gpg.files import copy_folder, file_hash, new_folder, read_manifest, value_hash, write_manifest
from gpg.pipeline import paths
from gpg.pipeline.results.code import Code, refuse_edits

log = logging.getLogger(__name__)

MANIFEST, FORMAT_VERSION = "result.json", 1
Make = Callable[[Path], None]  # Fills an empty folder.


@dataclass(frozen=True)
class Result:
    kind: str  # Its folder in the store.
    label: str
    place: Path | None  # Among the outputs of its stage. None if the stage only reads it.
    settings: dict[str, Any]
    inputs: dict[str, str]
    code: Code
    elsewhere: Path | None = None  # A copy under another name.

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return to_jsonable_python({"settings": self.settings, "inputs": self.inputs, "code": self.code})

    @cached_property
    def key(self) -> str:
        return value_hash(self.recipe)[:16]

    @property
    def stored(self) -> Path:
        return paths.store() / self.kind / f"{self.label}-{self.key}"

    @property
    def checkpoint(self) -> Path:
        """Where a training that is not finished goes on from."""
        return paths.checkpoints() / f"{self.stored.name}.safetensors"

    @property
    def shards(self) -> Path:
        """Where an alignment that is not finished goes on from."""
        return paths.store() / "shards" / self.key

    def find(self) -> Path | None:
        """A whole copy, if there is one."""
        folders = self.place, self.stored, self.elsewhere
        return next((folder for folder in folders if folder and self._is_in(folder)), None)

    def put_in_place(self, make: Make) -> None:
        """Afterwards the result is both in the store and in its place."""
        self.keep(make)
        if self.place and not self._is_in(self.place, replacing=True):
            copy_folder(self.stored, self.place)

    def keep(self, make: Make) -> None:
        """Sees to it that the store has the result, and calls `make` only if no copy of it is found."""
        self.stored.parent.mkdir(parents=True, exist_ok=True)
        # Two queued experiments may want the same result. The second waits, and finds it made.
        with FileLock(self.stored.with_name(f".{self.stored.name}.lock")):
            if self._is_in(self.stored, replacing=True):
                return
            if found := self.find():
                copy_folder(found, self.stored)
                return
            refuse_edits()
            # Work that is cut short leaves its recipe, by which later code can tell whether to go on with it.
            begun, manifest = self.checkpoint.with_suffix(".json"), {"key": self.key, **self.recipe}
            write_manifest(begun, FORMAT_VERSION, manifest)
            with new_folder(self.stored) as folder:
                make(folder)
                files = (file for file in sorted(folder.rglob("*")) if file.is_file())
                hashes = {file.relative_to(folder).as_posix(): file_hash(file) for file in files}
                write_manifest(folder / MANIFEST, FORMAT_VERSION, manifest | {"sha256": hashes})
            begun.unlink(missing_ok=True)

    def changes(self) -> list[str]:
        """The parts of the recipe that differ from those of the result now in this place, if there is one."""
        before = read_recipe(self.place / MANIFEST) if self.place else {}
        return [
            name
            for part, values in self.recipe.items()
            for name in {**before.get(part, {}), **values}
            if before and before[part].get(name) != values.get(name)
        ]

    def _is_in(self, folder: Path, replacing: bool = False) -> bool:
        """Whether the folder has this result, with each file as it was made."""
        manifest = read_recipe(folder / MANIFEST)
        if manifest.get("key") != self.key:
            return False
        for name, expected in manifest["sha256"].items():
            if not (folder / name).is_file() or file_hash(folder / name) != expected:
                if replacing:
                    log.warning("%s is damaged, so this copy of %s is replaced.", folder / name, self.label)
                return False
        return True


def read_recipe(manifest: Path) -> dict[str, Any]:
    """With its key. Empty where the file is missing or damaged."""
    try:
        return read_manifest(manifest, FORMAT_VERSION)
    except (FileNotFoundError, DataError):
        return {}


def keep_only(folder: Path, results: Collection[Result]) -> None:
    """Clears a stage's output of what earlier experiments left there."""
    for left in set(folder.glob("*")) - {result.place for result in results}:
        shutil.rmtree(left) if left.is_dir() else left.unlink()
