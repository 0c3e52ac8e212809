"""Our speed beside that of OpenNMT-py with copy attention, on a CPU: `python -m tools.peer`.

Both sides train on the same batches of the same pieces, and decode the same sources to one forced length.
OpenNMT's copy attention needs input feeding, and its output layer is a learned matrix as wide as the hidden
state, where ours is the embedding table. So `pointer_gen` is also timed with input feeding.
"""

import json
import logging
import subprocess
import time
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch

from gpg.decoding.generate import generate
from gpg.decoding.piece_keys import PieceKeys
from gpg.errors import ConfigError, TrainingError
from gpg.evaluation.speed.measure import seconds
from gpg.files import read_json
from gpg.model.assembly import ModelConfig, build_model
from gpg.model.backbones.base import Candidates
from gpg.model.device import each_batch
from gpg.model.folder import TrainedModel
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.settings.heads import needs_candidates
from gpg.settings.schema import ComputeSettings, DecodeSettings, TrainSettings
from gpg.text.batches import by_length, epoch_batches
from gpg.text.store import END, PAD, Ragged, Rows, fixed_subset
from gpg.training.align.cache import Alignment
from gpg.training.prepare.prepared import Prepared
from gpg.training.update import Updater, make_accelerator
from tools import run_tool

log = logging.getLogger("gpg.peer")

ENVIRONMENT = Path(".venv-opennmt")
WORKER = Path(__file__).with_name("opennmt_worker.py")
WARM_UP = 5
# Decoding takes the median of these passes, which leaves out a cold first one.
REPEATS = 3
CPU = torch.device("cpu")

Speeds = dict[str, float]


class Work(NamedTuple):
    """What every model is given to do."""

    prepared: Prepared
    train: TrainSettings
    decode: DecodeSettings
    batches: list[Rows]  # Of training pairs, those of the warm-up first.
    documents: Rows  # Of the validation set.


def plan_work(
    prepared: Prepared, train: TrainSettings, decode: DecodeSettings, steps: int, documents: int
) -> Work:
    pairs, validation = prepared.tokens("train"), prepared.tokens("validation")
    size = min(train.batch_size, pairs.size)
    full = (rows for epoch in count() for rows in epoch_batches(pairs, size, 0, epoch) if len(rows) == size)
    # With one length for all, a model gains nothing by ending early.
    length = round(validation.targets.lengths().mean())
    return Work(
        prepared,
        train.model_copy(update={"batch_size": size, "coverage_loss": 0.0}),
        decode.model_copy(update={"min_length": length, "max_length": length}),
        list(islice(full, WARM_UP + steps)),
        fixed_subset(validation.size, documents),
    )


def time_ours(model: TrainedModel, work: Work, candidates: Candidates | None = None) -> Speeds:
    """Decodes first, because training then changes the weights."""
    network, edit = model.network, model.config.edit
    pairs, sources = work.prepared.tokens("train"), work.prepared.tokens("validation").sources
    kept = PieceKeys(network)  # As a loaded model has.

    def search(rows: np.ndarray) -> None:
        generate(
            network, torch.from_numpy(sources.padded(rows, PAD)), work.decode, model.tokenizer, kept=kept
        )

    def decode() -> None:
        each_batch(search, by_length(sources.lengths(), work.documents, work.decode.batch_size), CPU)

    network.eval()
    decoding = len(work.documents) / seconds(decode, CPU, REPEATS)

    accelerator = make_accelerator(ComputeSettings(device="cpu"))
    update = Updater(network.train(), work.train, accelerator, candidates, edit.skip_below if edit else 0)
    warm_up, timed = work.batches[:WARM_UP], work.batches[WARM_UP:]
    for rows in warm_up:
        update(pairs, rows, work.train.learning_rate)
    start = time.perf_counter()
    for rows in timed:
        update(pairs, rows, work.train.learning_rate)
    training = sum(map(len, timed)) / (time.perf_counter() - start)
    return {"pairs_per_second": training, "documents_per_second": decoding}


