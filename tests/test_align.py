import numpy as np
import pytest
import torch
import toy
from elmo_weights import write_elmo

from gpg.errors import ConfigError, DataError
from gpg.model.frozen import Units, piece_vectors
from gpg.settings.schema import EncoderSettings, PrepareSettings
from gpg.text.batches import make_batch
from gpg.text.store import END
from gpg.text.tokenizer import load_tokenizer
from gpg.training.align import build as building
from gpg.training.align import encoders
from gpg.training.align.build import build_alignment
from gpg.training.align.cache import Alignment
from gpg.training.align.elmo.module import Elmo
from gpg.training.align.encoders import ElmoEncoder, open_encoder
from gpg.training.prepare.prepare import prepare_corpus
from gpg.training.prepare.prepared import Prepared


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """So small a vocabulary that words are several pieces."""
    folder = tmp_path_factory.mktemp("small")
    settings = PrepareSettings(vocabulary_size=330, max_source=25)
    prepare_corpus(toy.write_corpus(folder / "raw", 25, 2), folder / "prepared", settings)
    return Prepared.open(folder / "prepared")


@pytest.fixture(params=["transformer", "elmo"])
def build(request, small, tiny_bert, tmp_path):
    settings = EncoderSettings(encoder="elmo" if request.param == "elmo" else str(tiny_bert), layers=1)
    elmo = write_elmo(tmp_path / "elmo")

    def built(name="out", max_k=8):
        build_alignment(small, tmp_path / name, settings, max_k, elmo, tmp_path / "shards", toy.CPU)
        return Alignment.open(tmp_path / name)

    built.encoder = open_encoder(settings, elmo, toy.CPU)
    return built


def ranked(alignment, prepared, k):
    batch = make_batch(prepared.tokens("train"), np.arange(prepared.pairs["train"]), toy.CPU)
    return batch, alignment.candidates(prepared, k)(None, batch, None, None)


def test_the_cache_holds_the_nearest_positions_of_each_pair_taken_alone(build, small):
    batch, positions = ranked(build(), small, 8)
    for pair, source, target, found in zip(
        small.text("train"), batch.source, batch.target, positions, strict=True
    ):
        vectors = []
        for text, most in ((pair.source, 25), (pair.summary, None)):
            spans = load_tokenizer(small.folder).encode([text])[0].spans[:most]
            vectors.append(piece_vectors(build.encoder([text[: spans[-1][1]]]), [spans])[0])
        scores = vectors[1] @ vectors[0].T
        steps, k = len(scores), min(8, scores.shape[1])
        torch.testing.assert_close(
            scores.gather(1, found[:steps, :k]), scores.topk(k).values, rtol=1e-3, atol=1e-3
        )
        assert target[steps] == source[found[steps, 0]] == END
        assert (found[steps + 1 :] == -1).all()


def test_a_smaller_k_is_a_prefix_and_a_larger_one_is_refused(build, small, prepared):
    alignment = build()
    assert torch.equal(ranked(alignment, small, 3)[1], ranked(build("other", 3), small, 3)[1])
    with pytest.raises(ConfigError, match=r"k is 9.*align\.max_k"):
        alignment.candidates(small, 9)
    with pytest.raises(DataError, match="made from other data"):
        alignment.candidates(prepared, 3)


def test_a_killed_alignment_goes_on_from_its_last_shard(build, tmp_path, monkeypatch):
    monkeypatch.setattr(building, "SHARD_PAIRS", 10)
    whole, align, firsts = build("whole"), building._align, []

    def dies_once(pairs, first, *rest):
        firsts.append(first)
        if firsts == [0, 10]:
            raise KeyboardInterrupt
        return align(pairs, first, *rest)

    monkeypatch.setattr(building, "_align", dies_once)
    with pytest.raises(KeyboardInterrupt):
        build()
    assert not (tmp_path / "out").exists()
    assert build().hash == whole.hash
    assert firsts == [0, 10, 10, 20]


