"""Settings for a process that is wholly ours. A program that only imports gpg keeps its own."""

import atexit
import gc
import os


def tune_process() -> None:
    """To be called before PyTorch or MLflow is imported."""
    # PyTorch then asks Linux for huge pages, which spares most of the page faults of large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # The large libraries make a million objects that never die. Searching them for garbage, as they are
    # imported and again at exit, would cost each process a second or two.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
