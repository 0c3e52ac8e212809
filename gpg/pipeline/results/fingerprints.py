"""Changes to the code that are declared to leave the results of training and aligning as they were.

fingerprints.jsonl has a line for each: the hashes of that code before and after the change. `make
fingerprints` adds one, for us as for a user. A real change is in no line, so no earlier result passes for it.
"""

import io
import json
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer
from pydantic import ValidationError

from gpg.errors import ConfigError, DataError, first_line, terminal
from gpg.files import write_files
from gpg.pipeline import records
from gpg.pipeline.results import code
from gpg.pipeline.results.code import Code, code_hashes
from gpg.settings.schema import Settings

FILE = Path(__file__).with_name("fingerprints.jsonl")
# Not the checkout's store: a queued experiment's code is not the workspace's.
LAST_RUN = Path(".store/code.json")
WORK = ("gpg.pipeline.training.fit", "gpg.pipeline.training.align", "gpg.training.align.elmo.worker")


class Change(Settings):
    format_version: Literal[1] = 1
    since: str  # What the code before it was: a commit, or the last run.
    before: Code
    after: Code

    @property
    def modules(self) -> list[str]:
        return sorted({module for module, _ in self.before.items() ^ self.after.items()})


def declared() -> list[Change]:
    try:
        return [Change.model_validate_json(line) for line in FILE.read_bytes().splitlines() if line.strip()]
    except ValidationError:
        raise DataError(f"{FILE}: damaged, or of a later release. Restore it from git.") from None


def declare(change: Change) -> None:
    lines = [json.dumps(one.model_dump()) + "\n" for one in (*declared(), change)]
    write_files(FILE.parent, {FILE.name: "".join(lines).encode()})


def gives_the_same(earlier: Code, today: Code) -> bool:
    """Whether declared changes, made or undone, lead from the one to the other."""
    changes = declared()
    steps = [(one.before, one.after) for one in changes] + [(one.after, one.before) for one in changes]
    reached = [earlier]
    fewest: dict[int, int] = {}  # By step: the fewest modules of its own with which any code has taken it.
    for state in reached:
        if today.items() <= state.items():
            return True
        for number, (before, after) in enumerate(steps):
            # A user's own modules and edits come along, if the step leaves them alone.
            own = dict(state.items() - before.items())
            is_touched = any(module in before and before[module] != after.get(module) for module in own)
            is_todays = all(today.get(module, digest) == digest for module, digest in own.items())
            if is_todays and not is_touched and len(own) < fewest.get(number, len(state) + 1):
                fewest[number] = len(own)
                reached.append(after | own)
    return False


def todays_code(root: Path | None = None) -> Code:
    """All that any training or alignment runs. Backbones and heads are imported by name."""
    root = root or code.ROOT
    files = (file for parts in ("backbones", "heads") for file in root.glob(f"gpg/model/{parts}/*.py"))
    return code_hashes([*WORK, *(f"gpg.model.{file.parent.name}.{file.stem}" for file in files)], root=root)


def note_as_run(all_code: Code) -> None:
    """After a training, and at the pipeline's end."""
    records.save(LAST_RUN, all_code)


def _git(*arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], capture_output=True)
    if done.returncode:
        fault = first_line(Exception(done.stderr.decode(errors="replace")))
        raise ConfigError(f"git: {fault}. Name a commit of this repository.")
    return done.stdout


def _since_commit(name: str, today: Code) -> Change:
    commit = _git("rev-parse", "--short=7", "--verify", "--end-of-options", name).decode().strip()
    archive = _git("archive", commit, "--", "*.py", "dvc.yaml")
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        return Change(since=commit, before=todays_code(Path(folder)), after=today)


def _last_change(today: Code) -> Change:
    """Since the last run or the last commit, whichever is later. The change may be that very commit."""
    uncommitted = _since_commit("HEAD", today)
    if not LAST_RUN.exists():
        return uncommitted
    if uncommitted.modules and int(_git("log", "-1", "--format=%ct")) > LAST_RUN.stat().st_mtime:
        return uncommitted
    return Change(since="the last run", before=records.load(LAST_RUN, Code), after=today)


def main(commit: Annotated[str | None, typer.Argument(help="The code before the change.")] = None) -> None:
    """Declare that a change leaves the results of training and aligning as they were."""
    change = _since_commit(commit, todays_code()) if commit else _last_change(todays_code())
    if not change.modules:
        print(
            f"The code that trains and aligns has not changed since {change.since}. "
            "For an earlier change, name the commit before it: make fingerprints FROM=COMMIT"
        )
        return
    if change not in declared():
        declare(change)
    print(f"Declared harmless: the changes since {change.since} to {', '.join(change.modules)}.")
    print(f"If one of them is not, delete the last line of {FILE}.")


if __name__ == "__main__":
    with terminal():
        typer.run(main)
