"""Keeps models/<corpus>/<variant> up to date: the first seed's model, with its search settings and card."""

import logging
from contextlib import suppress
from itertools import islice
from math import ceil
from pathlib import Path

from gpg.api.model import Model
from gpg.errors import ConfigError
from gpg.files import file_hash, path_hash, read_json, value_hash
from gpg.model import ops
from gpg.model.device import choose_device
from gpg.model.fallback import check_forms
from gpg.model.folder import CONFIG, TrainedModel, model_files
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.publishing.card import card_of
from gpg.pipeline.publishing.users_files import keeping_users_files
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.pipeline.runs import WEIGHTS, Run
from gpg.settings.schema import VARIANTS, DecodeSettings
from gpg.tracing.teaching import teach
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)

# The tracer chooses its few hundred pairs from an even sample of this size.
TEACHING_PAIRS = 2000


def export_model(plan: Plan, variant: str) -> None:
    run, folder = plan.exported[variant], paths.MODELS / plan.corpus / variant
    model = TrainedModel.load(run.model_folder)
    at_work = Model(model)
    tracer = _tracer(plan, run, at_work) if at_work.tracer.learns else None
    config = model.config.model_copy(update={"decode": run.decode})
    with keeping_users_files(folder, model_files(folder)) as new:
        model._replace(config=config, tracer=tracer, card=card_of(plan, run)).save(new)
    log.info("Wrote %s.", folder)


def _tracer(plan: Plan, run: Run, model: Model) -> Path:
    """What gives a pretrained backbone its modes. It is taught on training pairs, and kept in the store."""
    prepared, aligner = Prepared.open(paths.PREPARED / plan.corpus), plan.hub_aligner
    pairs = list(islice(prepared.text("train"), 0, None, ceil(prepared.pairs["train"] / TEACHING_PAIRS)))

    def make(out: Path) -> None:
        ops.choose(plan.params.compute.kernels)
        check_forms(model.network.to(choose_device(plan.params.compute.device)), model.config.vocabulary_size)
        teach(model.tracer, pairs, aligner).save(out / "tracer")

    settings = {"aligner": records.local_models("prepare", aligner) or aligner}
    inputs = {"model": path_hash(run.model_folder), "pairs": value_hash(pairs)}
    code = code_hashes([__name__, *model.config.parts()], without=[card_of.__module__])
    result = Result("tracers", f"{plan.corpus}-{run.name}", None, settings, inputs, code)
    result.keep(make)
    return result.stored / "tracer"


def remove_outdated_exports(plan: Plan) -> None:
    """A variant that is no longer asked for has no `export` stage to bring its model up to date."""
    for variant in (one for one in VARIANTS if one not in plan.exported):
        folder = paths.MODELS / plan.corpus / variant
        ours = model_files(folder)
        if ours and not _is_of(plan, variant, folder):
            with keeping_users_files(folder, ours):
                log.info("Removed %s, which was a model of other data or settings.", folder)
            with suppress(OSError):  # It still has files of the user's.
                folder.rmdir()


def _is_of(plan: Plan, variant: str, folder: Path) -> bool:
    try:
        run = plan.main_runs(variant)[0]
    except ConfigError:  # Settings with which it could not be trained.
        return False
    if not ((run.folder / WEIGHTS).exists() and (folder / WEIGHTS.name).exists()):
        return False
    trained, exported = read_json(run.model_folder / CONFIG), read_json(folder / CONFIG)
    return (
        file_hash(run.folder / WEIGHTS) == file_hash(folder / WEIGHTS.name)
        and trained["max_source"] == exported["max_source"]
        and DecodeSettings(**exported["decode"]) == run.decode
    )
