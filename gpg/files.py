"""Files that appear whole or not at all, carry a format version, and are known by their hash."""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpg.errors import DataError


def _beside(path: Path, suffix: str) -> Path:
    """A name of this process's own. What a killed process left under such a name is cleared away."""
    import psutil  # A command that writes no file starts sooner without it.

    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*.tmp"):
        if not psutil.pid_exists(int(left.suffixes[-2][1:])):
            shutil.rmtree(left, ignore_errors=True) if left.is_dir() else left.unlink(missing_ok=True)
    return path.with_name(f".{path.name}.{os.getpid()}.{suffix}")


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a temporary name to write to, which becomes `path` if the block succeeds."""
    temporary = _beside(path, "tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder to fill, which becomes `path` if the block succeeds."""
    temporary, old = _beside(path, "tmp"), _beside(path, "old")
    shutil.rmtree(temporary, ignore_errors=True)
    temporary.mkdir()
    try:
        yield temporary
        if path.exists():
            path.rename(old)
        temporary.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def copy_folder(source: Path, target: Path) -> None:
    with new_folder(target) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Writes these files, by name. Any others in the folder stay."""
    for name, content in contents.items():
        with new_file(folder / name) as temporary:
            temporary.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    with new_file(path) as temporary:
        temporary.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DataError(f"{path}: not valid JSON ({error}). Restore the file or make it again.") from None


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """Reads a JSON object that must be at this format version, and returns its other keys."""
    manifest = read_json(path)
    found = manifest.pop("format_version", None) if isinstance(manifest, dict) else None
    if found != version:
        raise DataError(
            f"{path}: format version {found}, but this release reads {version}. "
            "Check the path, or upgrade gpg-summarizer."
        )
    return manifest


def write_manifest(path: Path, version: int, manifest: dict[str, Any]) -> None:
    write_json(path, {"format_version": version, **manifest})


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def path_hash(path: Path) -> str:
    """The hash of a file, or of the names and contents of a folder's files."""
    if not path.is_dir():
        return file_hash(path)
    files = (file for file in path.rglob("*") if file.is_file())
    return value_hash({file.relative_to(path).as_posix(): file_hash(file) for file in files})


def checkout() -> Path:
    """The real checkout. A queued or temporary experiment works in a copy, which DVC then deletes."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def located(name: str) -> str:
    """A path from params.yaml. An experiment's copy lacks untracked files, so those are the checkout's."""
    in_checkout = checkout() / name
    return str(in_checkout) if not Path(name).exists() and in_checkout.exists() else name
