"""A GPU against the CPU, on the same weights."""

from copy import deepcopy

import pytest
import test_transformer
import torch
import toy
from elmo_weights import write_elmo
from test_gpu_step import FULL, candidates_for, found_by
from test_model import distribution, every_model, gradients
from test_transformer import both, corpus, prepared_for  # noqa: F401
from test_wrap import PAIRS, SOURCES, write_hub

import gpg
from gpg.api.model import Model
from gpg.api.wrapping import wrap
from gpg.decoding.generate import generate
from gpg.model import ops
from gpg.settings.schema import VARIANTS, DecodeSettings, EncoderSettings
from gpg.training.align.encoders import open_encoder

CUDA = torch.device("cuda")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@every_model
@pytest.mark.parametrize("input_feeding", [False, True])
def test_the_loss_its_gradients_and_the_search_are_the_cpus(variant, relation, input_feeding):
    network = toy.random_network(variant, relation, input_feeding=input_feeding).double().train()
    batch = toy.random_batch()

    def results(device):
        there = deepcopy(network).to(device)
        moved = batch._replace(source=batch.source.to(device), target=batch.target.to(device))
        log_prob = there(moved, toy.by_embedding(3), 0.01).log_prob().cpu()
        found = generate(there, moved.source, DecodeSettings(max_length=6, no_repeat_ngram=2))
        numbers = log_prob, gradients(there, log_prob), distribution(there, moved)
        return numbers, [best.tokens for best, *_ in found]

    (numbers, tokens), (expected, expected_tokens) = results("cuda"), results("cpu")
    torch.testing.assert_close(numbers, expected, check_device=False)
    assert tokens == expected_tokens


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_model_trains_and_decodes_on_a_gpu_and_loads_on_a_cpu(prepared, tmp_path, variant):
    model = toy.untrained(prepared, variant)
    progress = toy.train(model, prepared, tmp_path / "checkpoint", device="cuda")
    assert model.network.device.type == "cuda" and progress.fallbacks == []
    model.save(tmp_path / "model")
    for device in ("cuda", "cpu"):
        (result,) = gpg.load(tmp_path / "model", device).summarize(["the closure of the old mill"])
        assert result.summary == "mill closes"


@every_model
@pytest.mark.skipif(
    ops.form_on(CUDA if torch.cuda.is_available() else toy.CPU) is ops.cpu, reason="an old card"
)
def test_a_graph_with_the_kernels_passes_its_check(variant, relation):
    network = toy.random_network(variant, relation, dropout=0.2, **FULL).to(CUDA)
    _, found = found_by(network, candidates_for(variant, relation), bf16=True)
    assert (found.path, found.fallbacks) == ("graphs", [])


def said(results):
    return [[(word.text, word.mode, word.source_span) for word in one.words] for one in results]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("exact", [False, True])
def test_summaries_and_their_traces_are_the_cpus(trained, variant, exact):
    ours, theirs = (gpg.load(trained(variant), device) for device in ("cuda", "cpu"))
    assert said(ours.summarize(SOURCES, exact=exact)) == said(theirs.summarize(SOURCES, exact=exact))


def test_a_training_that_began_on_a_gpu_goes_on_there(prepared, tmp_path):
    def stop(curve):
        raise KeyboardInterrupt

    settings, steps = {"device": "cuda", "validate_every": 20, "patience": 99}, []
    with pytest.raises(KeyboardInterrupt):
        toy.train(toy.untrained(prepared, "gpg"), prepared, tmp_path / "checkpoint", stop, **settings)
    model = toy.untrained(prepared, "gpg")
    toy.train(
        model, prepared, tmp_path / "checkpoint", lambda curve: steps.append(curve[-1]["step"]), **settings
    )
    assert steps[0] == 40
    (result,) = toy.summarize(Model(model), ["the closure of the old mill"], DecodeSettings())
    assert result.summary == "mill closes"


@both
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_pretrained_backbone_learns_in_bf16(prepared_for, tmp_path, family, variant):  # noqa: F811
    prepared = prepared_for(family)
    model = test_transformer.untrained(prepared, variant, freeze_embeddings=False)
    progress = toy.train(model, prepared, tmp_path / "checkpoint", device="cuda", epochs=4)
    losses = [point["validation_loss"] for point in progress.curve if "validation_loss" in point]
    assert progress.best_loss < 0.9 * losses[0]
    assert all(
        one.summary for one in toy.summarize(Model(model), SOURCES, DecodeSettings(max_length=8, shortlist=8))
    )


@both
def test_a_model_wrapped_on_a_gpu_writes_and_traces_as_on_a_cpu(family, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("gpg.decoding.engine.FAMILIES", ())
    wrap(write_hub(family, tmp_path / "hub"), tmp_path / "wrapped", PAIRS, str(tiny_bert), CUDA)
    ours, theirs = (gpg.load(tmp_path / "wrapped", device) for device in ("cuda", "cpu"))
    assert said(ours.summarize(SOURCES, exact=True)) == said(theirs.summarize(SOURCES, exact=True))
    assert all(summary.summary for summary in ours.summarize(SOURCES))  # In bf16.
    sources, summaries = [pair.source for pair in PAIRS], [pair.summary for pair in PAIRS]
    assert said(ours.trace(sources, summaries)) == said(theirs.trace(sources, summaries))


def test_an_aligner_gives_the_cpus_vectors(tiny_bert, tmp_path):
    settings = EncoderSettings(encoder=str(tiny_bert))
    with torch.inference_mode():
        ours, theirs = (open_encoder(settings, tmp_path, device)(SOURCES) for device in (CUDA, toy.CPU))
    torch.testing.assert_close(ours.vectors, theirs.vectors, check_device=False, atol=1e-4, rtol=1e-4)


def test_elmo_gives_the_cpus_vectors(tmp_path):
    settings, weights = EncoderSettings(encoder="elmo"), write_elmo(tmp_path)
    with torch.inference_mode():
        ours, theirs = (open_encoder(settings, weights, device)(SOURCES) for device in (CUDA, toy.CPU))
    is_word = theirs.spans[..., 1] > 0
    # The products are in float16.
    torch.testing.assert_close(ours.vectors.cpu()[is_word], theirs.vectors[is_word], atol=2e-2, rtol=0)
