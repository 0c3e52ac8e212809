"""One training, tracked in MLflow: in this process, or as `python -m gpg.workflows.worker RUN COMPUTE`."""

import sys

from gpg.config import ComputeSettings
from gpg.errors import terminal
from gpg.workflows.fit import train_here
from gpg.workflows.plan import Training
from gpg.workflows.register import live_curves


def work(run: Training, compute: ComputeSettings) -> None:
    with live_curves(run) as on_curve:
        train_here(run, compute, on_curve)


if __name__ == "__main__":
    with terminal():
        work(Training.model_validate_json(sys.argv[1]), ComputeSettings.model_validate_json(sys.argv[2]))
