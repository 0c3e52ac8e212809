"""A batch's gradients, by the fastest path that proves right on this device.

A GPU starts at the top of this list, and moves down when a path differs from the plain one, fails, or runs
out of memory. It never moves back, and the log and the run's record say why it moved.

1. `graphs`: the CUDA forms of `gpg.model.ops`, replayed as a graph.
2. `kernels`: the same forms, started one by one. A pretrained backbone starts here.
3. `plain`: the CPU's forms, which are ordinary PyTorch. A CPU and `compute.kernels: plain` start here.
4. The same, with the batch in 2, 4, 8 ... parts.

Where the kernels cannot run, as in float32, fixed shapes mean logits for all padding too. A graph repays that
for a baseline. A model that edits, or has a pretrained backbone, then starts on the plain path.
"""

import gc
import logging
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from gpg.errors import GpgError, TrainingError, first_line
from gpg.model import ops
from gpg.model.ops import cuda, kernels
from gpg.text.batches import StoredCandidates, make_batch
from gpg.text.store import Rows, TokenStore
from gpg.training.check import Differs, KeptCandidates, Trial, random_numbers_kept
from gpg.training.graphs import Buckets, Graphs, Inputs, Shape
from gpg.training.objective import Objective

log = logging.getLogger(__name__)

T = TypeVar("T")
Path = Literal["graphs", "kernels", "plain"]


