"""Takes over the models, checkpoints and alignment caches of earlier releases, so that none is made again.

A key holds the hashes of the code, so new code alone would retrain everything. But today's code, as we ship
it, trains and aligns as those releases did, but for rounding. fingerprints.json has its hashes under "today",
and those of each release. With them we work out the key that a release gave to the same settings and data.
Code that a user has edited, now or then, has other hashes, and nothing is taken over for it.
"""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gpg.errors import DataError
from gpg.files import checkout, path_hash, read_json, value_hash, write_json
from gpg.model.folder import TrainedModel
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.store import MANIFEST, Result
from gpg.pipeline.runs import RECORD, WEIGHTS, Run
from gpg.settings.params import FILE
from gpg.training.prepare.prepared import Prepared

FINGERPRINTS_FILE = Path(__file__).with_name("fingerprints.json")
FINGERPRINTS = read_json(FINGERPRINTS_FILE)


def take_over_alignment(plan: Plan, result: Result) -> None:
    if not _is_wanted(result):
        return
    folder = replace(result, code=_code_of_211699e(["alignment"])).find()
    if folder is None and _is_aligned_by_7b433ac(plan):
        folder = paths.ALIGNMENT / plan.corpus
    if folder:
        result.keep(partial(shutil.copytree, folder, dirs_exist_ok=True, ignore=lambda *_: [MANIFEST]))


def take_over_training(plan: Plan, run: Run, result: Result, parts: Iterable[str]) -> None:
    """`parts` are the model's backbone and head. The record keeps its old key, and so its run in MLflow."""
    if not _is_wanted(result):
        return
    place = checkout() / paths.TRAINING / run.corpus / run.name  # Where both releases kept a run.
    code = _code_of_211699e(["training with candidates" if run.k else "training", *parts])
    earlier, first_key = replace(result, code=code, place=place), _key_of_7b433ac(plan, run)
    first_name = f"{run.label}-{first_key}"
    ablation = checkout() / paths.TRAINING / f"{run.corpus}.ablations" / str(run.ablation)
    first = [place, ablation, earlier.stored.with_name(first_name)]
    if folder := earlier.find() or next((one for one in first if _is_run_of_7b433ac(one, first_key)), None):
        # Release 7b433ac did not record a precision, so it is taken to be what params.yaml says.
        facts = {"precision": result.settings["precision"], "asked_precision": run.precision}
        result.keep(partial(_copy_run, folder, facts))
        if folder == place:
            shutil.rmtree(place)  # It is no stage's output any more.
    for checkpoint in (earlier.checkpoint, earlier.checkpoint.with_stem(first_name)):
        if checkpoint.exists() and not result.checkpoint.exists():
            checkpoint.rename(result.checkpoint)


def _is_wanted(result: Result) -> bool:
    return result.code.items() <= FINGERPRINTS["today"].items() and not result.find()


def _code_of_211699e(pieces: Iterable[str]) -> dict[str, str]:
    """The hashes of all the modules behind these pieces of work."""
    known = FINGERPRINTS["211699e"]
    modules = " ".join(known["modules"].get(piece, "") for piece in pieces).split()
    return {module: known["hashes"][module] for module in modules}


def _copy_run(old: Path, facts: dict[str, Any], out: Path) -> None:
    (out / WEIGHTS).parent.mkdir()
    shutil.copyfile(old / WEIGHTS, out / WEIGHTS)
    write_json(out / RECORD, facts | read_json(old / RECORD))


def _key_of_7b433ac(plan: Plan, run: Run) -> str:
    known = FINGERPRINTS["7b433ac"]
    identity = run.model_dump(include={"corpus", "variant", "seed", "edit", "fine_tunes", "budget"})
    # That release hashed the settings that have no effect too.
    identity |= plan.resolved.values.model_dump(include={"model", "train"})
    identity["ablation"] = ablation = run.side_study if run.role == "ablation" else None
    identity["code"] = known["training"] + (known["candidates"] if run.k else [])
    identity["data"] = Prepared.open(paths.PREPARED / run.corpus).hash
    if run.fine_tunes:
        identity["start"] = path_hash(paths.START)
    if run.k:
        identity["candidates"] = ablation or path_hash(paths.ALIGNMENT / run.corpus / "alignment.json")
    elif run.edit:
        del identity["edit"]["k"]
    return value_hash(identity)[:16]


def _is_run_of_7b433ac(folder: Path, key: str) -> bool:
    """That release kept no hash of the weights, so loading them has to show that they are whole."""
    try:
        return read_json(folder / RECORD)["key"] == key and bool(TrainedModel.load(folder / "model"))
    except (FileNotFoundError, DataError):
        return False


def _is_aligned_by_7b433ac(plan: Plan) -> bool:
    """A cache of that release does not hold all of its settings. DVC's lock file does."""
    params, lock, cache = plan.params, Path("dvc.lock"), paths.ALIGNMENT / plan.corpus / "alignment.json"
    if not (lock.exists() and cache.exists()):
        return False
    asked = {
        "align.encoder": params.align.encoder,
        "align.max_k": params.align.max_k,
        f"profiles.{params.profile}.align": params.profiles[params.profile].get("align"),
    }
    stage = YAML(typ="safe").load(lock)["stages"].get(f"align@{plan.corpus}", {})
    if stage.get("params", {}).get(FILE) != asked:
        return False
    return read_json(cache)["prepared_hash"] == Prepared.open(paths.PREPARED / plan.corpus).hash
