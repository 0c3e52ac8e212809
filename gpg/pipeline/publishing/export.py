"""Writes models/<corpus>: the first seed's models, with the search settings that they were evaluated with."""

from itertools import islice
from math import ceil
from pathlib import Path

from gpg.files import new_folder, path_hash, value_hash
from gpg.inference.teaching import teach
from gpg.model.device import choose_device
from gpg.model.folder import TrainedModel
from gpg.model.tracer import Tracer
from gpg.pipeline import paths, records
from gpg.pipeline.records import Exporting, Named
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.settings.schema import DecodeSettings
from gpg.training.prepare.prepared import Prepared

# The tracer chooses its few hundred pairs from an even sample of this size.
TEACHING_PAIRS = 2000


def export_corpus(corpus: str) -> None:
    plan = records.load(paths.settings_file(corpus, "export"), Exporting)
    decode = records.load(paths.settings_file(corpus, "decode"), DecodeSettings)
    with new_folder(paths.MODELS / corpus) as folder:
        for variant in plan.variants:
            trained = paths.TRAINING / corpus / f"{variant}-{plan.seed}" / "model"
            model = TrainedModel.load(trained)
            tracer = _tracer(corpus, trained, model, plan.aligner) if model.config.architecture else None
            config = model.config.model_copy(update={"decode": decode})
            model._replace(config=config, tracer=tracer).save(folder / variant)


def _tracer(corpus: str, trained: Path, model: TrainedModel, aligner: Named) -> Tracer:
    """What gives a pretrained backbone its modes. It is taught on training pairs, and kept in the store."""
    prepared = Prepared.open(paths.PREPARED / corpus)
    pairs = list(islice(prepared.text("train"), 0, None, ceil(prepared.pairs["train"] / TEACHING_PAIRS)))

    def make(out: Path) -> None:
        model.network.to(choose_device(records.compute().device))
        tracer = teach(model, pairs, aligner.name).tracer
        assert tracer is not None
        tracer.save(out / "tracer")

    inputs = {"model": path_hash(trained), "pairs": value_hash(pairs)}
    code = code_hashes([__name__, *model.config.parts()])
    result = Result("tracers", f"{corpus}-{trained.parent.name}", None, {"aligner": aligner}, inputs, code)
    result.keep(make)
    return Tracer.load(result.stored / "tracer")
