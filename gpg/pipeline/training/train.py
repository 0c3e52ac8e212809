"""Puts runs in their places, and trains those that the store lacks."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safetensors.torch import load_file

from gpg.errors import ConfigError
from gpg.files import new_file, new_folder, read_json, value_hash, write_json
from gpg.model.assembly import build_model
from gpg.model.weights import load_weights
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.earlier import take_over_training
from gpg.pipeline.results.fingerprints import note_as_run, todays_code
from gpg.pipeline.results.store import keep_only
from gpg.pipeline.runs import RECORD, WEIGHTS, Run
from gpg.pipeline.training.fit import model_config
from gpg.pipeline.training.keys import Training, planned_trainings
from gpg.pipeline.training.live import LiveRuns
from gpg.pipeline.training.worker import Job
from gpg.pipeline.training.workers import Worker, side_by_side, workers
from gpg.settings.schema import VARIANTS
from gpg.training.prepare.prepared import Prepared
from gpg.training.prepare.trim import trimmed_model

log = logging.getLogger(__name__)


def train_group(plan: Plan, group: str) -> None:
    """The work of one stage. A variant that is not asked for keeps what these data and settings gave it."""
    if group in VARIANTS and group not in plan.params.variants:
        planned = []
        with suppress(ConfigError):  # Settings with which it could not be trained.
            planned = [one for one in taken_over(plan, plan.main_runs(group)) if one.result.find()]
    else:
        planned = taken_over(plan, [run for run in plan.runs if run.group == group])
    _train_or_reuse(plan, planned)
    folder = paths.TRAINING / plan.corpus / group
    keep_only(folder, [training.result for training in planned])
    records.stamp(folder, records.stamp_of(paths.PREPARED / plan.corpus))


def train_all(plan: Plan) -> None:
    _train_or_reuse(plan, taken_over(plan, plan.runs))


def train_one(plan: Plan, name: str, resume: Path | None) -> None:
    runs = {run.name: run for run in plan.runs}
    if name not in runs:
        raise ConfigError(f"params.yaml: asks for no {name}, only {', '.join(runs)}. Set variants and seeds.")
    (training,) = taken_over(plan, [runs[name]])
    if resume:
        with new_file(training.result.checkpoint) as temporary:
            shutil.copyfile(resume, temporary)
    _train_or_reuse(plan, [training])


def taken_over(plan: Plan, runs: Sequence[Run]) -> list[Training]:
    """The trainings, with what an earlier release left of them moved to where it now belongs."""
    planned = planned_trainings(plan, runs)
    for training in planned:
        take_over_training(training.run, training.result, training.of_first_release)
    return planned


def _train_or_reuse(plan: Plan, planned: Sequence[Training]) -> None:
    live, compute = LiveRuns(plan.params.profile), plan.params.compute

    def put_in_place(training: Training, worker: Worker) -> None:
        training.result.put_in_place(lambda out: _train(training, worker, live, out))
        training.result.checkpoint.unlink(missing_ok=True)

    # A sweep or an ablation that changes nothing has the key of a main run, and waits for that.
    missing: dict[str, Training] = {}
    for training in planned:
        if training.result.find():
            log.info("%s is already trained.", training.run.label)
        else:
            missing.setdefault(training.result.key, training)
    if missing:
        longest_first = sorted(
            missing.values(), key=lambda one: (-one.run.budget, one.run.edit is None, -(one.run.k or 0))
        )
        side_by_side(put_in_place, longest_first, workers(compute, len(missing)))
    side_by_side(put_in_place, planned, workers(compute, 1))
    for training in planned:
        _complete_folder(training.run)


def _train(training: Training, worker: Worker, live: LiveRuns, out: Path) -> None:
    run, precision, result, code, _ = training
    all_code = todays_code()
    changes = result.changes()
    log.info("Training %s%s.", run.label, f"; changed: {', '.join(changes)}" if changes else "")
    exact = run.model_copy(update={"precision": precision})
    job = Job(run=exact, compute=worker.compute, checkpoint=result.checkpoint, out=out, code=value_hash(code))
    worker.start(job)  # First, since opening MLflow takes seconds.
    with live.curves(exact, result.key) as on_curve:
        worker.finish(job, on_curve)
    facts = {"key": result.key, "precision": precision, "asked_precision": run.precision}
    write_json(out / RECORD, read_json(out / RECORD) | facts)
    note_as_run(all_code)


def _complete_folder(run: Run) -> None:
    """Makes a model folder of the weights. The tokenizer and max_source can change while they stay."""
    prepared = Prepared.open(paths.PREPARED / run.corpus)
    config, weights = model_config(run, prepared), run.folder / WEIGHTS
    network = build_model(config)
    load_weights(network, load_file(weights))
    with new_folder(weights.parent) as folder:  # This stage has just put the bare weights there.
        trimmed_model(config, network, prepared, paths.START if run.fine_tunes else None).save(folder)
