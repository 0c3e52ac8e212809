"""Copies the model that `start_from` names, so that fine-tuning is tied to those weights."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gpg.files import copy_folder, located, unused_folder
from gpg.pipeline import paths, records
from stages import run_stage


def main() -> None:
    name = records.load(paths.intake_file("start"), records.Named).name
    if name is None:
        return unused_folder(paths.START, "start_from is not set.")
    from gpg.loading import model_folder, open_model  # These import PyTorch.

    with TemporaryDirectory() as scratch:
        folder = model_folder(located(name), Path(scratch))
        open_model(folder, "cpu")  # Refuses what is no whole model.
        return copy_folder(folder, paths.START)


if __name__ == "__main__":
    run_stage(main)
