"""A corpus's alignment cache, as a result in the store."""

from pathlib import Path

from gpg.files import path_hash
from gpg.model.device import choose_device
from gpg.pipeline import paths, records
from gpg.pipeline.records import Aligning
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.settings.schema import ELMO_ALIGNERS
from gpg.training.align.build import build_alignment
from gpg.training.prepare.prepared import Prepared

# AllenNLP's side of the work runs as a script, so no import leads to it.
CODE = (__name__, "gpg.training.align.elmo.worker")


def alignment_result(corpus: str) -> Result:
    plan = records.load(paths.settings_file(corpus, "align"), Aligning)
    inputs = {"prepared": Prepared.open(paths.PREPARED / corpus).hash}
    if plan.settings.encoder in ELMO_ALIGNERS:
        inputs["elmo"] = path_hash(paths.ELMO)
    return Result("alignment", corpus, paths.ALIGNMENT / corpus, dict(plan), inputs, code_hashes(CODE))


def align_corpus(corpus: str) -> None:
    plan, result = records.load(paths.settings_file(corpus, "align"), Aligning), alignment_result(corpus)

    def make(folder: Path) -> None:
        prepared, device = Prepared.open(paths.PREPARED / corpus), choose_device(records.compute().device)
        shards = paths.store() / "shards" / result.key
        build_alignment(prepared, folder, plan.settings, plan.max_k, paths.ELMO, shards, device)

    result.put_in_place(make)
