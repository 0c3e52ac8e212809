"""Both back ends against the real AllenNLP and its recorded vectors. `pytest -s` prints the differences."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import pytest
import torch
from elmo_weights import ORIGINAL, SMALL, write_elmo
from torch import Tensor

from gpg.errors import ConfigError, DataError
from gpg.training.align.elmo import lstm, reference
from gpg.training.align.elmo.module import Elmo
from gpg.training.align.elmo.reference import WORKER, AllenNlpElmo, allennlp_python
from gpg.training.align.elmo.weights import install_weights

ROOT = Path(__file__).resolve().parents[1]
FIXTURE = ROOT.parent / "shared/data/elmo"
PYTHON = os.environ.get("GPG_ALLENNLP_PYTHON") or str(ROOT / ".venv-allennlp/bin/python")
CPU = torch.device("cpu")
TOLERANCE, K = 1e-4, 14

TEXT = """Merkel , 65 , visited Zürich on Monday and met the mayor of the city to discuss rail links .
Merkel meets mayor in Zürich
us stocks fell #.# percent in early trade after the central bank raised rates for the third time this year
stocks fall as rates rise"""
SENTENCES = [line.split() for line in TEXT.splitlines()]
ODD = [[], ["", "<S>", "</S>", "東京" * 9, "x" * 43, "y" * 47, "z" * 200, "a\nb", "\ud800", "\0"], ["one"]]

Recorded = tuple[list[list[str]], list[Tensor]]
needs_allennlp = pytest.mark.skipif(not Path(PYTHON).exists(), reason="needs `make allennlp`")


def start_allennlp(folder: Path) -> AllenNlpElmo:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPG_ALLENNLP_PYTHON", PYTHON)
        return AllenNlpElmo(folder, CPU)


def assert_agree(label: str, actual: list[Tensor], expected: list[Tensor]) -> None:
    assert [(each.shape, each.dtype) for each in actual] == [(each.shape, each.dtype) for each in expected]
    difference = (torch.cat(actual, dim=1) - torch.cat(expected, dim=1)).abs().max().item()
    print(f"\n{label}: largest difference {difference:.1e}")
    assert difference < TOLERANCE


def candidates(layers: list[Tensor]) -> list[list[list[int]]]:
    """For each word of a sentence, the nearest positions in the sentence before it, ranked."""
    scores = [target.mean(0) @ source.mean(0).T for source, target in pairwise(layers)]
    return [score.argsort(descending=True, stable=True)[:, :K].tolist() for score in scores]


@pytest.fixture(scope="module")
def fixture_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if not FIXTURE.exists():
        pytest.skip("needs AllenNLP's test model in ../shared/data/elmo")
    folder = tmp_path_factory.mktemp("fixture")
    install_weights(str(FIXTURE), folder)
    return folder


@pytest.fixture(scope="module")
def recorded(fixture_folder: Path) -> Recorded:
    with h5py.File(FIXTURE / "stateless_allennlp_2.10.1.hdf5") as file:
        arrays = list(file.values())
        return [a.attrs["sentence"].split() for a in arrays], [torch.from_numpy(a[...]) for a in arrays]


@pytest.fixture(scope="module")
def allennlp(fixture_folder: Path) -> Iterator[AllenNlpElmo]:
    with closing(start_allennlp(fixture_folder)) as elmo:
        yield elmo


def test_ours_matches_the_recorded_vectors(fixture_folder: Path, recorded: Recorded) -> None:
    sentences, expected = recorded
    layers = Elmo(fixture_folder, CPU).layers(sentences)
    assert_agree("elmo, recorded", layers, expected)
    assert candidates(layers) == candidates(expected)


@needs_allennlp
def test_allennlp_matches_the_recorded_vectors(allennlp: AllenNlpElmo, recorded: Recorded) -> None:
    sentences, expected = recorded
    layers = allennlp.layers(sentences)
    assert_agree("allennlp, recorded", layers, expected)
    assert candidates(layers) == candidates(expected)


@needs_allennlp
def test_allennlp_forgets_earlier_batches(allennlp: AllenNlpElmo) -> None:
    before = allennlp.layers(SENTENCES[:2])
    allennlp.layers(SENTENCES[2:])
    after = allennlp.layers(SENTENCES[:2])
    assert all(map(torch.equal, before, after))
    assert candidates(before) == candidates(after)


@needs_allennlp
def test_back_ends_agree_on_odd_words_and_long_sources(
    allennlp: AllenNlpElmo, fixture_folder: Path, recorded: Recorded, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(reference, "WORDS_AT_ONCE", 50)
    sentences = [*ODD, [word for words in recorded[0] for word in words][:400], *SENTENCES]
    assert_agree("odd and long", Elmo(fixture_folder, CPU).layers(sentences), allennlp.layers(sentences))
    assert allennlp.layers([]) == []


@needs_allennlp
@pytest.mark.parametrize("shape", [SMALL, ORIGINAL], ids=["small", "original"])
def test_back_ends_agree_in_the_official_shapes(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, shape: dict[str, Any]
) -> None:
    clipped: dict[int, list[Tensor]] = {shape["cell"]: [], shape["projection"]: []}
    clip = lstm._clip

    def counting_clip(values: Tensor, limit: float) -> Tensor:
        clipped[values.shape[-1]].append((values.abs() > limit).flatten())
        return clip(values, limit)

    monkeypatch.setattr(lstm, "_clip", counting_clip)
    folder = write_elmo(tmp_path, **shape)
    with closing(start_allennlp(folder)) as allennlp:
        expected = allennlp.layers(SENTENCES + ODD)
    layers = Elmo(folder, CPU).layers(SENTENCES + ODD)
    (folder / "weights.hdf5").unlink()  # pytest keeps its folders, and this is up to 374 MB.
    cells, projections = (torch.cat(each).float().mean().item() for each in clipped.values())
    assert_agree(f"{cells:.0%} of cells and {projections:.0%} of projections clipped", layers, expected)
    assert min(cells, projections) > 0.01
    assert candidates(layers[: len(SENTENCES)]) == candidates(expected[: len(SENTENCES)])


@needs_allennlp
def test_worker_uses_no_network_survives_a_missing_gpu_and_ends_with_its_input(tmp_path: Path) -> None:
    """Its input ends when its parent does, however that dies."""
    guarded = f"""
