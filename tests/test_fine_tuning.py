import shutil
from pathlib import Path

import pytest
import torch
import toy
from released import unpack
from safetensors.torch import load_file

from gpg.errors import ConfigError
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.runs import WEIGHTS
from gpg.pipeline.training.fit import START_WEIGHTS, set_up, train_here
from gpg.settings.schema import ComputeSettings
from gpg.text.tokenizer import load_tokenizer
from stages import align, prepare

CPU = ComputeSettings(device="cpu")


@pytest.fixture
def tuned(plan, workspace):
    """Runs the stages before `train`, and gives gpg's run."""
    toy.write_corpus(paths.RAW / "toy", train=32, held_out=4)

    def run(model, changes):
        planned = plan({"start_from": model} | changes)
        prepare.main("toy")
        align.main("toy")
        return planned["gpg-1"]

    return run


def resolved():
    return Plan("toy").resolved


def test_fine_tuning_keeps_the_tokenizer_and_shapes_and_counts_steps_afresh(tuned, trained):
    run, steps = tuned(trained("gpg"), {"profiles.smoke.train.learning_rate": 1e-6}), []
    train_here(run, CPU, Path("checkpoint"), Path("out"), lambda curve: steps.append(curve[-1]["step"]))
    assert steps == [2, 4]
    assert load_tokenizer(paths.PREPARED / "toy").pieces() == load_tokenizer(trained("gpg")).pieces()
    torch.testing.assert_close(load_file("out" / WEIGHTS), load_file(START_WEIGHTS), atol=1e-4, rtol=0)
    assert resolved().origins["model.hidden_size"] == "start_from"
    assert "model.hidden_size is 48, as in the start_from model, and not 32." in resolved().notices


def test_coverage_is_honoured(tuned, trained):
    network, _ = set_up(tuned(trained("gpg"), {"profiles.smoke.model.coverage": True}), CPU)
    assert network.backbone.coverage_weight.requires_grad


def test_a_pretrained_start_is_named_as_the_backbone_and_can_be_frozen(tuned, workspace):
    run = tuned(unpack(workspace, "t5") / "t5", {"profiles.smoke.model.freeze_backbone": True})
    network, _ = set_up(run, CPU)
    assert not any(weight.requires_grad for weight in network.backbone.pretrained())
    assert resolved().values.prepare.backbone == "tiny-t5"


@pytest.mark.parametrize(
    ("model", "key", "value"),
    [
        ("lstm", "model.freeze_backbone", True),
        ("lstm", "prepare.backbone", "t5"),
        ("t5", "model.coverage", True),
    ],
)
def test_a_setting_that_the_start_model_cannot_honour_is_refused_by_name(
    tuned, trained, workspace, model, key, value
):
    folder = trained("gpg") if model == "lstm" else unpack(workspace, "t5") / "t5"
    with pytest.raises(ConfigError, match=f"profiles.smoke.{key}: "):
        tuned(folder, {f"profiles.smoke.{key}": value})


def test_the_copy_of_the_start_model_is_mended_and_an_own_output_is_not_followed(plan, trained):
    shutil.copytree(trained("gpg"), "models/toy/gpg")
    plan({"start_from": "models/toy/gpg"})
    first = START_WEIGHTS.read_bytes()
    START_WEIGHTS.write_bytes(first[:100])
    plan({})
    assert START_WEIGHTS.read_bytes() == first
    shutil.copytree(trained("gpg_ptr"), "models/toy/gpg", dirs_exist_ok=True)
    plan({})
    assert START_WEIGHTS.read_bytes() == first
