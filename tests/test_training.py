import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import toy
from safetensors.torch import load_file

import gpg
from gpg.errors import DataError, TrainingError
from gpg.evaluation.likelihood import score_references
from gpg.evaluation.metrics import figures_of
from gpg.model import equations
from gpg.model.folder import TrainedModel
from gpg.settings.schema import VARIANTS, ComputeSettings, TrainSettings
from gpg.text.batches import epoch_batches, make_batch
from gpg.training import loop
from gpg.training.update import Updater, make_accelerator


class Killed(Exception):
    pass


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_model_learns_the_toy_task(trained, prepared, variant):
    pairs = list(prepared.text("test"))
    results = gpg.load(trained(variant)).summarize(pair.source for pair in pairs)
    right = [result.summary == pair.summary for result, pair in zip(results, pairs, strict=True)]
    assert np.mean(right) >= 0.9
    assert len({result.summary for result in results}) > 20


@pytest.mark.parametrize("variant", ["gpg", "gpg_ptr"])
def test_gpg_learns_closure_to_closes_by_pointing(trained, variant):
    source = "nobody expected the closure of the busy mill this spring"
    (result,) = gpg.load(trained(variant)).summarize([source])
    traced = [(word.text, word.mode, source[slice(*word.source_span)]) for word in result.words]
    assert traced == [("mill", "copied", "mill"), ("closes", "edited", "closure")]


def test_pointing_shares_tell_the_models_apart(trained, prepared):
    rows, pairs = prepared.held_out("test")
    figures = {
        variant: figures_of(
            score_references(
                TrainedModel.load(trained(variant)).network, prepared.tokens("test"), rows, pairs
            ).columns
        )
        for variant in VARIANTS
    }
    assert figures["seq2seq"]["point_copied"] == figures["seq2seq"]["point_edited"] == 0
    assert figures["pointer_gen"]["point_edited"] == 0 < figures["pointer_gen"]["point_copied"] <= 50
    assert figures["gpg"]["point_edited"] > 40
    assert figures["gpg_ptr"]["point_copied"] + figures["gpg_ptr"]["point_edited"] == pytest.approx(
        100, abs=0.5
    )
    # Every toy word is one piece.
    assert figures["gpg"]["ppl_word"] == pytest.approx(figures["gpg"]["ppl_piece"])


@pytest.mark.parametrize("killed_at", [4, 13, 23])
def test_a_resumed_run_equals_one_that_was_never_stopped(prepared, tmp_path, monkeypatch, killed_at):
    settings = {"epochs": 3, "batch_size": 64, "validate_every": 3, "patience": 99, "learning_rate": 0.1}
    whole = toy.untrained(prepared, "gpg", freeze_embeddings=False)
    expected = toy.train(whole, prepared, tmp_path / "whole", **settings)

    def kill(curve):
        if curve[-1]["step"] >= killed_at:
            raise Killed

    with pytest.raises(Killed):
        toy.train(
            toy.untrained(prepared, "gpg", freeze_embeddings=False),
            prepared,
            tmp_path / "cut",
            kill,
            **settings,
        )
    resumed, steps = toy.untrained(prepared, "gpg", freeze_embeddings=False), []
    progress = toy.train(
        resumed, prepared, tmp_path / "cut", lambda curve: steps.append(curve[-1]["step"]), **settings
    )
    assert steps[0] > killed_at
    assert progress == expected
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)


def test_early_stopping_keeps_the_best_weights_and_its_patience_across_a_resume(
    prepared, tmp_path, monkeypatch
):
    losses, weights = iter([3.0, 2.0, 2.5, 2.6, 2.7, 1.0]), []

    def scripted(network, *_):
        weights.append({name: weight.clone() for name, weight in network.state_dict().items()})
        return next(losses)

    def kill(curve):
        if curve[-1]["step"] == 4:
            raise Killed

    monkeypatch.setattr(loop, "validation_loss", scripted)
    with pytest.raises(Killed):
        toy.train(toy.untrained(prepared, "seq2seq"), prepared, tmp_path / "c", kill, validate_every=1)
    model = toy.untrained(prepared, "seq2seq")
    progress = toy.train(model, prepared, tmp_path / "c", validate_every=1)
    assert (progress.step, progress.best_step) == (5, 2)
    torch.testing.assert_close(model.network.state_dict(), weights[1])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_loss_that_turns_non_finite_stops_training_and_spares_the_checkpoint(prepared, tmp_path, variant):
    model, checkpoint, saved = toy.untrained(prepared, variant), tmp_path / "checkpoint", []

    def poison(curve):
        saved.append(checkpoint.read_bytes())
        model.network.backbone.attention.weight.data[0, 0] = torch.nan

    with pytest.raises(TrainingError, match=r"not finite at step 3.*untouched"):
        toy.train(model, prepared, checkpoint, poison, validate_every=2)
    assert [checkpoint.read_bytes()] == saved


