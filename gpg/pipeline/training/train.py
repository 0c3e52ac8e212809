"""Puts every run of a corpus in its place, and trains those that the store lacks."""

import logging
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load_file

from gpg.errors import ConfigError, DataError
from gpg.files import new_file, new_folder, read_json, write_json
from gpg.model.assembly import build_model
from gpg.model.folder import TrainedModel
from gpg.model.weights import load_weights
from gpg.pipeline import paths, records
from gpg.pipeline.results.store import Result, keep_only
from gpg.pipeline.runs import RECORD, WEIGHTS, Run
from gpg.pipeline.training.fit import model_config
from gpg.pipeline.training.keys import Trainings, checkpoint_of
from gpg.pipeline.training.live import LiveRuns
from gpg.pipeline.training.worker import Job
from gpg.pipeline.training.workers import Worker, side_by_side, workers
from gpg.settings.schema import ComputeSettings, Precision
from gpg.text.tokenizer import load_tokenizer
from gpg.training.prepare.prepared import Prepared
from gpg.training.update import choose_precision

log = logging.getLogger(__name__)


class Training(NamedTuple):
    run: Run
    precision: Precision  # What the run's own comes to.
    result: Result


def planned_trainings(corpus: str, compute: ComputeSettings) -> list[Training]:
    trainings, planned = Trainings(corpus), []
    for run in records.load(paths.settings_file(corpus, "runs"), list[Run]):
        precision = choose_precision(compute.model_copy(update={"precision": run.precision}))
        # A model that `auto` trained in bf16 on a GPU still answers `auto` when it is pulled to a laptop.
        before = _record_in_place(run)
        if run.precision == before.get("asked_precision") == "auto":
            theirs = before["precision"]
            precision = theirs if not trainings.result(run, theirs).changes() else precision
        planned.append(Training(run, precision, trainings.result(run, precision)))
    return planned


def train_runs(planned: list[Training], compute: ComputeSettings) -> None:
    live = LiveRuns()

    def train_or_reuse(training: Training, worker: Worker) -> None:
        training.result.put_in_place(lambda out: _train(training, worker, live, out))
        checkpoint_of(training.result).unlink(missing_ok=True)

    # A sweep or an ablation that changes nothing has the key of a main run, and waits for that.
    missing: dict[str, Training] = {}
    for training in planned:
        if training.result.is_made():
            log.info("%s is already trained.", training.run.label)
        else:
            missing.setdefault(training.result.key, training)
    if missing:
        longest_first = sorted(
            missing.values(), key=lambda one: (-one.run.budget, one.run.edit is None, -(one.run.k or 0))
        )
        side_by_side(train_or_reuse, longest_first, workers(compute, len(missing)))
    side_by_side(train_or_reuse, planned, workers(compute, 1))
    for training in planned:
        _complete_folder(training.run)


def train_corpus(corpus: str) -> None:
    compute = records.compute()
    planned = planned_trainings(corpus, compute)
    if any(_is_of_first_release(one.run) and not one.result.is_made() for one in planned):
        log.warning("%s has models of release 7b433ac. To keep them, stop and run `gpgsum upgrade`.", corpus)
    train_runs(planned, compute)
    keep_only(paths.TRAINING / corpus, [training.result for training in planned])


def train_one(corpus: str, name: str, resume: Path | None) -> None:
    compute = records.compute()
    planned = {training.run.name: training for training in planned_trainings(corpus, compute)}
    if name not in planned:
        raise ConfigError(
            f"params.yaml: asks for no {name}, only {', '.join(planned)}. Set variants and seeds."
        )
    if resume:
        with new_file(checkpoint_of(planned[name].result)) as temporary:
            shutil.copyfile(resume, temporary)
    train_runs([planned[name]], compute)


def _record_in_place(run: Run) -> dict[str, Any]:
    """Empty where there is none, or a damaged one."""
    try:
        return run.record()
    except (FileNotFoundError, DataError):
        return {}


def _is_of_first_release(run: Run) -> bool:
    record = _record_in_place(run)
    return bool(record) and "precision" not in record


def _train(training: Training, worker: Worker, live: LiveRuns, out: Path) -> None:
    run, precision, result = training
    changes = result.changes()
    log.info("Training %s%s.", run.label, f"; changed: {', '.join(changes)}" if changes else "")
    exact = run.model_copy(update={"precision": precision})
    job = Job(run=exact, compute=worker.compute, checkpoint=checkpoint_of(result), out=out)
    worker.start(job)  # First, since opening MLflow takes seconds.
    with live.curves(exact, result.key) as on_curve:
        worker.finish(job, on_curve)
    facts = {"key": result.key, "precision": precision, "asked_precision": run.precision}
    write_json(out / RECORD, read_json(out / RECORD) | facts)


def _complete_folder(run: Run) -> None:
    """Makes a model folder of the weights. The tokenizer and max_source can change while they stay."""
    prepared = Prepared.open(paths.PREPARED / run.corpus)
    config, weights = model_config(run, prepared), run.folder / WEIGHTS
    network = build_model(config)
    load_weights(network, load_file(weights))
    with new_folder(weights.parent) as folder:  # This stage has just put the bare weights there.
        TrainedModel(config, load_tokenizer(prepared.folder), network).save(folder)
