"""ELMo by the real AllenNLP, which needs a Python of its own and so runs in a second process."""

import json
import logging
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO, cast

import torch
from torch import Tensor

from gpg.errors import ConfigError, DataError
from gpg.training.align.elmo.options import read_options
from gpg.training.align.elmo.weights import OPTIONS, WEIGHTS, check_weights

log = logging.getLogger(__name__)

WORKER = Path(__file__).with_name("worker.py")
# AllenNLP convolves a whole padded batch at once, at 180 kB a word in the official models.
WORDS_AT_ONCE = 4096


def allennlp_python() -> Path:
    root = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    wanted = os.environ.get("GPG_ALLENNLP_PYTHON") or root / ".venv-allennlp/bin/python"
    if not (python := shutil.which(wanted)):
        raise ConfigError(
            f"{wanted}: AllenNLP's Python is not there. Run `make allennlp`, or set GPG_ALLENNLP_PYTHON."
        )
    return Path(python)


class AllenNlpElmo:
    """The worker lives until `close`, or until this object or its process is gone."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.python, self.device = allennlp_python(), device
        folder = folder.resolve()  # AllenNLP would download a relative path that looks like an address.
        options = read_options(folder / OPTIONS)
        check_weights(folder / WEIGHTS, options)
        self._asking = Lock()  # The worker answers one request at a time.
        self._dim = 2 * options.lstm.projection_dim
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the worker)
        self._worker = subprocess.Popen(
            # -I keeps this environment's packages, and the worker's neighbours, off its path.
            [self.python, "-I", WORKER, folder / OPTIONS, folder / WEIGHTS, str(device)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            env={**os.environ, "OMP_NUM_THREADS": str(torch.get_num_threads())},
        )
        self._requests = cast(IO[bytes], self._worker.stdin)
        self._replies = cast(IO[bytes], self._worker.stdout)
        self._finalizer = weakref.finalize(
            self, _stop, self._worker, self._requests, self._replies, self._messages
        )
        used = self._replies.readline().decode(errors="replace").strip()
        if not used:
            raise ConfigError(
                f"{self.python}: AllenNLP did not start ({self._last_words()}). "
                "Delete that environment and run `make allennlp`."
            )
        if used != str(device):
            log.warning("AllenNLP's torch cannot use %s, so it runs on the CPU. `elmo` is faster.", device)

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each sentence of words, ELMo's three layers: (3, words, dim)."""
        layers = [torch.zeros(3, 0, self._dim, device=self.device) for _ in sentences]
        for batch in _batches(sentences):
            with self._asking:
                replies = self._ask([list(sentences[index]) for index in batch])
            for index, reply in zip(batch, replies, strict=True):
                layers[index] = reply
        return layers

    def close(self) -> None:
        self._finalizer()

    def _ask(self, sentences: list[list[str]]) -> list[Tensor]:
        try:
            with suppress(BrokenPipeError):  # The missing reply reports it.
                self._requests.write(json.dumps(sentences).encode() + b"\n")
                self._requests.flush()
            return [self._receive(len(sentence)) for sentence in sentences]
        except BaseException:
            self.close()  # Or the rest of this reply would be taken for the next.
            raise

    def _receive(self, words: int) -> Tensor:
        size = 3 * words * self._dim * torch.float32.itemsize
        reply = bytearray(self._replies.read(size))
        if len(reply) < size:
            raise DataError(
                f"{self.python}: AllenNLP stopped ({self._last_words()}). "
                "Check the free memory and run again, or set align.encoder to elmo."
            )
        return torch.frombuffer(reply, dtype=torch.float32).view(3, words, self._dim).to(self.device)

    def _last_words(self) -> str:
        status = self._worker.wait()
        self._messages.seek(0)
        lines = self._messages.read().decode(errors="replace").strip().splitlines()
        self.close()
        if status < 0:
            return f"killed by signal {-status}"
        return lines[-1].strip() if lines else f"exit status {status}"


def _batches(sentences: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """The indices of the sentences that have words, longest first."""
    order = sorted((i for i, words in enumerate(sentences) if words), key=lambda i: -len(sentences[i]))
    while order:
        count = max(WORDS_AT_ONCE // len(sentences[order[0]]), 1)
        yield order[:count]
        order = order[count:]


def _stop(worker: subprocess.Popen[bytes], *files: IO[bytes]) -> None:
    worker.kill()
    worker.wait()
    for file in files:
        with suppress(BrokenPipeError):
            file.close()
