"""Getting ELMo's weights from a folder or a server, and refusing bad ones."""

import json
import threading
from collections.abc import Callable, Iterator
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import torch
from elmo_weights import write_elmo

from gpg.errors import ConfigError, DataError
from gpg.training.align.elmo import weights
from gpg.training.align.elmo.module import Elmo
from gpg.training.align.elmo.weights import OFFICIAL, install_weights

NAMES = ["options.json", "weights.hdf5"]


def named_model(folder: Path, prefix: str, **shape: Any) -> dict[str, bytes]:
    """Writes a model under prefixed names, and returns what its installed folder must hold."""
    write_elmo(folder, **shape)
    return {name: (folder / name).rename(folder / (prefix + name)).read_bytes() for name in NAMES}


def contents(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def target(tmp_path: Path) -> Path:
    (tmp_path / "target").mkdir()
    return tmp_path / "target"


@pytest.fixture
def served(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """A folder that stands in for the official host."""
    root = tmp_path / "served"
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(weights, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GPG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield root
        server.shutdown()


@pytest.mark.parametrize("name", OFFICIAL)
def test_official_weights_are_downloaded_once(served: Path, target: Path, name: str) -> None:
    model = OFFICIAL[name]
    expected = named_model(served / model, f"elmo_{model}_")
    install_weights(name, target)
    for file in [*(served / model).iterdir(), *target.iterdir()]:
        file.unlink()
    install_weights(name, target)
    assert contents(target) == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_download_cut_short_is_named_and_not_cached(served: Path, target: Path, name: str) -> None:
    model = OFFICIAL["small"]
    expected = named_model(served / model, f"elmo_{model}_")
    file = served / model / f"elmo_{model}_{name}"
    file.write_bytes(expected[name][:-100])
    with pytest.raises(DataError, match=rf"^http://127.0.0.1.*{file.name}: "):
        install_weights("small", target)
    assert contents(target) == {}
    file.write_bytes(expected[name])
    install_weights("small", target)
    assert contents(target) == expected


@pytest.mark.parametrize("prefix", ["", "elmo_2x1024_128_2048cnn_1xhighway_"])
def test_a_local_folder_is_installed(tmp_path: Path, target: Path, prefix: str) -> None:
    expected = named_model(tmp_path / "model", prefix)
    install_weights(str(tmp_path / "model"), target)
    assert contents(target) == expected


def test_the_layout_of_allennlps_fixture_is_installed(tmp_path: Path, target: Path) -> None:
    folder = tmp_path / "model"
    expected = named_model(folder, "")
    (folder / "weights.hdf5").rename(folder / "lm_weights.hdf5")
    for other in ("lm_embeddings_0.hdf5", "sentences.json", "._lm_weights.hdf5"):
        (folder / other).touch()
    install_weights(str(folder), target)
    assert contents(target) == expected


def test_a_weights_file_chooses_among_several_models(tmp_path: Path, target: Path) -> None:
    folder = tmp_path / "models"
    named_model(folder, "a_")
    expected = named_model(folder, "b_", cell=16)
    with pytest.raises(DataError, match=r"found a_weights\.hdf5, b_weights\.hdf5\. Set align\.elmo"):
        install_weights(str(folder), target)
    install_weights(str(folder / "b_weights.hdf5"), target)
    assert contents(target) == expected


@pytest.mark.parametrize("source", ["medium", ""])
def test_an_unknown_source_lists_the_choices(target: Path, source: str) -> None:
    with pytest.raises(ConfigError, match=r"^align\.elmo: .* original, small, or the path"):
        install_weights(source, target)


def replace_array(value: np.ndarray | None) -> Callable[[Path], None]:
    def spoil(folder: Path) -> None:
        with h5py.File(folder / "weights.hdf5", "r+") as file:
            del file["CNN_proj/b_proj"]
            if value is not None:
                file["CNN_proj/b_proj"] = value

    return spoil


def replace_lstm_options(**changes: Any) -> Callable[[Path], None]:
    def spoil(folder: Path) -> None:
        options = json.loads((folder / "options.json").read_text())
        options["lstm"].update(changes)
        (folder / "options.json").write_text(json.dumps(options))

    return spoil


FAULTS: dict[str, Callable[[Path], object]] = {
    "weights.hdf5: cannot be read as HDF5": lambda folder: (folder / "weights.hdf5").write_text("<html>"),
    "weights.hdf5: CNN_proj/b_proj is missing": replace_array(None),
    "weights.hdf5: CNN_proj/b_proj is not all finite": replace_array(np.full(8, np.nan)),
    "weights.hdf5: CNN_proj/b_proj is not all finite floats": replace_array(np.full(8, b"a")),
    "W_0 has shape (16, 128), but the options ask for (16, 256)": replace_lstm_options(dim=64),
    "options.json: lstm.use_skip_connections": replace_lstm_options(use_skip_connections=False),
    "options.json: lstm.n_layers": replace_lstm_options(n_layers=3),
    "options.json: not valid JSON": lambda folder: (folder / "options.json").write_bytes(b"\xff{"),
    "options.json: top level": lambda folder: (folder / "options.json").write_text("[]"),
    "options.json": lambda folder: (folder / "options.json").unlink(),
    "weights.hdf5": lambda folder: (folder / "weights.hdf5").unlink(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_model_is_refused_in_one_line(tmp_path: Path, target: Path, fault: str) -> None:
    folder = write_elmo(tmp_path / "model")
    FAULTS[fault](folder)
    with pytest.raises(DataError) as installing:
        install_weights(str(folder), target)
    with pytest.raises(DataError) as loading:
        Elmo(folder, torch.device("cpu"))
    for message in (str(installing.value), str(loading.value)):
        assert message.startswith(str(folder))
        assert fault in message
        assert "\n" not in message
    assert contents(target) == {}
