"""Checks that a long run can finish, and estimates its time, before it starts."""

import math
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from dvc.utils.hydra import apply_overrides

from gpg.corpora.raw import OFFICIAL_COUNTS, prefetch
from gpg.decoding.generate import generate
from gpg.errors import ConfigError
from gpg.evaluation.speed.measure import seconds
from gpg.evaluation.speed.workload import Size, make_pairs
from gpg.model.assembly import ModelConfig, build_model
from gpg.model.backbones.pretrained import load_encoder
from gpg.model.device import choose_device
from gpg.pipeline.plan import planned_runs
from gpg.settings.params import FILE, Params
from gpg.settings.resolve import load_params, resolve
from gpg.settings.schema import EDITING, ELMO_ALIGNERS, UNCACHED_ALIGNERS, Profile, Variant
from gpg.text.batches import make_batch
from gpg.training.align.elmo.weights import install_weights
from gpg.training.align.encoders import open_encoder
from gpg.training.loop import planned_steps
from gpg.training.prepare.prepared import SCORED_VALIDATION_PAIRS
from gpg.training.update import Updater, make_accelerator
from tools import run_tool


class Typical(NamedTuple):
    source: int  # Pieces
    target: int
    bytes_per_pair: int  # Raw text, clean text, ids and candidates, in the workspace and in DVC's cache.


TYPICAL = {
    "cnndm": Typical(400, 65, 26_000),
    "gigaword": Typical(40, 11, 2_500),
    "xsum": Typical(330, 28, 15_000),
}
# The model in the store, the workspace, DVC's cache and MLflow, and its summaries.
BYTES_PER_TRAINING = 400e6
DOWNLOAD_BYTES = 3e9
TIMED_DECODING_STEPS = 3


def preflight(params: Params, allow_cpu: bool) -> list[str]:
    """The lines of the estimate. Whatever would stop the run later is raised now."""
    device = choose_device(params.compute.device)
    if device.type == "cpu" and not allow_cpu:
        raise ConfigError(
            "make paper: no GPU, and a CPU would take months. To go on regardless: make paper ALLOW_CPU=1"
        )
    if unknown := set(params.corpora) - set(TYPICAL):
        raise ConfigError(
            f"corpora: no estimate for {', '.join(sorted(unknown))}. Run it with `dvc exp run`."
        )
    trainings = len(_trained(params)) + len(params.k_sweep) + len(params.ablations)
    needed = DOWNLOAD_BYTES + sum(
        sum(_counts(corpus, resolve(params, corpus).values).values()) * TYPICAL[corpus].bytes_per_pair
        + trainings * BYTES_PER_TRAINING
        for corpus in params.corpora
    )
    # A run that is being continued has already taken part of that.
    taken = sum(
        file.stat().st_size for name in ("data", ".dvc/cache", ".store") for file in Path(name).rglob("*")
    )
    free = shutil.disk_usage(".").free
    if free + taken < needed:
        raise ConfigError(
            f"{Path.cwd()}: {free / 1e9:.0f} GB free, and the run needs about {needed / 1e9:.0f}. Free some."
        )

    name = torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"
    lines = [
        f"Disk: about {needed / 1e9:.0f} GB of {free / 1e9:.0f} free.",
        f"Estimated hours on {name}, one training at a time and with no early stop:",
    ]
    total = 0.0
    with TemporaryDirectory() as elmo:
        for corpus in params.corpora:
            _fetch(params, corpus, Path(elmo))
        for corpus in params.corpora:
            hours = {
                step: taken / 3600 for step, taken in _seconds(params, corpus, Path(elmo), device).items()
            }
            lines.append(f"  {corpus}: " + ", ".join(f"{step} {value:,.1f}" for step, value in hours.items()))
            total += sum(hours.values())
    return [*lines, f"  in all: {total:,.1f}"]


def _trained(params: Params) -> list[Variant]:
    return [run.variant for run in planned_runs(params, "", Profile()) if run.role == "main"]


