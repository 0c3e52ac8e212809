"""Gives the results of release 7b433ac the keys that today's code looks for.

That release named a training by a hash of its settings, data and code. The hash is worked out again here,
for each run that params.yaml asks for, and so only a model that answers params.yaml is taken over. Today's
code trains as that release did, but for rounding, which is why this is right; whoever has changed the
training code since should not upgrade, and let `dvc repro` train.
"""

import logging
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gpg.errors import DataError
from gpg.files import new_file, path_hash, read_json, value_hash, write_json
from gpg.model.folder import TrainedModel
from gpg.pipeline import paths
from gpg.pipeline.intake import take_in
from gpg.pipeline.plan import planned_runs, resolve_corpus, write_plan
from gpg.pipeline.runs import RECORD, WEIGHTS, Run
from gpg.pipeline.training.align import alignment_result
from gpg.pipeline.training.keys import checkpoint_of
from gpg.pipeline.training.train import Training, planned_trainings
from gpg.settings.params import FILE, Params
from gpg.settings.resolve import load_params
from gpg.training.align.cache import Alignment
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)

# The hashes of that release's training code, and of its code for candidates.
TRAINING_CODE = [
    "a1c550cd84f85398f2787d10fb9c1c59433da76d0fb315914eca47086324aa2c",
    "0d5bc0452197304b14b2972f606c38f07b202351b9f8323bae5c84202377930d",
    "ed1b324080dbe17ea80d7d588c38985cd5559ebd997d45aaaf458e74e237cedf",
    "b6e3b656a2b2df8af097fdefd38ff26b0d8b1460b45c663323828f3de1c0c4c8",
    "2f6e65df32e1027cec9e54578ccbcb0cf93d72e6f08933055acc79ea415c5c82",
]
CANDIDATE_CODE = [
    "d407ff5cfdce18cdf0c6e32cf86efb1c84bc6c6901c9b51acf122400767dcc25",
    "f0a9d1275d94fdd2c2e98d9d2e024bbce6818ce82bf9cec5ac32c2125308726c",
]


def upgrade_checkout() -> None:
    """Only adds to the store, so it can be repeated."""
    params = load_params()
    for corpus in params.corpora:
        if not (paths.ALIGNMENT / corpus).is_dir():
            raise DataError(
                f"{paths.ALIGNMENT / corpus}: missing, so there is no run of {corpus} to keep. "
                "Run `dvc pull` with the old code first, or `dvc repro` to train."
            )
    take_in(params)
    for corpus in params.corpora:
        resolved = resolve_corpus(params, corpus)
        write_plan(params, corpus, resolved)
        if _is_aligned_as_asked(params, corpus):
            alignment_result(corpus).keep(
                partial(shutil.copytree, paths.ALIGNMENT / corpus, dirs_exist_ok=True)
            )
        # That release hashed the settings that have no effect too.
        as_written = planned_runs(params, corpus, resolved.values)
        for training, run in zip(planned_trainings(corpus, params.compute), as_written, strict=True):
            log.info("%s/%s: %s.", corpus, run.name, _take_over(training, _old_key(run)))
    log.info("Now run `dvc repro`.")


def _take_over(training: Training, old_key: str) -> str:
    run, precision, result = training
    if result.is_made():
        return "kept"
    old_name = f"{run.label}-{old_key}"
    ablation = paths.TRAINING / f"{run.corpus}.ablations" / str(run.ablation)
    for old in (run.folder, ablation, paths.store() / "runs" / old_name):
        if (old / RECORD).exists() and read_json(old / RECORD)["key"] == old_key and _is_whole(old / "model"):
            facts = {"precision": precision, "asked_precision": run.precision}
            result.keep(partial(_copy_run, old, facts))
            return "kept"
    checkpoint = paths.store() / "checkpoints" / f"{old_name}.safetensors"
    if not checkpoint.exists():
        return "no model of these settings and data is here, so it will be trained"
    with new_file(checkpoint_of(result)) as temporary:
        shutil.copyfile(checkpoint, temporary)
    return "will go on from its checkpoint"


def _is_whole(model: Path) -> bool:
    try:
        TrainedModel.load(model)
    except DataError as error:
        log.warning("%s", error)
        return False
    return True


def _copy_run(old: Path, facts: dict[str, Any], out: Path) -> None:
    """The record keeps its old key, so the model stays the same run in MLflow."""
    (out / WEIGHTS).parent.mkdir()
    shutil.copyfile(old / WEIGHTS, out / WEIGHTS)
    write_json(out / RECORD, read_json(old / RECORD) | facts)


def _old_key(run: Run) -> str:
    identity = run.model_dump(
        include={"corpus", "variant", "seed", "model", "edit", "train", "fine_tunes", "budget"}
    )
    identity["ablation"] = ablation = run.side_study if run.role == "ablation" else None
    identity["code"] = TRAINING_CODE + (CANDIDATE_CODE if run.k else [])
    identity["data"] = Prepared.open(paths.PREPARED / run.corpus).hash
    if run.fine_tunes:
        identity["start"] = path_hash(paths.START)
    if run.k:
        identity["candidates"] = ablation or path_hash(paths.ALIGNMENT / run.corpus / "alignment.json")
    elif run.edit:
        del identity["edit"]["k"]
    return value_hash(identity)[:16]


def _is_aligned_as_asked(params: Params, corpus: str) -> bool:
    """A cache of that release does not hold all of its settings. DVC's lock file does."""
    lock = Path("dvc.lock")
    stages = YAML(typ="safe").load(lock)["stages"] if lock.exists() else {}
    asked = {
        "align.encoder": params.align.encoder,
        "align.max_k": params.align.max_k,
        f"profiles.{params.profile}.align": params.profiles[params.profile].get("align"),
    }
    same_data = (
        Alignment.open(paths.ALIGNMENT / corpus).prepared_hash == Prepared.open(paths.PREPARED / corpus).hash
    )
    return same_data and stages.get(f"align@{corpus}", {}).get("params", {}).get(FILE) == asked
