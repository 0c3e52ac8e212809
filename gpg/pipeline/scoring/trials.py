"""What each run is tried on: its corpus's validation and test pairs, and any further test sets."""

from typing import NamedTuple

from gpg.files import read_json
from gpg.model import ops
from gpg.model.assembly import ModelConfig
from gpg.model.device import choose_device
from gpg.model.folder import TrainedModel
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.runs import Run
from gpg.text.pairs import SPLITS, Pair
from gpg.training.prepare.prepared import Prepared

Splits = dict[str, list[Pair]]


class Trial(NamedTuple):
    """One model on one set of pairs."""

    plan: Plan
    run: Run
    test_set: str | None  # None for the corpus's own pairs.
    pairs: Splits

    @property
    def name(self) -> str:
        return paths.on_test_set(self.run.name, self.test_set)

    @property
    def is_decoded(self) -> bool:
        """A point of the sweep needs only its perplexity."""
        return self.run.role != "sweep"

    def code(self, module: str) -> dict[str, str]:
        """The code that a module runs on this model."""
        saved = read_json(self.run.model_folder / "config.json")
        config = ModelConfig(**{key: saved[key] for key in ModelConfig.model_fields if key in saved})
        return code_hashes([module, *config.parts()])

    def load_model(self) -> TrainedModel:
        compute = self.plan.params.compute
        ops.choose(compute.kernels)
        return TrainedModel.load(self.run.model_folder, choose_device(compute.device))


def _with_references(pairs: list[Pair]) -> list[Pair]:
    """A pair with no reference has no score."""
    return [pair for pair in pairs if pair.summary.strip()]


def own_pairs(corpus: str) -> Splits:
    prepared = Prepared.open(paths.PREPARED / corpus)
    return {split: _with_references(prepared.held_out(split)[1]) for split in SPLITS[1:]}


def held_out_pairs(corpus: str) -> dict[str | None, Splits]:
    """By test set."""
    further = records.load(paths.intake_file("test_sets"), dict[str, list[Pair]])
    return {None: own_pairs(corpus)} | {name: {"test": _with_references(further[name])} for name in further}


def trials(plan: Plan) -> list[Trial]:
    """Only main runs are tried on further test sets. A sweep's validation loss is in its curve."""
    return [
        Trial(plan, run, test_set, {"test": pairs["test"]} if run.role == "sweep" else pairs)
        for test_set, pairs in held_out_pairs(plan.corpus).items()
        for run in plan.runs
        if run.role == "main" or test_set is None
    ]