def _counts(corpus: str, profile: Profile) -> dict[str, int]:
    caps = {"train": profile.download.max_train}
    return {
        split: min(count, caps.get(split, profile.download.max_evaluation) or count)
        for split, count in OFFICIAL_COUNTS[corpus].items()
    }


def _fetch(params: Params, corpus: str, elmo: Path) -> None:
    profile = resolve(params, corpus).values
    if corpus in params.files:
        Path(params.files[corpus]).stat()
    else:
        prefetch(corpus)
    if profile.prepare.embeddings:
        load_encoder(profile.prepare.embeddings, "prepare.embeddings")
    if profile.align.encoder in ELMO_ALIGNERS and not any(elmo.iterdir()):
        install_weights(params.align.elmo, elmo)


def _seconds(params: Params, corpus: str, elmo: Path, device: torch.device) -> dict[str, float]:
    """Times a few steps on random pairs of the corpus's usual lengths."""
    profile, typical = resolve(params, corpus).values, TYPICAL[corpus]
    counts, k, vocabulary = _counts(corpus, profile), profile.edit.k, profile.prepare.vocabulary_size
    size = Size(typical.source, typical.target * 4 // 3, k, vocabulary)
    store, candidates = make_pairs(size, profile.train.batch_size)
    candidates, rows = candidates.to(device), np.arange(store.size)
    source = make_batch(
        store, rows[: 1 if device.type == "cpu" else profile.decode.batch_size], device
    ).source
    search = profile.decode.model_copy(
        update=dict.fromkeys(("min_length", "max_length"), TIMED_DECODING_STEPS) | {"whole_words": False}
    )

    def timed(work: partial) -> float:
        work()  # Warms up.
        return seconds(work, device, 1 if device.type == "cpu" else 5)

    def per_step_and_document(variant: Variant) -> tuple[float, float]:
        config = ModelConfig(
            variant=variant,
            vocabulary_size=vocabulary,
            max_source=typical.source,
            model=profile.model,
            edit=profile.edit,
        )
        network = build_model(config).to(device)
        # The first step of a search has one hypothesis, and costs next to nothing.
        decoding = (
            timed(partial(generate, network, source, search)) / (TIMED_DECODING_STEPS - 1) / len(source)
        )
        choose = (lambda *_: candidates) if variant in EDITING else None
        update = Updater(network, profile.train, make_accelerator(params.compute), choose)
        return timed(partial(update, store, rows, 1e-9)), decoding * typical.target

    baseline, editor = per_step_and_document("pointer_gen"), per_step_and_document("gpg")
    costs = [editor if variant in EDITING else baseline for variant in _trained(params)]
    costs += [editor] * len(params.ablations)
    shared = {k} if profile.sweep.budget == 1 and "gpg" in params.variants else set()
    sweep = sum(baseline[0] + (editor[0] - baseline[0]) * other / k for other in set(params.k_sweep) - shared)
    sweep += baseline[0] * (bool(params.k_sweep) and profile.sweep.budget < 1)
    steps = planned_steps(counts["train"], profile.train)
    aligning = 0.0
    if profile.align.encoder not in UNCACHED_ALIGNERS:
        words = typical.source + typical.target
        texts = [
            " ".join(f"w{(row * words + i) % 2000}" for i in range(words))
            for row in range(math.ceil((500 if device.type == "cpu" else 20_000) / words))
        ]
        with torch.inference_mode():
            aligning = timed(partial(open_encoder(profile.align, elmo, device), texts)) / len(texts)
    return {
        "align": aligning * counts["train"],
        "train": steps * sum(step for step, _ in costs),
        "sweep": steps * profile.sweep.budget * sweep,
        "decode": (counts["test"] + min(counts["validation"], SCORED_VALIDATION_PAIRS))
        * sum(cost for _, cost in costs),
    }


def main(changes: list[str], allow_cpu: bool = False) -> None:
    """If the run can finish, sets these params in params.yaml, as `dvc exp run -S` would."""
    print("\n".join(preflight(load_params(changes), allow_cpu)))
    apply_overrides(FILE, changes)


if __name__ == "__main__":
    run_tool(main)
