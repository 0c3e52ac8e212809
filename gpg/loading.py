"""Finds a trained model by folder or by registry name."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gpg.api.model import Model
from gpg.errors import DataError
from gpg.files import checkout
from gpg.model.device import choose_device

if TYPE_CHECKING:
    from gpg.api.summarizer import Summarizer


def model_folder(model: str | os.PathLike[str], scratch: Path) -> Path:
    """A model on this machine is read where it lies. A server's is downloaded into `scratch`."""
    name, root = os.fspath(model), checkout()
    if Path(name).exists():
        return Path(name)
    if not ((root / "mlflow.db").exists() or os.environ.get("MLFLOW_TRACKING_URI")):
        raise DataError(
            f"{name}: no such folder, and no MLflow store here to look the name up in. "
            "Give a model folder, such as models/news/gpg."
        )
    # Imported late, so that a folder needs no MLflow.
    from gpg.tracking.registry import registered_folder
    from gpg.tracking.runs import tracking

    with tracking(root) as tracker:
        return registered_folder(tracker, name, scratch)


def load(model: str | os.PathLike[str], device: str = "auto") -> "Summarizer":
    """Loads a model folder, or NAME, NAME@ALIAS or NAME/VERSION from the MLflow registry.

    `device` is "cpu", "cuda", or "auto" for a GPU where there is one.
    """
    from gpg.api.summarizer import Summarizer  # With checking and pages, which most commands can do without.

    return Summarizer(open_model(model, device))


def open_model(name: str | os.PathLike[str], device: str) -> Model:
    with TemporaryDirectory() as scratch:
        folder = model_folder(name, Path(scratch))
        model = Model.load(folder, choose_device(device))
        if folder.is_relative_to(scratch):
            model.searcher.read_files()
        return model
