"""Decoding, perplexity and tracing on a GPU that is short of memory, or whose fast path is wrong."""

import numpy as np
import pytest
import torch
import toy

import gpg
from gpg.decoding import generate as generate_module
from gpg.decoding import searcher
from gpg.errors import ConfigError
from gpg.evaluation.likelihood import score_references
from gpg.model import batch_sizes, device, fallback, ops
from gpg.model.backbones.lstm import LstmBackbone
from gpg.model.folder import TrainedModel
from gpg.model.ops import cuda
from gpg.settings.schema import VARIANTS, DecodeSettings

TEXTS = [pair.source for pair in toy.pairs(40, seed=5)]


@pytest.fixture
def warned(monkeypatch):
    """Runs the test with the CUDA forms, and holds what is said of them."""
    said = []
    monkeypatch.setattr(fallback.log, "warning", lambda _, fault: said.append(fault))
    with ops.using(cuda):
        yield said


def results(folder, prepared):
    summaries = gpg.load(folder, "cpu").summarize(TEXTS[:7], exact=True, n_best=2)
    network, store = TrainedModel.load(folder).network, prepared.tokens("test")
    nll = score_references(network, store, np.arange(7), toy.pairs(7)).columns["nll"]
    words = [[(word.text, word.mode, word.source_span) for word in one.words] for one in summaries]
    return words, pytest.approx([one.alternatives[0].score for one in summaries] + nll, abs=1e-3)


def assert_as_by_the_plain_path(folder, prepared):
    words, numbers = results(folder, prepared)
    with ops.using(ops.cpu):
        assert (words, numbers.expected) == results(folder, prepared)


@pytest.fixture
def folder(trained):
    return trained("gpg")


@pytest.mark.parametrize("variant", VARIANTS)
def test_forms_that_are_right_are_kept(trained, prepared, variant, request):
    folder, warned = trained(variant), request.getfixturevalue("warned")
    assert_as_by_the_plain_path(folder, prepared)
    assert ops.fixed_shapes(toy.CPU) and not warned


@pytest.mark.parametrize("operation", ["mix_softmaxes", "target_log_probs"])
@pytest.mark.parametrize(
    ("spoil", "said"),
    [(lambda x: 0.9 * x, "differs"), (lambda x: x * torch.nan, "differs"), (lambda x: x.view(-2), "failed")],
)
def test_a_wrong_form_is_given_up_at_load(folder, prepared, warned, monkeypatch, operation, spoil, said):
    right = getattr(cuda, operation)
    monkeypatch.setattr(cuda, operation, lambda *arguments: spoil(right(*arguments)))
    TrainedModel.load(folder)
    assert len(warned) == 1 and warned[0].startswith(said)
    assert_as_by_the_plain_path(folder, prepared)


def test_a_form_that_fails_in_a_search_is_given_up_there(folder, warned, monkeypatch):
    model = gpg.load(folder, "cpu")
    expected = [one.summary for one in model.summarize(TEXTS[:3], exact=True)]
    monkeypatch.setattr(cuda, "mix_softmaxes", None)
    assert [one.summary for one in model.summarize(TEXTS[:3], exact=True)] == expected
    assert len(warned) == 1 and not ops.fixed_shapes(toy.CPU)


def test_a_timeout_is_no_fault_of_the_fast_path(folder, warned):
    def too_late(*_):
        raise TimeoutError

    model = gpg.load(folder, "cpu")
    with torch.nn.modules.module.register_module_forward_pre_hook(too_late), pytest.raises(TimeoutError):
        model.summarize(TEXTS[:3])
    assert ops.fixed_shapes(toy.CPU) and not warned


def with_memory_for(texts, monkeypatch):
    encode = LstmBackbone.encode

    def encode_few(backbone, source):
        if len(source) > texts:
            raise torch.OutOfMemoryError
        return encode(backbone, source)

    monkeypatch.setattr(device.gc, "collect", lambda: None)
    monkeypatch.setattr(LstmBackbone, "encode", encode_few)


def test_batches_are_halved_until_they_fit(folder, prepared, warned, monkeypatch):
    expected = results(folder, prepared)
    with_memory_for(2, monkeypatch)
    words, numbers = results(folder, prepared)
    assert (words, numbers.expected) == expected and not warned


def test_no_memory_for_one_text_is_a_clear_error(folder, monkeypatch):
    model = gpg.load(folder, "cpu")
    with_memory_for(0, monkeypatch)
    with pytest.raises(ConfigError, match="no memory even for one text"):
        model.summarize(TEXTS[:2])


@pytest.mark.parametrize(
    ("memory", "asked", "largest"), [(None, None, 32), (2**30, None, 40), (2**30, 5, 5), (1, None, 1)]
)
def test_a_gpus_batch_is_what_fits_unless_a_size_is_asked_for(folder, monkeypatch, memory, asked, largest):
    sizes = []
    monkeypatch.setattr(batch_sizes, "batch_memory", lambda _: memory)
    monkeypatch.setattr(
        searcher, "generate", lambda *given: sizes.append(len(given[1])) or generate_module.generate(*given)
    )
    gpg.load(folder, "cpu").summarize(TEXTS, batch_size=asked, min_length=1)
    assert max(sizes) == largest


def test_a_batch_grows_with_memory_and_shrinks_with_length(prepared, monkeypatch):
    def sizes(megabytes, relation="joint", source=50):
        config, _, network, *_ = toy.untrained(prepared, "gpg", relation)
        monkeypatch.setattr(batch_sizes, "batch_memory", lambda _: megabytes * 2**20)
        documents = batch_sizes.documents_to_search(network, config, DecodeSettings(), source)
        return documents, batch_sizes.rows_to_score(network, 0)

    assert sizes(80) == pytest.approx(tuple(2 * size for size in sizes(40)), rel=0.01)
    assert sizes(80, source=400)[0] < sizes(80)[0] > sizes(80, "separable")[0]


def test_an_lstm_never_searches_in_half_precision(folder, monkeypatch):
    monkeypatch.setattr(generate_module, "half_precision", None)
    assert gpg.load(folder, "cpu").summarize(TEXTS[:1])[0].summary