def test_a_checkpoint_of_another_model_is_refused(prepared, tmp_path):
    toy.train(toy.untrained(prepared, "seq2seq"), prepared, tmp_path / "c", max_steps=1)
    with pytest.raises(DataError, match="not a checkpoint of this model"):
        toy.train(toy.untrained(prepared, "gpg"), prepared, tmp_path / "c")


def test_coverage_loss_moves_attention_apart():
    store, overlaps = toy.store_of([[2, 3, 4, 5, 6, 7]], [[8, 9, 10]]), []
    for weight in (0.0, 5.0):
        network = toy.random_network("seq2seq", coverage=True)
        update = Updater(
            network, TrainSettings(coverage_loss=weight), make_accelerator(ComputeSettings(device="cpu"))
        )
        for _ in range(30):
            update(store, np.arange(1), 0.03)
        attention = network(toy.make_batch(store, np.arange(1), toy.CPU)).log_attention.exp()
        overlaps.append(torch.minimum(attention, attention.cumsum(1) - attention).sum())
    assert overlaps[1] < overlaps[0] / 2


def after_updates(variant, bonus):
    store, network = toy.store_of([[2, 3, 4, 5, 6, 7]], [[3, 5, 6]]), toy.random_network(variant)
    settings = TrainSettings(pointing_bonus=bonus)
    update = Updater(network, settings, make_accelerator(ComputeSettings(device="cpu")))
    losses = [update(store, np.arange(1), 0.01)[0].item() for _ in range(5)]
    return losses, network(toy.make_batch(store, np.arange(1), toy.CPU)).pointing().sum()


@pytest.mark.parametrize("variant", ["pointer_gen", "gpg"])
def test_the_pointing_bonus_makes_a_model_point_and_is_not_in_the_reported_loss(variant):
    (plain_losses, plain_pointing), (losses, pointing) = (after_updates(variant, b) for b in (0.0, 5.0))
    assert losses[0] == plain_losses[0]
    assert pointing > plain_pointing


@pytest.mark.parametrize("variant", ["seq2seq", "gpg_ptr"])
def test_the_pointing_bonus_does_nothing_to_a_model_without_a_gate(variant):
    assert after_updates(variant, 5.0)[0] == pytest.approx(after_updates(variant, 0.0)[0], rel=1e-4)


def test_an_epoch_has_every_pair_once_in_batches_of_like_length(prepared):
    store = prepared.tokens("train")
    batches, lengths = epoch_batches(store, 16, 1, 0), store.sources.lengths()
    assert sorted(np.concatenate(batches)) == list(range(store.size))
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.05 * lengths.sum()
    for seed, epoch, same in [(1, 0, True), (1, 1, False), (2, 0, False)]:
        assert (
            np.array_equal(np.concatenate(epoch_batches(store, 16, seed, epoch)), np.concatenate(batches))
            == same
        )


def test_two_processes_make_the_same_updates_as_one(tmp_path):
    script = [str(Path(__file__).with_name("shared_updates.py"))]
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    for name, command in [("one", script), ("two", launcher + script)]:
        subprocess.run(
            [sys.executable, *command, tmp_path / name], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
    one, two = load_file(tmp_path / "one"), load_file(tmp_path / "two")
    assert (one.pop("processes"), two.pop("processes")) == (1, 2)
    torch.testing.assert_close(two, one, rtol=1e-7, atol=1e-7)


def test_perplexity_leaves_out_nothing_that_float32_can_see(trained, prepared):
    network, store, rows = TrainedModel.load(trained("gpg")).network, prepared.tokens("test"), np.arange(8)
    expected = -equations.log_prob(network, make_batch(store, rows, toy.CPU)).sum(1)
    found = score_references(network, store, rows, toy.pairs(8)).columns["nll"]
    assert found == pytest.approx(expected.tolist(), abs=2e-5)
