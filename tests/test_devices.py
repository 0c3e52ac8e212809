"""The path of a GPU, without one: where tensors are, how often the host waits, and which GPU is taken."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy
from elsewhere import DEVICE, Elsewhere, put_there
from test_model import every_model

from gpg.api.model import Model
from gpg.decoding.generate import generate
from gpg.decoding.searcher import Search
from gpg.errors import ConfigError
from gpg.model import device, softmax
from gpg.settings.schema import VARIANTS, DecodeSettings
from gpg.training.align.online import online_candidates
from tools import gpu


def moved(batch):
    return batch._replace(source=batch.source.to(DEVICE), target=batch.target.to(DEVICE))


def test_the_stand_in_notices_a_mix_and_counts_reads():
    with Elsewhere() as watch:
        there = torch.ones(3).to(DEVICE)
        with pytest.raises(AssertionError, match="mixes two devices"):
            there + torch.ones(3)
        with pytest.raises(AssertionError, match="numpy"):
            there.numpy()
        assert (there[there > 0].cpu() + torch.ones(3)).tolist() == [2 * there.max().item()] * 3
    assert watch.reads == 3


@every_model
@pytest.mark.parametrize("input_feeding", [False, True])
@pytest.mark.parametrize("skip_below", [0, 0.01])
def test_the_loss_waits_a_few_times_however_many_chunks_it_has(
    variant, relation, input_feeding, skip_below, monkeypatch
):
    monkeypatch.setitem(softmax.CHUNK, "cpu", 2)
    network = put_there(toy.random_network(variant, relation, input_feeding=input_feeding))
    with Elsewhere() as watch:
        network(moved(toy.random_batch()), online_candidates("own", 3), skip_below).log_prob()
    assert watch.reads <= (4 if skip_below else 3)


@every_model
@pytest.mark.parametrize("shortcuts", [{}, {"skip_mass": 0.2, "shortlist": 8}])
def test_a_step_of_the_search_waits_a_few_times_however_many_hypotheses_end(
    variant, relation, shortcuts, monkeypatch
):
    monkeypatch.setitem(softmax.CHUNK, "cpu", 2)
    settings = DecodeSettings(min_length=5, max_length=5, no_repeat_ngram=2, beam_size=6, **shortcuts)
    network, batch = toy.random_network(variant, relation), toy.random_batch()
    expected = generate(network, batch.source, settings)
    with Elsewhere() as watch:
        assert generate(put_there(network), moved(batch).source, settings) == expected
    assert watch.reads <= 5 * (3 if variant.startswith("gpg") and relation == "joint" else 1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_texts_become_traced_summaries_without_mixing_devices(trained, variant):
    model, texts = (
        Model.load(trained(variant)),
        ["the closure of the old mill", "the growth of the bank"],
    )
    search = Search(DecodeSettings(max_length=6, whole_words=True, no_repeat_ngram=1, batch_size=2))
    expected = model.write(texts, search)
    put_there(model.network)
    with Elsewhere() as watch:
        assert model.write(texts, search) == expected
    assert watch.reads


@pytest.fixture
def afresh():
    yield device.gpu_fault.cache_clear()
    device.gpu_fault.cache_clear()


def test_a_gpu_that_torch_cannot_use_is_named(afresh, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA A100, 535.104'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(ConfigError, match=r"cannot use NVIDIA A100 with driver 535\.104\. Update the driver"):
        device.choose_device("cuda")
    warned = []
    monkeypatch.setattr(device, "_warn_once", warned.append)
    assert device.choose_device("auto").type == "cpu" and "NVIDIA A100" in warned[0]


@pytest.mark.parametrize(("capability", "usable"), [((7, 0), False), ((7, 5), True), ((12, 1), True)])
def test_a_gpu_older_than_the_build_is_named(afresh, monkeypatch, capability, usable):
    facts = {"is_available": True, "get_arch_list": ["sm_75", "sm_90", "compute_120"]}
    for name, value in (
        facts | {"get_device_capability": capability, "get_device_name": "Tesla V100"}
    ).items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert (device.choose_device().type == "cuda") == usable
    assert usable or "Tesla V100 is too old" in device.gpu_fault()


def test_the_check_for_a_bare_host_fails_a_model_that_only_starts_well(prepared, monkeypatch):
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: None)
    figures = gpu._check(prepared, "pointer_gen", toy.CPU, steps=1)
    assert figures["validation_loss"] < math.log(prepared.vocabulary_size) and not figures["passed"]


def test_the_check_for_a_bare_host_runs_without_dvc_mlflow_or_a_network(prepared):
    absent = (
        "import sys, runpy; sys.modules.update(dict.fromkeys(['dvc', 'mlflow', 'pandas', 'transformers']))"
    )
    command = [sys.executable, "-c", f"{absent}; runpy.run_module('tools.gpu', run_name='__main__')"]
    printed = subprocess.run(
        [*command, prepared.folder, "--device", "cpu", "--steps", "4", "--no-bench"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        check=True,
        stdout=subprocess.PIPE,
    ).stdout
    assert {name: one["passed"] for name, one in json.loads(printed)["models"].items()} == dict.fromkeys(
        VARIANTS, True
    )
