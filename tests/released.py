"""What each release stored and printed. The freeze.py beside these files made them, and they never change."""

import json
import tarfile
from pathlib import Path

from gpg.pipeline.results import fingerprints
from gpg.pipeline.results.fingerprints import todays_code

FOLDER = Path(__file__).with_name("release")
FIRST, SECOND, THIRD = RELEASES = "7b433ac", "211699e", "642ccff"
PRINTED = {release: json.loads((FOLDER / release / "printed.json").read_text()) for release in RELEASES}
INTERFACE = {release: json.loads((FOLDER / release / "interface.json").read_text()) for release in RELEASES}


def unpack(folder, *archives, release=FIRST):
    for name in archives:
        with tarfile.open(FOLDER / release / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder


def since_the_last_release():
    hashes = next(change.after for change in fingerprints.declared() if change.since == SECOND)
    return fingerprints.Change(since=THIRD, before=hashes, after=todays_code())


def trains_as_released():
    """False once the model has really changed, or while a harmless change is not yet declared."""
    change = since_the_last_release()
    return fingerprints.gives_the_same(change.before, change.after)


def declare_todays_code(file):
    """So that the tests of taking over hold whatever today's code trains. Writes our lines and one more."""
    lines = [*fingerprints.declared(), since_the_last_release()]
    file.write_text("".join(f"{line.model_dump_json()}\n" for line in lines))
    return file
