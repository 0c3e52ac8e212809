"""Spreads a checkout's trainings over its GPUs, also those of experiments that are queued in parallel.

A training that waits for its host leaves a card idle, so a card with room has seats for several.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from gpg.model.device import MOST_AT_ONCE

# What an LSTM's training is allowed, its CUDA context included. An estimate for the paper's sizes.
SEAT_BYTES = 8 * 2**30
_PRINT_FREE = "from torch import cuda; print(*(cuda.mem_get_info(n)[0] for n in range(cuda.device_count())))"


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",") if named else [str(number) for number in range(torch.cuda.device_count())]


def free_bytes() -> list[int]:
    """Of each visible GPU, or nothing if CUDA does not say.

    Another process asks, since asking holds memory on each card until the process ends.
    """
    asked = subprocess.run([sys.executable, "-c", _PRINT_FREE], capture_output=True, text=True)
    return [] if asked.returncode else [int(free) for free in asked.stdout.split()]


def seats_by_memory(gpus: Sequence[str]) -> dict[str, int]:
    """How many trainings each GPU has room for, the roomiest first. Each has a seat for one."""
    seats = dict.fromkeys(gpus, 1)
    for gpu, free in zip(gpus, free_bytes(), strict=False):
        seats[gpu] = min(max(1, free // SEAT_BYTES), MOST_AT_ONCE)
    return dict(sorted(seats.items(), key=lambda entry: -entry[1]))


@contextmanager
def least_used(seats: Mapping[str, int], locks: Path) -> Iterator[str]:
    """Holds a seat on a GPU. All first seats go before any second, and a process that dies frees its own.

    When all are taken, each GPU gets more in turn.
    """
    locks.mkdir(parents=True, exist_ok=True)
    with_room = ((seat, gpu) for seat in range(max(seats.values())) for gpu in seats if seat < seats[gpu])
    for seat, gpu in chain(with_room, ((seat, gpu) for seat in count() for gpu in seats)):
        lock = FileLock(locks / f"{gpu.replace('/', '-')}.{seat}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        try:
            yield gpu
        finally:
            lock.release()
        return
