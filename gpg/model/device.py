"""Where a model runs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from gpg.errors import ConfigError

T = TypeVar("T")

# Each batch or training in flight takes memory, so many cores do not mean as many at once.
MOST_AT_ONCE = 4


def choose_device(name: str = "auto") -> torch.device:
    """A GPU where there is one, unless `name` is "cpu" or "cuda"."""
    if name not in ("auto", "cpu", "cuda"):
        raise ConfigError(f"device: got {name!r}; it should be auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise ConfigError("device: cuda is asked for, but PyTorch finds no GPU. Set it to auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def each_batch(work: Callable[[T], None], batches: Sequence[T], device: torch.device) -> None:
    """Inference on independent batches. A CPU's cores do more with a batch each than with shares of one."""
    cores = torch.get_num_threads()
    workers = min(cores, len(batches), MOST_AT_ONCE) if device.type == "cpu" else 1
    work = torch.inference_mode()(work)
    if workers <= 1:
        for batch in batches:
            work(batch)
        return
    try:
        with ThreadPoolExecutor(
            workers, initializer=torch.set_num_threads, initargs=(cores // workers,)
        ) as pool:
            list(pool.map(work, batches))
    finally:
        torch.set_num_threads(cores)
