"""Replaces a model's or the report's folder, and keeps what its user has put or changed there."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from gpg.files import file_hash, new_folder
from gpg.pipeline import records

log = logging.getLogger(__name__)

WRITTEN = ".written.json"  # In a report's folder: the hash of each file that the pipeline wrote.


@contextmanager
def keeping_users_files(folder: Path, ours: Mapping[str, str | None] | None) -> Iterator[Path]:
    """As `new_folder`. `ours` names what we wrote last time, with its hash where an edit is worth keeping.

    Where no record says, `ours` is None, and every file that is written again counts as ours.
    """
    with new_folder(folder) as new:
        yield new
        for file in sorted(folder.rglob("*")):
            name, is_link = file.relative_to(folder).as_posix(), file.is_symlink()
            if file.is_dir() and not is_link:
                continue
            if ours is None and (new / name).exists():
                continue
            if ours and name in ours and not is_link and ours[name] in (None, file_hash(file)):
                continue
            _keep(file, new / name)


@contextmanager
def new_report(folder: Path) -> Iterator[Path]:
    with keeping_users_files(folder, _written(folder)) as new:
        yield new
        files = filter(Path.is_file, sorted(new.rglob("*")))
        records.save(new / WRITTEN, {file.relative_to(new).as_posix(): file_hash(file) for file in files})


def own_report(report: Path) -> dict[str, bytes]:
    """Those of a report's files that may go to MLflow or into git, by name."""
    names = _written(report) or [file.name for file in report.iterdir()]
    return {name: (report / name).read_bytes() for name in names if (report / name).is_file()}


def _written(report: Path) -> dict[str, str | None] | None:
    hashes = records.left_over(report / WRITTEN, dict[str, str])
    return {WRITTEN: None, **hashes} if hashes else None


def _keep(file: Path, target: Path) -> None:
    aside = (target.with_stem(f"{target.stem}.yours{number or ''}") for number in count())
    if target.exists():
        target = next(one for one in aside if not (one.exists() or file.with_name(one.name).exists()))
        log.warning("%s is written anew. Your version of it is now %s.", file, target.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(file, target, follow_symlinks=False)
