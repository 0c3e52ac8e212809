"""Settings for a process that is wholly ours. A program that only imports gpg keeps its own."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The user's own value of any of these stays.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "TRANSFORMERS_VERBOSITY": "error",
    # By default a server that is down is tried again for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}


def quiet_libraries() -> None:
    """No telemetry, and no advice. To be called before these libraries are imported."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def tune_process() -> None:
    """To be called before PyTorch or MLflow is imported."""
    quiet_libraries()
    # PyTorch then asks Linux for huge pages, which spares most of the page faults of large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Each would search every installed package for plugins, of which we use none.
    os.environ.setdefault("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    # The large libraries make a million objects that never die. Searching them for garbage, as they are
    # imported and again at exit, would cost each process a second or two.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


@contextmanager
def quick_exit() -> Iterator[None]:
    """If the block succeeds, the process ends after its other exit handlers, without taking PyTorch apart."""
    succeeded = False

    @atexit.register
    def leave() -> None:
        if succeeded:
            os._exit(0)

    yield
    sys.stdout.flush()
    succeeded = True


def keep_few_kernels() -> None:
    """For a command that streams, before its first model runs.

    oneDNN and PyTorch's wrapper of it keep a compiled kernel for each shape, up to 1,024. A search meets new
    shapes all the time, so memory would grow by half a gigabyte over a long file. Keeping few costs some
    speed (about 7% on a Xeon), so this is no part of `tune_process`.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
