"""A run's training as a result in the store: what decides its weights, and what it leaves."""

from functools import cached_property
from pathlib import Path

from gpg.files import file_hash, value_hash
from gpg.pipeline import paths
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.pipeline.runs import Run
from gpg.pipeline.training import fit
from gpg.settings.schema import Precision
from gpg.training.prepare.prepared import Prepared


class Trainings:
    """The trainings on one corpus, which share their data."""

    def __init__(self, corpus: str) -> None:
        self.prepared = Prepared.open(paths.PREPARED / corpus)

    @cached_property
    def _data(self) -> str:
        return value_hash({file.name: file_hash(file) for file in self.prepared.training_files()})

    def result(self, run: Run, precision: Precision) -> Result:
        config = fit.model_config(run, self.prepared)
        # The token ids are already cut to max_source, and the number of steps takes the epochs in.
        settings = config.model_dump(exclude={"max_source", "decode"})
        settings["train"] = fit.train_settings(run, self.prepared).model_dump(exclude={"epochs"})
        settings |= {"seed": run.seed, "precision": precision}
        inputs = {"token ids": self._data}
        if run.fine_tunes:
            inputs["start_from"] = file_hash(fit.START_WEIGHTS)
        if run.k:
            inputs["candidates"] = fit.alignment_of(run).identity(run.k)
        elif run.edit:
            del settings["edit"]["k"], settings["edit"]["skip_below"]
        code = code_hashes(
            [fit.__name__, *config.parts()], without=() if run.k else ["gpg.training.align.cache"]
        )
        return Result("runs", run.label, run.folder, settings, inputs, code)


def checkpoint_of(result: Result) -> Path:
    return paths.store() / "checkpoints" / f"{result.stored.name}.safetensors"
