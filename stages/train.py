"""Trains a corpus's models: the main ones, the sweep over k and the ablations."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from gpg.pipeline.training.train import train_corpus, train_one
from stages import run_stage


def main(
    corpus: str,
    variant: Annotated[str | None, Argument()] = None,
    seed: Annotated[int, Argument()] = 1,
    resume: Path | None = None,
) -> None:
    """With a variant, trains just that model, outside DVC. --resume gives it a checkpoint to go on from."""
    if variant is None:
        return train_corpus(corpus)
    for stage in (["stages.intake"], ["stages.resolve", corpus]):
        if failed := subprocess.run([sys.executable, "-m", *stage]).returncode:
            sys.exit(failed)
    return train_one(corpus, f"{variant}-{seed}", resume)


if __name__ == "__main__":
    run_stage(main)