def time_opennmt(python: Path, config: ModelConfig, work: Work) -> Speeds:
    pairs, rows = work.prepared.tokens("train"), np.concatenate(work.batches)
    job = {
        "vocabulary_size": config.vocabulary_size,
        "model": config.model.model_dump(),
        "train": work.train.model_dump(),
        "decode": work.decode.model_dump(),
        "warm_up": WARM_UP,
        "steps": len(work.batches) - WARM_UP,
        "repeats": REPEATS,
        "threads": torch.get_num_threads(),
    }
    files = {
        "job.json": [json.dumps(job)],
        "vocabulary.txt": map(str, range(END + 1, config.vocabulary_size)),
        "sources.txt": _as_words(pairs.sources, rows),
        "summaries.txt": _as_words(pairs.targets, rows),
        "documents.txt": _as_words(work.prepared.tokens("validation").sources, work.documents),
    }
    with TemporaryDirectory() as folder:
        for name, lines in files.items():
            Path(folder, name).write_text("".join(f"{line}\n" for line in lines))
        done = subprocess.run([python, "-I", WORKER, folder], capture_output=True, text=True)
        if done.returncode:
            fault = (done.stderr.strip() or f"exit status {done.returncode}").splitlines()[-1]
            raise TrainingError(
                f"{python}: OpenNMT-py failed ({fault}). Delete that environment and run `make peer`."
            )
        return read_json(Path(folder, "speeds.json"))


def _as_words(texts: Ragged, rows: Rows) -> Iterable[str]:
    """Without the end token: OpenNMT adds its own."""
    return (" ".join(map(str, texts.values[texts.starts[row] : texts.starts[row + 1] - 1])) for row in rows)


def _with_input_feeding(model: TrainedModel) -> TrainedModel:
    """The weights fit, though not trained for it. A copying model's speed does not depend on them."""
    settings = model.config.model.model_copy(update={"input_feeding": True})
    config = model.config.model_copy(update={"model": settings})
    network = build_model(config)
    network.load_state_dict(model.network.state_dict())
    return model._replace(config=config, network=network)


def compare(
    prepared: Prepared,
    alignment: Path,
    models: Path,
    train: TrainSettings,
    steps: int,
    documents: int,
    environment: Path = ENVIRONMENT,
) -> dict[str, Any]:
    python = environment / "bin" / "python"
    if not python.exists():
        raise ConfigError(f"{environment}: no environment of OpenNMT-py there. Run `make peer`.")
    copying, editing = TrainedModel.load(models / "pointer_gen"), TrainedModel.load(models / "gpg")
    config, edit = editing.config, editing.config.edit
    top_k = edit is not None and needs_candidates(edit.relation)
    candidates = Alignment.open(alignment).candidates(prepared, edit.k) if edit and top_k else None
    work = plan_work(prepared, train, config.decode, steps, documents)

    log.info("Timing OpenNMT-py.")
    peer = time_opennmt(python, config, work)
    log.info("Timing our models.")
    ours = {
        "pointer_gen": time_ours(copying, work),
        "pointer_gen_input_feeding": time_ours(_with_input_feeding(copying), work),
        "gpg": time_ours(editing, work, candidates),
    }
    return {
        "settings": {
            "threads": torch.get_num_threads(),
            "vocabulary_size": config.vocabulary_size,
            "model": config.model.model_dump(),
            "steps": steps,
            "batch_size": work.train.batch_size,
            "documents": len(work.documents),
            "decode": work.decode.model_dump(),
        },
        "speed": {name: _rounded(speeds) for name, speeds in ({"opennmt": peer} | ours).items()},
        "ratio": {name: _rounded(_ratios(speeds, peer)) for name, speeds in ours.items()},
    }


def _ratios(ours: Speeds, peer: Speeds) -> dict[str, float]:
    return {
        "train": ours["pairs_per_second"] / peer["pairs_per_second"],
        "decode": ours["documents_per_second"] / peer["documents_per_second"],
        # OpenNMT blocks n-grams in slow Python, so this ratio spares it that work, and not us.
        "decode_peer_unblocked": ours["documents_per_second"] / peer["documents_per_second_unblocked"],
    }


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: round(figure, 2) for name, figure in figures.items()}


def main(corpus: str = "news", steps: int = 40, documents: int = 128) -> None:
    """Prints the speeds of OpenNMT-py and of a finished run's models, and their ratios, as JSON."""
    prepared, train = Prepared.open(paths.PREPARED / corpus), Plan(corpus).profile.train
    result = compare(prepared, paths.ALIGNMENT / corpus, paths.MODELS / corpus, train, steps, documents)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    run_tool(main)