import os, runpy, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
runpy.run_path({str(WORKER)!r}, run_name="__main__")"""
    folder = write_elmo(tmp_path)
    command = [PYTHON, "-I", "-c", guarded, f"{folder}/options.json", f"{folder}/weights.hdf5", "cuda:99"]
    done = subprocess.run(command, input=b'[["a", "b"]]\n', capture_output=True, check=True)
    device, _, reply = done.stdout.partition(b"\n")
    assert device == b"cpu"
    layers = torch.frombuffer(bytearray(reply), dtype=torch.float32).view(3, 2, -1)
    torch.testing.assert_close([layers], Elmo(folder, CPU).layers([["a", "b"]]), atol=TOLERANCE, rtol=0)


def fake_python(path: Path, script: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_where_allennlps_python_is_looked_for(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("GPG_ALLENNLP_PYTHON", raising=False)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="Run `make allennlp`"):
        AllenNlpElmo(write_elmo(tmp_path), CPU)
    here = fake_python(tmp_path / ".venv-allennlp/bin/python", "")
    assert allennlp_python() == here
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "root"))
    rooted = fake_python(tmp_path / "root/.venv-allennlp/bin/python", "")
    assert allennlp_python() == rooted
    monkeypatch.setenv("GPG_ALLENNLP_PYTHON", str(here))
    assert allennlp_python() == here


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("printf 'Traceback\\nNo module\\n' >&2; exit 1", ConfigError, r"start \(No module\).*make allennlp"),
        ("echo cpu", DataError, r"stopped \(exit status 0\)"),
        ("echo cpu; read request; printf half; kill -9 $$", DataError, r"stopped \(killed by signal 9\)"),
    ],
    ids=["at-start", "between-batches", "in-a-reply"],
)
def test_a_worker_that_dies_is_reported(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, script: str, error: type[Exception], message: str
) -> None:
    monkeypatch.setenv("GPG_ALLENNLP_PYTHON", str(fake_python(tmp_path / "python", script)))
    with pytest.raises(error, match=message):
        AllenNlpElmo(write_elmo(tmp_path), CPU).layers(SENTENCES)


def test_dropping_the_client_ends_the_worker(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GPG_ALLENNLP_PYTHON", str(fake_python(tmp_path / "python", "echo cpu; exec cat")))
    elmo = AllenNlpElmo(write_elmo(tmp_path), CPU)
    worker = elmo._worker
    assert worker.poll() is None
    del elmo
    assert worker.poll() is not None
