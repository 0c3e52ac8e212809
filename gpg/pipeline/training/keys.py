"""A run's training as a result in the store: all that decides its weights."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from gpg.files import file_hash, read_json, value_hash
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.code import Code, changed_meanwhile, code_hashes
from gpg.pipeline.results.earlier import as_made_earlier, pieces_of, released_code, run_of_7b433ac
from gpg.pipeline.results.store import Result
from gpg.pipeline.runs import RECORD, Run
from gpg.pipeline.training import fit
from gpg.settings.schema import Precision
from gpg.training.prepare.prepared import Prepared
from gpg.training.update import choose_precision


class Training(NamedTuple):
    run: Run
    precision: Precision  # What the run's own comes to.
    result: Result  # Under the key of earlier code, if that has made or begun it.
    code: Code  # Today's.
    of_first_release: Path | None


def planned_trainings(plan: Plan, runs: Sequence[Run]) -> list[Training]:
    """Only reads."""
    prepared = Prepared.open(paths.PREPARED / plan.corpus)
    data = value_hash({file.name: file_hash(file) for file in prepared.training_files()})
    here = choose_precision(plan.params.compute)

    def training(run: Run, precision: Precision) -> Training:
        today = _result(run, precision, prepared, data)
        pieces = pieces_of(run, fit.model_config(run, prepared).backbone)
        result = as_made_earlier(today, paths.TRAINING / run.corpus, released_code(pieces))
        return Training(run, precision, result, today.code, run_of_7b433ac(plan, run, result, pieces))

    planned = []
    for run in runs:
        planned.append(training(run, here))
        if run.precision == "auto" and not planned[-1].result.find():
            # A model that `auto` trained in bf16 on a GPU still answers `auto` when it is pulled to a laptop.
            elsewhere = training(run, "bf16" if here == "fp32" else "fp32")
            folder = elsewhere.result.find()
            if folder and read_json(folder / RECORD)["asked_precision"] == "auto":
                planned[-1] = elsewhere
    return planned


def _result(run: Run, precision: Precision, prepared: Prepared, data: str) -> Result:
    config = fit.model_config(run, prepared)
    # The token ids are already cut to max_source, and the number of steps takes the epochs in.
    settings = config.model_dump(exclude={"max_source", "decode"})
    settings["train"] = fit.train_settings(run, prepared).model_dump(exclude={"epochs"})
    settings |= {"seed": run.seed, "precision": precision}
    inputs = {"token ids": data}
    if run.fine_tunes:
        inputs["start_from"] = file_hash(fit.START_WEIGHTS)
    if run.k:
        inputs["candidates"] = fit.alignment_of(run).identity(run.k)
    elif run.edit:
        del settings["edit"]["k"], settings["edit"]["skip_below"]
    return Result("runs", run.label, run.folder, settings, inputs, training_code(run, prepared))


def training_code(run: Run, prepared: Prepared) -> Code:
    parts = fit.model_config(run, prepared).parts()
    return code_hashes([fit.__name__, *parts], without=() if run.k else ["gpg.training.align.cache"])


def refuse_other_code(run: Run, planned: str) -> None:
    """For the process that trains. Once it has imported its code, an edit no longer reaches it."""
    prepared = Prepared.open(paths.PREPARED / run.corpus)
    for part in fit.model_config(run, prepared).parts():
        resolve_name(part)
    if value_hash(training_code(run, prepared)) != planned:
        raise changed_meanwhile(f"the code of {run.label}")