def test_a_piece_takes_the_mean_of_the_units_that_it_overlaps():
    units = Units(torch.tensor([[[9.0], [1.0], [3.0]]]), torch.tensor([[(0, 0), (0, 2), (2, 6)]]))
    assert piece_vectors(units, [[(0, 4), (4, 6), (7, 8)]]).tolist() == [[[2.0], [3.0], [0.0]]]


def test_a_text_longer_than_the_encoder_reads_is_covered_to_its_end(tiny_bert, tmp_path):
    text = "the old mill " * 40
    units = open_encoder(EncoderSettings(encoder=str(tiny_bert)), tmp_path, toy.CPU)(["mill", text])
    short, long = piece_vectors(units, [[(0, 4)], [(start, start + 1) for start in range(0, len(text), 13)]])
    assert long.norm(dim=1).min() > 0 and short[0].norm() > 0


@pytest.fixture
def elmo_cache(small, tmp_path, monkeypatch):
    """Aligns by ELMo's fast or plain form. Gives the candidates, and whether the form was fast to the end."""
    weights = write_elmo(tmp_path / "elmo")

    def built(fast):
        encoder = ElmoEncoder(Elmo(weights, toy.CPU), None, fast)
        monkeypatch.setattr(building, "open_encoder", lambda *_: encoder)
        out, settings = tmp_path / str(fast), EncoderSettings(encoder="elmo")
        build_alignment(small, out, settings, 8, weights, tmp_path / "shards", toy.CPU)
        return ranked(Alignment.open(out), small, 8)[1], encoder.fast

    return built


@pytest.mark.parametrize(("dtype", "share"), [(torch.float32, 1), (torch.float16, 0.98)])
def test_elmos_fast_form_gives_the_plain_ones_candidates(elmo_cache, monkeypatch, dtype, share):
    monkeypatch.setattr(encoders, "ELMO_HALF", dtype)
    (found, was_fast), (expected, _) = elmo_cache(fast=True), elmo_cache(fast=False)
    assert was_fast and (found == expected)[expected >= 0].double().mean() >= share


@pytest.mark.parametrize("factor", [1.1, torch.nan])
def test_float32_aligns_where_half_precision_is_wrong(elmo_cache, monkeypatch, factor):
    right, warned = Elmo.layers, []

    def spoiled(elmo, sentences, *half):
        return [layers * (factor if half else 1) for layers in right(elmo, sentences)]

    monkeypatch.setattr(Elmo, "layers", spoiled)
    monkeypatch.setattr(encoders.log, "warning", warned.append)
    found, was_fast = elmo_cache(fast=True)
    assert not was_fast and torch.equal(found, elmo_cache(fast=False)[0]) and len(warned) == 1


def test_only_a_gpu_that_may_use_our_kernels_gets_elmos_fast_form(tmp_path):
    settings, weights, gpu = EncoderSettings(encoder="elmo"), write_elmo(tmp_path), torch.device("meta")
    cases = [(gpu, "auto"), (gpu, "plain"), (toy.CPU, "auto")]
    assert [open_encoder(settings, weights, *case).fast for case in cases] == [True, False, False]


def test_the_cache_is_the_same_with_a_batch_for_each_core_and_with_halved_batches(build, monkeypatch):
    monkeypatch.setattr(building, "CPU_PIECES", 160)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    expected, nearest = build("one core").hash, building.nearest_positions
    with monkeypatch.context() as patch:
        patch.setattr(torch, "get_num_threads", lambda: 2)
        patch.setattr(torch, "set_num_threads", lambda _: None)
        assert build("two cores").hash == expected

    def in_little_memory(source, *rest):
        if len(source) > 2:
            raise torch.OutOfMemoryError
        return nearest(source, *rest)

    monkeypatch.setattr("gpg.model.device.gc.collect", lambda: None)
    monkeypatch.setattr(building, "nearest_positions", in_little_memory)
    assert build("halved").hash == expected
