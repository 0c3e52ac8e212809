"""Copies the model that `start_from` names, so that fine-tuning is tied to those weights."""

from gpg.files import unused_folder
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main() -> None:
    model = load_params().start_from
    if model is None:
        return unused_folder(layout.START, "start_from is not set.")
    from gpg.model.folder import TrainedModel
    from gpg.workflows.models import model_folder

    return TrainedModel.load(model_folder(model)).save(layout.START)


if __name__ == "__main__":
    run_stage(main)
