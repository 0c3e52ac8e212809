"""Finds a result by its settings and inputs, where other code made it or it has another name.

Every result carries its recipe, so a release needs only its line in fingerprints.jsonl. The exceptions are
all of 7b433ac's results, and the next two releases' checkpoints: releases.json has what went into their keys.
"""

import shutil
from collections.abc import Collection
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
from gpg.pipeline.results.code import Code
from gpg.pipeline.results.fingerprints import declared, gives_the_same
from gpg.pipeline.results.store import MANIFEST, Result, read_recipe
from gpg.pipeline.runs import RECORD, WEIGHTS, Run
from gpg.settings.params import FILE
from gpg.settings.schema import Profile
from gpg.training.prepare.prepared import Prepared

RELEASES = read_json(Path(__file__).with_name("releases.json"))


def as_made_earlier(today: Result, outputs: Path, released: Collection[Code] = ()) -> Result:
    """The result under the key that it was finished or begun with, in the store or below `outputs`.

    `released` is the code of releases whose unfinished work has no recipe beside it.
    """
    if today.find():
        return today
    manifests = [*sorted(outputs.rglob(MANIFEST)), *sorted(today.stored.parent.glob(f"*/{MANIFEST}"))]
    for manifest in manifests:
        found = _answering(today, read_recipe(manifest), manifest.parent)
        if found and found.find():
            return found
    begun = [*map(read_recipe, sorted(paths.checkpoints().glob("*.json")))]
    for recipe in [today.recipe, *begun, *(today.recipe | {"code": code} for code in released)]:
        found = _answering(today, recipe, None)
        if found and (found.checkpoint.exists() or found.shards.exists()):
            return found
    return today


def _answering(today: Result, recipe: dict[str, Any], folder: Path | None) -> Result | None:
    if (
        recipe.get("inputs") == today.inputs
        and _agree(recipe["settings"], today.recipe["settings"], Profile().model_dump(mode="json"))
        and gives_the_same(recipe["code"], today.code)
    ):
        return replace(today, settings=recipe["settings"], code=recipe["code"], elsewhere=folder)
    return None


def _agree(then: Any, now: Any, default: Any) -> bool:
    """A setting that the earlier code lacked counts as its default."""
    if not all(isinstance(values, dict) for values in (then, now, default)):
        return bool(then == now)
    return then.keys() <= now.keys() and all(
        _agree(then.get(key, default.get(key)), value, default.get(key)) for key, value in now.items()
    )


def released_code(pieces: Collection[str]) -> list[Code]:
    """For these pieces of work, the code of 211699e and of 642ccff. Neither had a user's own head."""
    hashes = {change.since: change.before for change in reversed(declared())}
    return [
        {module: hashes[name][module] for piece in pieces for module in modules[piece].split()}
        for name, modules in RELEASES.items()
        if name in hashes and all(piece in modules for piece in pieces)
    ]


def pieces_of(run: Run, backbone: str) -> list[str]:
    head = [run.edit.relation] if run.edit else ["copy"] * (run.like == "pointer_gen")
    return ["training with candidates" if run.k else "training", backbone, *head]


def _is_as_released(result: Result, pieces: Collection[str]) -> bool:
    """7b433ac trained and aligned as the later two did."""
    return any(gives_the_same(code, result.code) for code in released_code(pieces))


def take_over_alignment(plan: Plan, result: Result) -> None:
    if not result.find() and _is_as_released(result, ["alignment"]) and _is_aligned_by_7b433ac(plan):
        folder = paths.ALIGNMENT / plan.corpus
        result.keep(partial(shutil.copytree, folder, dirs_exist_ok=True, ignore=lambda *_: [MANIFEST]))


def run_of_7b433ac(plan: Plan, run: Run, result: Result, pieces: Collection[str]) -> Path | None:
    """Its folder, or else its checkpoint, where nothing later is found."""
    if result.find() or not _is_as_released(result, pieces):
        return None
    key, runs = _key_of_7b433ac(plan, run), checkout() / paths.TRAINING
    name = f"{run.label}-{key}"
    ablation = runs / f"{run.corpus}.ablations" / str(run.ablation)
    for folder in (runs / run.corpus / run.name, ablation, result.stored.with_name(name)):
        if _is_run_of_7b433ac(folder, key):
            return folder
    checkpoint = result.checkpoint.with_stem(name)
    return checkpoint if checkpoint.exists() and not result.checkpoint.exists() else None


def take_over_training(run: Run, result: Result, first: Path | None) -> None:
    """`first` is what 7b433ac left. The record keeps its old key, and so its run in MLflow."""
    if first and first.is_file():
        first.rename(result.checkpoint)
    elif first:
        # That release did not record a precision, so it is taken to be what params.yaml says.
        facts = {"precision": result.settings["precision"], "asked_precision": run.precision}
        result.keep(partial(_copy_run, first, facts))
    place = paths.TRAINING / run.corpus / run.name  # Where the first two releases kept a run.
    if checkout() / place == first or place == result.elsewhere:
        result.keep(partial(_copy_run, place, {}))
        shutil.rmtree(checkout() / place)  # It is no stage's output any more.


def _copy_run(old: Path, facts: dict[str, Any], out: Path) -> None:
    (out / WEIGHTS).parent.mkdir()
    shutil.copyfile(old / WEIGHTS, out / WEIGHTS)
    write_json(out / RECORD, facts | read_json(old / RECORD))


def _key_of_7b433ac(plan: Plan, run: Run) -> str:
    known = RELEASES["7b433ac"]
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
