"""Shows trainings in MLflow while they run. A fault of MLflow's never stops one."""

import logging
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any

from gpg.errors import GpgError
from gpg.files import checkout
from gpg.pipeline import paths
from gpg.pipeline.runs import Run
from gpg.pipeline.training import fit
from gpg.training.checkpoint import Point
from gpg.training.prepare.prepared import Prepared

if TYPE_CHECKING:
    from gpg.tracking.runs import Tracker

log = logging.getLogger(__name__)


class LiveRuns:
    """For the trainings of one stage. After a fault it warns once, and logs nothing more."""

    def __init__(self, profile: str) -> None:
        self._profile, self._lock, self._broken = profile, Lock(), False

    @contextmanager
    def curves(self, run: Run, key: str) -> Iterator[Callable[[list[Point]], None]]:
        """Yields the training loop's callback."""
        run_id, status = self._attempt(lambda tracker: open_run(tracker, self._profile, run, key)), "FAILED"
        self._attempt(lambda tracker: tracker.client.update_run(run_id, "RUNNING"))
        try:
            yield lambda curve: self._attempt(lambda tracker: tracker.log_curve(run_id, curve))
            status = "FINISHED"
        finally:
            self._attempt(lambda tracker: tracker.client.set_terminated(run_id, status))

    def _attempt(self, work: Callable[["Tracker"], Any]) -> Any:
        with self._lock:
            try:
                if not self._broken:
                    # It takes seconds, which a stage that trains nothing is spared. A GPU host may lack it.
                    from gpg.tracking.runs import tracking

                    with tracking(checkout()) as tracker:
                        return work(tracker)
            except (GpgError, OSError, ImportError) as error:
                self._broken = True
                log.warning("Training goes on without MLflow. %s", error)
        return None


def open_run(tracker: "Tracker", profile: str, run: Run, key: str, started: float | None = None) -> str:
    """The id of this training's run in MLflow, which is created if there is none."""
    prepared = Prepared.open(paths.PREPARED / run.corpus)
    # An ablation, or a shortened training for the sweep, must not be taken for the main model.
    variant = f"{run.variant}-{run.side_study}" if run.side_study else run.variant
    params = {"corpus": run.corpus, "profile": profile, "variant": variant, "k": run.k, "seed": run.seed}
    params |= flat("prepare", prepared.settings.model_dump()) | flat("model", run.model.model_dump())
    params |= flat("train", run.train.model_dump() | {"budget": run.budget})
    params["compute.precision"] = run.precision
    if run.edit:
        params |= flat("edit", run.edit.model_dump(exclude={"k"}))
    if run.k:
        params["align.encoder"] = fit.alignment_of(run).encoder
    head = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True).stdout.strip()
    tags = {
        "dvc_experiment": os.environ.get("DVC_EXP_NAME", "workspace"),
        "mlflow.source.git.commit": os.environ.get("DVC_EXP_BASELINE_REV", head),
        "data_sha256": prepared.hash,
    }
    if run.variant != run.like:  # It may share its training with another model, but not its figures.
        key, tags["like"] = f"{key}-{run.variant}", run.like
    return tracker.run(f"{run.corpus}-{profile}", key, run.label, params, tags, started)


def flat(section: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {f"{section}.{name}": value for name, value in settings.items()}
