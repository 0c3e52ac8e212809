"""What makes MLflow a place to work: a run's corpus, examples and report, and a model's description."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlparse

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from gpg.files import write_files
from gpg.tracking.runs import Tracker, now

EXAMPLES, REPORT = "examples.json", "report"
NOTE = "mlflow.note.content"  # The tag that the UI shows as a description.


def log_corpus(
    tracker: Tracker, run_id: str, name: str, folder: Path, sha256: str, pairs: Mapping[str, int]
) -> None:
    """MLflow keeps one input for a name and digest, however often it is logged."""
    source = json.dumps({"uri": folder.as_posix()})
    dataset = Dataset(
        name, sha256[:32], "local", source, profile=json.dumps({"num_rows": sum(pairs.values()), **pairs})
    )
    tracker.client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])])


def stay_here(tracker: Tracker, run_id: str) -> bool:
    """Whether this run's artifacts are written to a folder of this machine, and sent to no server."""
    return urlparse(tracker.client.get_run(run_id).info.artifact_uri).scheme in ("", "file")


def log_examples(tracker: Tracker, run_id: str, rows: Sequence[Mapping[str, object]]) -> None:
    """As a table. MLflow's own `log_table` would append to the rows of an earlier run of the pipeline."""
    table = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    tracker.client.log_dict(run_id, table, EXAMPLES)
    tracker.client.set_tag(
        run_id, "mlflow.loggedArtifacts", json.dumps([{"path": EXAMPLES, "type": "table"}])
    )


def log_report(tracker: Tracker, run_id: str, files: Mapping[str, bytes], left_out: Collection[str]) -> None:
    """The files of `left_out` are removed, since an earlier report may have had them."""
    client = tracker.client
    with TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        client.log_artifacts(run_id, folder, REPORT)
    for file in client.list_artifacts(run_id, REPORT):
        if Path(file.path).name in left_out:
            uri = client.get_run(run_id).info.artifact_uri
            with suppress(MlflowException, NotImplementedError):  # Not every store lets a client delete.
                get_artifact_repository(uri, client.tracking_uri).delete_artifacts(file.path)


def describe_run(tracker: Tracker, run_id: str, description: str, colour: str | None) -> None:
    """A description or a colour that the user has chosen stays."""
    has = tracker.client.get_run(run_id).data.tags
    for tag, value in [(NOTE, description), ("mlflow.runColor", colour)]:
        if value and tag not in has:
            tracker.client.set_tag(run_id, tag, value)


def describe_version(
    tracker: Tracker, name: str, number: str, of_model: str, scores: Mapping[str, float]
) -> None:
    """Describes a registered model, scores its version, and links the logged model back to that.

    A description that the user has written stays.
    """
    client = tracker.client
    version = client.get_model_version(name, number)
    if not client.get_registered_model(name).description:
        client.update_registered_model(name, of_model)
    for score, value in scores.items():
        client.set_model_version_tag(name, number, score, f"{value:.2f}")

    logged = client.get_logged_model(version.source.removeprefix("models:/"))
    tags = {
        "mlflow.modelVersions": json.dumps([{"name": name, "version": int(number)}]),
        NOTE: version.description,
    }
    if missing := {tag: value for tag, value in tags.items() if tag not in logged.tags}:
        client.set_logged_model_tags(logged.model_id, missing)
    known = {(metric.key, metric.value) for metric in logged.metrics or ()}
    metrics = [
        Metric(score, value, now(), 0, model_id=logged.model_id)
        for score, value in scores.items()
        if (score, value) not in known
    ]
    client.log_batch(version.run_id, metrics)
