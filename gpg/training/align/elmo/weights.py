"""Finds, checks and reads ELMo's weights. An ELMo folder holds options.json and weights.hdf5."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from gpg.corpora.download import fetch
from gpg.errors import ConfigError, DataError, first_line
from gpg.files import new_file
from gpg.training.align.elmo.options import Options, read_options

OPTIONS, WEIGHTS = "options.json", "weights.hdf5"
HOST = "https://s3-us-west-2.amazonaws.com/allennlp/models/elmo"
OFFICIAL = {"original": "2x4096_512_2048cnn_2xhighway", "small": "2x1024_128_2048cnn_1xhighway"}


def install_weights(source: str, folder: Path) -> None:
    """Makes `folder` an ELMo folder, from an official model's name, a local folder or a weights file."""
    options, weights = _download(OFFICIAL[source]) if source in OFFICIAL else _find(source)
    for file, name in ((options, OPTIONS), (weights, WEIGHTS)):
        with new_file(folder / name) as temporary:
            shutil.copyfile(file, temporary)


def read_weights(path: Path, options: Options, origin: str | None = None) -> Iterator[tuple[str, np.ndarray]]:
    """Each array that the options promise, checked. A fault names `origin`, if the file is a copy of that."""
    place = origin or path
    try:
        with h5py.File(path, "r", locking=False) as file:
            for name, shape in options.shapes().items():
                stored = file.get(name)
                found = stored.shape if isinstance(stored, h5py.Dataset) else None
                if found != shape:
                    fault = "is missing" if found is None else f"has shape {found}"
                    raise DataError(
                        f"{place}: {name} {fault}, but the options ask for {shape}. "
                        "Use the weights and options of one ELMo model."
                    )
                array = stored[...]
                if array.dtype.kind != "f" or not np.isfinite(array).all():
                    raise DataError(f"{place}: {name} is not all finite floats. Get the weights again.")
                yield name, array.astype(np.float32, copy=False)
    except OSError as error:
        fault = os.strerror(error.errno) if error.errno else first_line(error)
        raise DataError(f"{place}: cannot be read as HDF5 ({fault}). Get the weights again.") from None


def check_weights(path: Path, options: Options, origin: str | None = None) -> None:
    for _ in read_weights(path, options, origin):
        pass


def _download(model: str) -> tuple[Path, Path]:
    options_url, weights_url = (f"{HOST}/{model}/elmo_{model}_{name}" for name in (OPTIONS, WEIGHTS))

    def check_options(path: Path) -> None:
        read_options(path, options_url)

    options = fetch(options_url, check=check_options)
    weights = fetch(weights_url, check=lambda path: check_weights(path, read_options(options), weights_url))
    return options, weights


def _find(source: str) -> tuple[Path, Path]:
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise ConfigError(
            f"align.elmo: there is no file or folder '{source}'. "
            f"Give {', '.join(OFFICIAL)}, or the path of ELMo's weights."
        )
    weights = _only(path, "*weights*.hdf5") if path.is_dir() else path
    # Official names come in pairs, so several models can share a folder.
    namesake = weights.with_name(weights.name.removesuffix(WEIGHTS) + OPTIONS)
    options = namesake if namesake.is_file() else _only(weights.parent, "*options*.json")
    check_weights(weights, read_options(options))
    return options, weights


def _only(folder: Path, pattern: str) -> Path:
    files = sorted(file for file in folder.glob(pattern) if not file.name.startswith("."))
    if len(files) != 1:
        found = ", ".join(file.name for file in files) or "none"
        raise DataError(
            f"{folder}: expected one file named {pattern}, found {found}. "
            f"Set align.elmo to a file X{WEIGHTS} that has its X{OPTIONS} beside it."
        )
    return files[0]
