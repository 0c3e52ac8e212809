"""Our ELMo module, against a plain twin and against itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import pytest
import torch
from elmo_weights import write_elmo
from torch import Tensor
from torch.testing import assert_close

from gpg.training.align.elmo import characters, lstm
from gpg.training.align.elmo.module import Elmo
from gpg.training.align.elmo.options import read_options

CPU = torch.device("cpu")
A = "Merkel , 65 , visited Zürich on Monday and met the mayor of the city .".split()  # noqa: SIM905
B = "stocks fell #.# percent".split()  # noqa: SIM905
ODD = ["", "<S>", "</S>", "東京" * 9, "x" * 43, "y" * 47, "z" * 200, "a\nb", "\ud800", "\0"]
SENTENCES = [B, [], A, ["one"], ODD, A[::-1], B]


def plain_layers(folder: Path, sentence: Sequence[str]) -> Tensor:
    """ELMo by its definition, in float64: one sentence, one word and one direction at a time."""
    options = read_options(folder / "options.json")
    with h5py.File(folder / "weights.hdf5") as file:
        weights = {name: torch.from_numpy(file[name][...]).double() for name in options.shapes()}

    def affine(x: Tensor, group: str, name: str) -> Tensor:
        return x @ weights[f"{group}/W_{name}"] + weights[f"{group}/b_{name}"]

    def embed(word: str) -> Tensor:
        letters = {"<S>": [256], "</S>": [257]}.get(word, list(word.encode(errors="ignore"))[:48])
        x = weights["char_embed"][[258, *letters, 259] + [260] * (48 - len(letters))].T
        maxima = [
            torch.conv1d(x, weights[f"CNN/W_cnn_{i}"][0].permute(2, 1, 0), weights[f"CNN/b_cnn_{i}"]).amax(1)
            for i in range(len(options.char_cnn.filters))
        ]
        x = getattr(torch, options.char_cnn.activation)(torch.cat(maxima))
        for i in range(options.char_cnn.n_highway):
            gate = affine(x, f"CNN_high_{i}", "carry").sigmoid()
            x = gate * affine(x, f"CNN_high_{i}", "transform").relu() + (1 - gate) * x
        return affine(x, "CNN_proj", "proj")

    def run(inputs: Tensor, direction: int, layer: int) -> Tensor:
        group = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        cell_clip, clip = options.lstm.cell_clip or torch.inf, options.lstm.proj_clip or torch.inf
        states, cell = [torch.zeros_like(inputs[0])], torch.zeros(options.lstm.dim)
        for x in inputs:
            gates = torch.cat([x, states[-1]]) @ weights[f"{group}/W_0"] + weights[f"{group}/B"]
            i, j, f, o = gates.chunk(4)
            cell = ((f + 1).sigmoid() * cell + i.sigmoid() * j.tanh()).clamp(-cell_clip, cell_clip)
            states.append(((o.sigmoid() * cell.tanh()) @ weights[f"{group}/W_P_0"]).clamp(-clip, clip))
        return torch.stack(states[1:])

    def stack(inputs: Tensor, direction: int) -> Tensor:
        middle = run(inputs, direction, 0)
        return torch.stack([inputs, middle, middle + run(middle, direction, 1)])

    words = torch.stack([embed(word) for word in ["<S>", *sentence, "</S>"]])
    return torch.cat([stack(words, 0), stack(words.flip(0), 1).flip(1)], dim=-1)[:, 1:-1].float()


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_elmo(tmp_path_factory.mktemp("elmo"))


@pytest.fixture(scope="module")
def elmo(folder: Path) -> Elmo:
    return Elmo(folder, CPU)


def assert_same(actual: list[Tensor], expected: list[Tensor]) -> None:
    assert_close(actual, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"activation": "tanh", "highways": 0, "filters": [(9, 3), (2, 5)]},
        {"cell_clip": 0.5, "projection_clip": 1},
        {"cell_clip": None, "projection_clip": 0},
    ],
    ids=["usual", "other-cnn", "tight-clips", "no-clips"],
)
def test_batch_equals_the_plain_twin(tmp_path: Path, shape: dict[str, Any]) -> None:
    folder = write_elmo(tmp_path, **shape)
    assert_same(Elmo(folder, CPU).layers(SENTENCES), [plain_layers(folder, words) for words in SENTENCES])


def test_a_sentence_is_the_same_alone_and_in_a_batch(elmo: Elmo) -> None:
    assert_same([elmo.layers([words])[0] for words in SENTENCES], elmo.layers(SENTENCES))


def test_a_then_b_then_a_gives_a_the_same_vectors_and_candidates(elmo: Elmo) -> None:
    before = elmo.layers([A, A[3:8]])
    elmo.layers([B, ODD])
    after = elmo.layers([A, A[3:8]])
    assert_close(after, before, atol=0, rtol=0)
    first, second = ((target.mean(0) @ source.mean(0).T).argsort() for source, target in (before, after))
    assert torch.equal(first, second)


@pytest.mark.parametrize("at_once", [1, 5, 16])
def test_working_in_blocks_changes_nothing(elmo: Elmo, monkeypatch: pytest.MonkeyPatch, at_once: int) -> None:
    whole = elmo.layers(SENTENCES)
    monkeypatch.setattr(characters, "WORDS_AT_ONCE", at_once)
    monkeypatch.setattr(lstm, "ROWS_AT_ONCE", at_once)
    assert_same(elmo.layers(SENTENCES), whole)


def test_empty_batches_and_sentences(elmo: Elmo) -> None:
    assert elmo.layers([]) == []
    assert [layers.shape for layers in elmo.layers([[], ()])] == [(3, 0, 16)] * 2


def test_a_repeated_word_is_spelled_once(folder: Path) -> None:
    elmo, seen = Elmo(folder, CPU), []
    elmo.characters.register_forward_pre_hook(lambda _, arguments: seen.extend(arguments[0]))
    elmo.layers([A, A, B])
    assert sorted(seen) == sorted({"<S>", "</S>", *A, *B})


def test_vectors_are_on_the_chosen_device(folder: Path) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "meta")
    layers = Elmo(folder, device).layers(SENTENCES)
    assert {(each.device.type, each.dtype) for each in layers} == {(device.type, torch.float32)}


def test_half_precision_is_near_the_plain_twin(folder: Path, elmo: Elmo) -> None:
    expected = [plain_layers(folder, words) for words in SENTENCES]
    assert_close(elmo.layers(SENTENCES, torch.float16), expected, atol=5e-2, rtol=0)
