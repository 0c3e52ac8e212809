"""The small JSON files that one stage leaves for another."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from gpg.errors import DataError
from gpg.files import new_file, read_manifest, value_hash, write_manifest
from gpg.pipeline import paths
from gpg.settings.columns import FileSettings
from gpg.settings.schema import DownloadSettings, Settings

FORMAT_VERSION = 1
STAMP = "upstream.sha256"
T = TypeVar("T")


class Named(Settings):
    """Something that params.yaml names by a path, or by its name on a hub or in the registry."""

    name: str | None = None
    sha256: str | None = None  # Only of a path.


class Source(Settings):
    file: Named
    columns: FileSettings
    limits: DownloadSettings


def save(path: Path, value: Any) -> None:
    write_manifest(path, FORMAT_VERSION, {"value": to_jsonable_python(value)})


def load(path: Path, kind: type[T]) -> T:
    return TypeAdapter(kind).validate_python(read_manifest(path, FORMAT_VERSION)["value"])


def left_over(path: Path, kind: type[T]) -> T | None:
    """What the last run saved. None where that is missing or damaged."""
    try:
        return load(path, kind)
    except (FileNotFoundError, DataError):
        return None


def local_models(stage: paths.ModelUser, name: str | None) -> list[Named]:
    """The model of this name with its hash, if it is a folder. Empty if it is on a hub."""
    return [model for model in load(paths.models_file(stage), list[Named]) if model.name == name]


def stamp(output: Path, *upstream: Any) -> None:
    """Leaves in a stage's output the hash of what later stages read from further up the DAG.

    A change up there then changes this output, so each stage need only depend on those just before it.
    """
    with new_file(output / STAMP) as temporary:
        temporary.write_text(value_hash(upstream) + "\n")


def stamp_of(output: Path) -> str:
    return (output / STAMP).read_text()
