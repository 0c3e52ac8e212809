"""One training, tracked in MLflow: in this process, or as `python -m gpg.workflows.worker RUN COMPUTE`."""

import sys

from gpg.config import ComputeSettings
from gpg.errors import terminal
from gpg.startup import tune_process
from gpg.workflows.plan import Training


def work(run: Training, compute: ComputeSettings) -> None:
    from gpg.workflows.fit import train_here  # These imports come after `tune_process`.
    from gpg.workflows.register import live_curves

    with live_curves(run) as on_curve:
        train_here(run, compute, on_curve)


if __name__ == "__main__":
    tune_process()
    with terminal():
        work(Training.model_validate_json(sys.argv[1]), ComputeSettings.model_validate_json(sys.argv[2]))
