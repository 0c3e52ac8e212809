"""Time, peak memory and arithmetic of a piece of work."""

import gc
import math
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from statistics import median
from threading import Event, Thread
from typing import Any, TypeVar

import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from gpg.model import ops
from gpg.model.products import inner_products

Work = Callable[[], object]
Key = TypeVar("Key")

MOST_IN_A_ROW = 25
BASELINE_PATH = "equations"  # Beside the paths of gpg/training/gradients.py.


def search_path(device: torch.device) -> str:
    return "kernels" if ops.fixed_shapes(device) else "plain"


def machine(device: torch.device) -> dict[str, Any]:
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else f"CPU ({platform.machine()})",
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
    }


def seconds(work: Work, device: torch.device, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return median(times)


def seconds_each(work: Work, device: torch.device) -> float:
    """After one run to warm up. A GPU gets many in a row, with no wait between them, as in training."""
    work()
    once = seconds(work, device, 1)
    repeats = min(MOST_IN_A_ROW, int(1 / once))
    if device.type == "cpu" or repeats < 2:
        return once
    return seconds(lambda: [work() for _ in range(repeats)], device, 3) / repeats


def in_turns(works: Mapping[Key, Work], device: torch.device, rounds: int) -> dict[Key, float]:
    """The median seconds of each. They take turns, so that a slow minute of the machine falls on all."""
    times: dict[Key, list[float]] = {name: [] for name in works}
    for name in [*works] * rounds:
        times[name].append(seconds(works[name], device, 1))
    return {name: median(taken) for name, taken in times.items()}


@contextmanager
def peak_memory(device: torch.device) -> Iterator[Callable[[], int]]:
    """Yields a reader of the peak in bytes: PyTorch's share of a GPU, or this whole process on a CPU."""
    if device.type == "cuda":
        # Reserved memory, since a graph's working memory counts as allocated only while it is recorded.
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        yield torch.cuda.max_memory_reserved
        return
    process, done = psutil.Process(), Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.02):
            samples.append(process.memory_info().rss)

    Thread(target=sample, daemon=True).start()
    try:
        yield lambda: max(samples)
    finally:
        done.set()


def matmul_flops(work: Work) -> int:
    def in_place(total: Any, left: Any, right: Any, **_: Any) -> int:
        return 2 * math.prod(left) * right[1]

    counter = FlopCounterMode(display=False, custom_mapping={torch.ops.aten.addmm_: in_place})
    # The counter cannot see inside fused LSTM kernels.
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.backends.cudnn.flags(enabled=False),
        counter,
    ):
        work()
    return counter.get_total_flops()


def matmul_peak(device: torch.device, dtype: torch.dtype = torch.float32) -> float:
    """Operations per second, at the best of several large products in either library."""
    size = 2048 if device.type == "cpu" else 8192
    matrix, product = torch.randn(2, size, size, device=device, dtype=dtype)
    works = [partial(torch.mm, matrix, matrix, out=product), partial(inner_products, matrix, matrix)]
    return 2 * size**3 / min(seconds(work, device, 1) for work in 4 * works)
