"""Writes a ready pipeline into a folder, from the files that the checkout itself runs."""

import logging
import shutil
import subprocess
import sys
from pathlib import Path

import gpg
from gpg.errors import ConfigError, first_line
from gpg.files import new_folder

log = logging.getLogger(__name__)

# pyproject.toml puts the same files into the wheel, under gpg/project.
FILES = (
    "dvc.yaml",
    "params.yaml",
    "stages",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvc/plots",
)


def shipped_files() -> Path:
    """The folder that has FILES: in the wheel, or the checkout."""
    package = Path(gpg.__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parent


def init_project(folder: Path) -> None:
    """The package is copied too: DVC reruns a stage when its code changes, and must see that code."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder}: is not an empty folder. Give a new or empty one.")
    if not shutil.which("git"):
        raise ConfigError("git: not found, and DVC needs it. Install git.")
    package = Path(gpg.__file__).parent
    origin = shipped_files()
    leave_out = shutil.ignore_patterns("__pycache__", "project")
    # Filled in place, and not renamed into place, because it may be a shell's working directory.
    with new_folder(folder / ".new") as new:
        shutil.copytree(package, new / "gpg", ignore=leave_out)
        for name in FILES:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            if (origin / name).is_dir():
                shutil.copytree(origin / name, new / name, ignore=leave_out)
            else:
                shutil.copyfile(origin / name, new / name)
        # Stages look here for their Python, so the environment need not be active.
        (new / ".venv").symlink_to(sys.prefix)
        _commit(new)
    for item in (folder / ".new").iterdir():
        item.rename(folder / item.name)
    (folder / ".new").rmdir()
    log.info("Next: cd %s && dvc repro", folder)


def _commit(folder: Path) -> None:
    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    git("init")
    git("add", "-A")
    identity = []
    if not git("config", "user.email").stdout.strip():
        identity = ["-c", "user.name=gpg-summarizer", "-c", "user.email="]
        log.warning("git has no user.name and user.email. Set them before `dvc exp run`, which commits.")
    done = git(*identity, "commit", "-m", "Start a gpg-summarizer pipeline")
    if done.returncode:
        raise ConfigError(f"git commit: {first_line(Exception(done.stderr))}. Check git's settings.")
