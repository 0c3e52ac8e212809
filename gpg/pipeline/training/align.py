"""A corpus's alignment cache, as a result in the store."""

import logging
from pathlib import Path

from gpg.files import located, path_hash
from gpg.model.device import choose_device
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.earlier import as_made_earlier, released_code, take_over_alignment
from gpg.pipeline.results.store import Result
from gpg.settings.schema import ELMO_ALIGNERS
from gpg.training.align.build import build_alignment
from gpg.training.align.elmo.weights import install_weights
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)

# AllenNLP's side of the work runs as a script, so no import leads to it.
CODE = (__name__, "gpg.training.align.elmo.worker")


def alignment_result(plan: Plan) -> Result:
    """Also takes over the cache of an earlier release."""
    align = plan.profile.align
    folders = records.local_models("align", align.encoder)
    settings = {"settings": align, "max_k": plan.params.align.max_k, "folders": folders}
    inputs = {"prepared": Prepared.open(paths.PREPARED / plan.corpus).hash}
    if elmo := _elmo_weights(plan):
        inputs["elmo"] = path_hash(elmo)
    place = paths.ALIGNMENT / plan.corpus
    today = Result("alignment", plan.corpus, place, settings, inputs, code_hashes(CODE))
    result = as_made_earlier(today, place, released_code(["alignment"]))
    take_over_alignment(plan, result)
    return result


def align_corpus(plan: Plan) -> None:
    result, align, max_k = alignment_result(plan), plan.profile.align, plan.params.align.max_k

    def make(folder: Path) -> None:
        prepared = Prepared.open(paths.PREPARED / plan.corpus)
        device = choose_device(plan.params.compute.device)
        log.info("Aligning the training pairs of %s by %s.", plan.corpus, align.encoder)
        elmo, kernels = _elmo_weights(plan) or Path(), plan.params.compute.kernels
        build_alignment(prepared, folder, align, max_k, elmo, result.shards, device, kernels)

    result.put_in_place(make)


def _elmo_weights(plan: Plan) -> Path | None:
    """Their folder in the store, if ELMo is the aligner."""
    if plan.profile.align.encoder not in ELMO_ALIGNERS:
        return None
    name = plan.params.align.elmo
    settings = {"weights": records.local_models("align", name) or name}
    weights = Result("elmo", "elmo", None, settings, inputs={}, code={})
    weights.keep(lambda out: install_weights(located(name), out / "weights"))
    return weights.stored / "weights"
