"""Prints the CPU seconds and peak memory of each data step on made-up pairs. A measurement, not a test.

Usage: python -m tools.scale FOLDER PAIRS...
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests import toy

SETUP = """
import time
from pathlib import Path
from gpg.settings.columns import FileSettings
from gpg.settings.schema import *
raw, out, settings = Path("raw"), Path("prepared"), PrepareSettings()
"""
# Imports, and then the work that is timed.
STEPS = {
    "read": (
        "from gpg.corpora.raw import write_corpus",
        "write_corpus('made', raw, 'pairs.csv', FileSettings(), DownloadSettings())",
    ),
    "validate": (
        "from gpg.corpora.checks.validate import validate_corpus",
        "validate_corpus(raw, Path('checks'), settings)",
    ),
    "prepare": (
        "from gpg.training.prepare.prepare import prepare_corpus",
        "prepare_corpus(raw, out, settings)",
    ),
    "align": (
        "from gpg.training.align.build import *; from transformers import BertModel",
        "build_alignment(Prepared.open(out), Path('aligned'), EncoderSettings(encoder='../bert', layers=1),"
        " 14, Path(), Path('shards'), torch.device('cpu'))",
    ),
    "batches": (
        "from gpg.training.align.cache import *; from gpg.text.batches import *",
        "data = Prepared.open(out); store = data.tokens('train')\n"
        "choose = Alignment.open(Path('aligned')).candidates(data, 6)\n"
        "for rows in epoch_batches(store, 256, 1, 0): choose(None, make_batch(store, rows, 'cpu'))",
    ),
}


def main(folder, counts):
    toy.write_bert(folder / "bert")
    words = np.array([*toy.VERBS, *toy.VERBS.values(), *toy.THINGS, *toy.QUALITIES])
    for count in counts:
        place = folder / str(count)
        place.mkdir()
        random = np.random.default_rng(0)
        with (place / "pairs.csv").open("w") as file:
            file.write("source,summary\n")
            for _ in range(count // 1000):
                for row in words[random.integers(len(words), size=(1000, 20))].tolist():
                    file.write(f"{' '.join(row)},{' '.join(row[:5])}\n")
        for name, (imports, work) in STEPS.items():
            code = (
                f"{SETUP}\n{imports}\nstart = time.process_time()\n{work}\nprint(time.process_time() - start)"
            )
            step = subprocess.Popen([sys.executable, "-c", code], cwd=place, stdout=subprocess.PIPE)
            seconds = float(step.stdout.read())
            megabytes = os.wait4(step.pid, 0)[2].ru_maxrss / 1024
            print(f"{count:>9,} pairs  {name:<9}{seconds:7.1f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(count) for count in sys.argv[2:]])