class Gradients:
    def __init__(self, objective: Objective, pairs: int, plain: bool = False) -> None:
        """`pairs` is the most that a batch usually has."""
        self.objective, self.pairs, self.device = objective, pairs, objective.network.device
        # The CUDA forms compute every candidate's term, so the plain one is compared without skipping.
        self.exact, self.learned = objective._replace(skip_below=0.0), objective.learned()
        if objective.candidates and not isinstance(objective.candidates, StoredCandidates):
            self.exact = self.exact._replace(candidates=KeptCandidates(objective.candidates))
        self.parts = 1
        self._fallbacks: list[str] = []
        self._graphs: Graphs | None = None
        self.path: Path = "plain" if plain else self._fastest_path()
        self.close()

    def _fastest_path(self) -> Path:
        objective, backbone, device = self.objective, self.objective.network.backbone, self.device
        if ops.is_too_old(device):
            self._say("The kernels need an A100 or a later card, so training takes the plain path.")
        if ops.form_on(device) is not cuda:
            return "plain"
        path: Path = "kernels" if backbone.pretrained() else "graphs"
        if device.type in kernels.KERNEL_DEVICES:
            dtype, width = torch.bfloat16 if objective.bf16 else torch.float32, backbone.embedding_size
            needs_kernels = objective.candidates or backbone.pretrained()
            if needs_kernels and not kernels.give_gradients(device, dtype, width):
                path = "plain"
            if need := kernels.unmet_need(dtype, width):
                self._say(
                    f"The gradients' kernels need {need}, so training takes the {path} path without them."
                )
        return path

    def close(self) -> None:
        """Frees the graphs. A later call would check and record its path anew."""
        if self._graphs:
            self._graphs.close()
        self._checked, self._graphs = False, None
        self._buckets: tuple[TokenStore, Buckets] | None = None
        self._replays: dict[Shape, tuple[Inputs, Callable[[], Tensor]]] = {}

    def _say(self, fallback: str) -> None:
        self._fallbacks.append(fallback)
        log.warning("%s", fallback)

    @property
    def fallbacks(self) -> list[str]:
        return [*kernels.faults, *self._fallbacks]

    def __call__(self, store: TokenStore, rows: Rows, tokens: int) -> Tensor:
        """Sets each weight's gradient, for a mean over `tokens`. Returns the negative log-likelihood."""

        def work() -> Tensor:
            self.clear()
            if self.path == "graphs":
                return self._replayed(store, rows, tokens)
            if self.path == "kernels":
                return self._unrecorded(store, rows, tokens)
            batches = (make_batch(store, part, self.device) for part in self._split(rows))
            return torch.stack([self.objective.backward(batch, tokens) for batch in batches]).sum()

        return self._safely(work, len(rows))

    @torch.no_grad()
    def nll(self, store: TokenStore, rows: Rows, skip_below: float) -> Tensor:
        """Over all source positions, for validation."""

        def work() -> Tensor:
            batches = (make_batch(store, part, self.device) for part in self._split(rows))
            with self.objective.precision():
                sums = [self.objective.network(batch, None, skip_below).log_prob().sum() for batch in batches]
            return -torch.stack(sums).sum()

        return self._safely(work, len(rows))

    def clear(self) -> None:
        for weight in self.learned:
            weight.grad = None

    def _split(self, rows: Rows) -> list[Rows]:
        return np.array_split(rows, min(self.parts, len(rows)))

    def _safely(self, work: Callable[[], T], pairs: int) -> T:
        while True:
            try:
                with ops.using(ops.cpu if self.path == "plain" else cuda):
                    return work()
            except torch.OutOfMemoryError:
                fault = "ran out of memory"
            except Exception as error:  # CUDA, cuDNN and Triton each have errors of their own.
                if self.path == "plain" or isinstance(error, GpgError):
                    raise
                fault = str(error) if isinstance(error, Differs) else f"failed ({first_line(error)})"
            # Only now, outside the handler, has the failed work let go of its tensors.
            self._move_down(fault, pairs)

    def _move_down(self, fault: str, pairs: int) -> None:
        said = f"The {self.path} path {fault}, so training goes on"
        if self.path != "plain":
            self.path = "kernels" if self.path == "graphs" else "plain"
            self._say(f"{said} by the {self.path} path.")
        elif self.parts < pairs:
            self.parts *= 2
            self._say(f"{said} with each batch in {self.parts} parts.")
        else:
            raise TrainingError(
                f"{self.device}: out of memory with one pair at a time. "
                "Free the device, or lower compute.jobs or prepare.max_source."
            )
        self.clear()
        self.close()
        gc.collect()
        torch.cuda.empty_cache()

    def _unrecorded(self, store: TokenStore, rows: Rows, tokens: int) -> Tensor:
        if not self._checked:
            for seed, some in enumerate(_two_batches(rows)):
                batch = make_batch(store, some, self.device)
                Trial(self.exact, batch, tokens, partial(self.exact.backward, batch, tokens)).check(seed)
            self._checked = True
        return self.exact.backward(make_batch(store, rows, self.device), tokens)

    def _replayed(self, store: TokenStore, rows: Rows, tokens: int) -> Tensor:
        if self._buckets is None or self._buckets[0] is not store:
            self._buckets = store, Buckets.of(store, self.pairs)
        buckets = self._buckets[1]
        shape = buckets.shape(store, rows)
        # The largest comes first: the others then fit in its memory, and a lack of memory shows at once.
        for needed in (buckets.largest, shape):
            if needed not in self._replays:
                self._replays[needed] = self._record(needed, store, rows[: needed.pairs])
                torch.cuda.empty_cache()  # What the check used, for other trainings on this card.
        inputs, replay = self._replays[shape]
        inputs.upload(store, rows, tokens)
        return replay()

    def _record(self, shape: Shape, store: TokenStore, rows: Rows) -> tuple[Inputs, Callable[[], Tensor]]:
        self._graphs = self._graphs or Graphs(self.exact)
        inputs = Inputs(self.exact, shape)
        inputs.upload(store, rows, tokens=1)
        with random_numbers_kept(self.device):
            replay = self._graphs.record(inputs)
        # Other batches, counts and seeds than were recorded, so that anything stale in a replay shows.
        for seed, some in enumerate(_two_batches(rows)):
            inputs.upload(store, some, tokens=100 * (1 + seed))
            Trial(inputs.objective, inputs.batch, inputs.tokens, replay).check(seed)
        return inputs, replay


def _two_batches(rows: Rows) -> list[Rows]:
    return [rows[len(rows) // 2 :], rows[::-1]]
