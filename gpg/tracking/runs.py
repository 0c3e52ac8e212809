"""MLflow runs. Every call can be repeated: a run is found by its training's key, and logged to once."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlparse

from alembic.util import CommandError
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from gpg.errors import DataError, first_line

DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"
LOCAL_UI = "http://127.0.0.1:5000"  # Where a bare `mlflow ui` listens.
PARENT = "mlflow.parentRunId"
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
# The columns of MLflow's database that hold an artifact's absolute path.
PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class TrackingError(DataError):
    """MLflow's store cannot be used."""


@contextmanager
def tracking(root: Path) -> Iterator["Tracker"]:
    """Opens the store. A fault of MLflow's, its database's or its server's becomes one line."""
    if os.environ.get("MLFLOW_TRACKING_URI"):
        store, remedy = "MLFLOW_TRACKING_URI", "Start or mend that store, or unset the variable"
    else:
        store, remedy = str(root / DATABASE), "Check the free disk space, or move a damaged file aside"
    try:
        yield Tracker(root)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, CommandError, ImportError) as error:
        raise TrackingError(
            f"{store}: {first_line(error):.200}. {remedy}; `dvc repro` then fills it from its outputs."
        ) from None


class Tracker:
    """The store that a bare `mlflow ui` opens in `root`, unless MLFLOW_TRACKING_URI names another."""

    def __init__(self, root: Path) -> None:
        own = f"sqlite:///{root / DATABASE}"
        uri = os.environ.get("MLFLOW_TRACKING_URI") or own
        # A server keeps artifacts where it likes. A database would put them in the working directory.
        self.artifacts = root / ARTIFACTS if urlparse(uri).scheme.partition("+")[0] in DATABASES else None
        self.lock = FileLock(root / f"{DATABASE}.lock")
        with self.lock if self.artifacts else nullcontext():  # Opening a database may create it.
            if uri == own and not (root / DATABASE).exists():
                # A database whose creation is stopped halfway could never be opened again.
                with TemporaryDirectory(prefix=DATABASE, dir=root) as scratch:
                    MlflowClient(f"sqlite:///{scratch}/{DATABASE}")
                    Path(scratch, DATABASE).rename(root / DATABASE)
            self.client = MlflowClient(uri)
            if uri == own:
                self._follow_move(root)
            else:
                self.client.search_experiments(max_results=1)  # Finds out at once if a server is down.

    def _follow_move(self, root: Path) -> None:
        """Mends the paths of a checkout that has been moved or copied."""
        here = (root / ARTIFACTS).as_uri()
        for experiment in self.client.search_experiments():
            before, _, name = experiment.artifact_location.rpartition("/")
            if before != here and before.endswith(f"/{ARTIFACTS}") and name == experiment.name:
                with closing(sqlite3.connect(root / DATABASE)) as database, database:
                    for table, column in PATH_COLUMNS.items():
                        database.execute(
                            f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, here)
                        )

    def run(
        self,
        experiment: str,
        key: str,
        name: str,
        params: Mapping[str, Any],
        tags: Mapping[str, str],
        started: float | None = None,
    ) -> str:
        """The id of this training's run, which is created if there is none."""
        with self.lock:
            experiment_id = self._experiment(experiment)
            for found in self.client.search_runs([experiment_id], f"tags.key = '{key}'"):
                return found.info.run_id
            name = self._free_name(experiment_id, name, params, key)
            run_id = self.client.create_run(
                experiment_id, started and int(1000 * started), tags={**tags, "key": key}, run_name=name
            ).info.run_id
            self.client.log_batch(run_id, params=[Param(name, str(value)) for name, value in params.items()])
            return run_id

    def _free_name(self, experiment_id: str, name: str, params: Mapping[str, Any], key: str) -> str:
        """A later run of the same name adds the settings in which it differs, or else its key's start."""
        alike = self.client.search_runs([experiment_id], f"attributes.run_name LIKE '{name}%'")
        taken = {run.info.run_name: run.data.params for run in alike}
        if name not in taken:
            return name
        changed = [f"{one}={value}" for one, value in params.items() if taken[name].get(one) != str(value)]
        name = " ".join([name, *changed[:2]])
        return f"{name} {key[:6]}" if name in taken else name

    def nest(self, run_id: str, parent: str | None) -> None:
        if parent:
            self.client.set_tag(run_id, PARENT, parent)
        elif PARENT in self.client.get_run(run_id).data.tags:
            self.client.delete_tag(run_id, PARENT)

    def _experiment(self, name: str) -> str:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            location = (self.artifacts / name).as_uri() if self.artifacts else None
            # The tag opens the UI on its view for training runs.
            return self.client.create_experiment(
                name, location, {"mlflow.experimentKind": "custom_model_development"}
            )
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def runs_pages(self) -> dict[str, str]:
        """By experiment, newest first: where the UI shows its runs."""
        found = self.client.search_experiments(filter_string="name != 'Default'")
        server = urlparse(self.client.tracking_uri)
        without_login = f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path.rstrip('/')}"
        ui = without_login if server.scheme in ("http", "https") else LOCAL_UI
        page = "{}/#/experiments/{}/runs?workflowType=machine_learning"
        return {one.name: page.format(ui, one.experiment_id) for one in found}

    def log_curve(self, run_id: str, curve: Sequence[Mapping[str, float]]) -> None:
        """Logs the points that the run does not have yet."""
        logged = {metric.step for metric in self.client.get_metric_history(run_id, "train_loss")}
        metrics = [
            Metric(name, value, now(), int(point["step"]))
            for point in curve
            for name, value in point.items()
            if name != "step" and point["step"] not in logged
        ]
        self.client.log_batch(run_id, metrics)

    def log_figures(self, run_id: str, figures: Mapping[str, float], tags: Mapping[str, Any]) -> None:
        """A figure that the run has is left out, since MLflow would add it to that figure's history."""
        has = self.client.get_run(run_id).data.metrics
        metrics = [Metric(name, value, now(), 0) for name, value in figures.items() if has.get(name) != value]
        self.client.log_batch(
            run_id, metrics, tags=[RunTag(name, str(value)) for name, value in tags.items()]
        )

    @contextmanager
    def lasting(self, run_id: str, seconds: float | None) -> Iterator[None]:
        """Leaves the run finished, with this duration or the one it had. Logging a model ends a run again."""
        info = self.client.get_run(run_id).info
        yield
        end = (
            (info.end_time or info.start_time) if seconds is None else info.start_time + round(1000 * seconds)
        )
        self.client.set_terminated(run_id, "FINISHED", end)


def now() -> int:
    """In milliseconds, as MLflow counts."""
    return int(time.time() * 1000)
