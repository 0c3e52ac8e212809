"""What each release stored and printed. The freeze.py beside these files made them, and they never change."""

import json
import tarfile
from pathlib import Path

FOLDER = Path(__file__).with_name("release")
FIRST, SECOND = RELEASES = "7b433ac", "211699e"
PRINTED = {release: json.loads((FOLDER / release / "printed.json").read_text()) for release in RELEASES}
INTERFACE = {release: json.loads((FOLDER / release / "interface.json").read_text()) for release in RELEASES}


def unpack(folder, *archives, release=FIRST):
    for name in archives:
        with tarfile.open(FOLDER / release / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder
