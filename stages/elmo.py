"""Fetches ELMo's weights, or copies them from a local path, if ELMo is the aligner."""

from gpg.files import located, new_folder, unused_folder
from gpg.pipeline import paths, records
from stages import run_stage


def main() -> None:
    name = records.load(paths.intake_file("elmo"), records.Named).name
    if name is None:
        return unused_folder(paths.ELMO, "ELMo is not the aligner.")
    from gpg.training.align.elmo.weights import install_weights

    with new_folder(paths.ELMO) as folder:
        return install_weights(located(name), folder)


if __name__ == "__main__":
    run_stage(main)
