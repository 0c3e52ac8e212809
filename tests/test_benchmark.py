"""That the benchmark measures what it says. No test depends on a time."""

import json
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
import toy
from elmo_weights import write_elmo
from typer.testing import CliRunner

from gpg.cli import app
from gpg.evaluation.speed import paper, suite, workload
from gpg.evaluation.speed.measure import matmul_flops
from gpg.evaluation.speed.workload import Size, make_network, make_pairs
from gpg.model import ops
from gpg.model.folder import TrainedModel
from gpg.model.heads.pruning import light_positions
from gpg.model.ops import cuda
from gpg.model.softmax import add_softmaxes
from gpg.pipeline import hours
from gpg.settings.schema import ComputeSettings
from gpg.text.batches import make_batch

TINY = Size(20, 6, 4, vocabulary=200, embedding=8, hidden=8, positions=5, documents=2, beam=2)


def test_the_workload_is_calibrated_to_its_targets():
    store, candidates = make_pairs(TINY, 40)
    batch = make_batch(store, np.arange(40), toy.CPU)
    network = make_network(TINY, "gpg", "joint", batch)
    likelihood = network(batch, candidates, workload.skip_threshold(network, batch, candidates))
    weight = workload.POINTING_GATE * likelihood.log_attention.exp()
    edited = ~light_positions(weight, workload.SKIP_MASS)
    assert edited.sum(-1).float().mean() == pytest.approx(TINY.positions, abs=0.4)
    assert likelihood.log_point.isfinite().sum() / likelihood.mask.sum() == pytest.approx(
        workload.KEPT_TERMS, abs=0.1
    )


def test_products_into_a_buffer_are_counted():
    work = (
        torch.zeros(1, 50),
        torch.zeros(3, dtype=torch.long),
        torch.ones(3),
        torch.ones(3, 4),
        torch.ones(50, 4),
    )
    assert matmul_flops(lambda: add_softmaxes(*work)) == 2 * 3 * 4 * 50


def test_the_result_has_the_five_ratios(monkeypatch):
    monkeypatch.setattr(suite, "matmul_peak", lambda device: 1e11)
    result = suite.run_benchmark("cpu", {"short": TINY, "long": TINY})
    assert result["speedup"].keys() == {
        "train_short",
        "train_long",
        "decode_exact",
        "decode_short",
        "decode_long",
    }
    long = result["cases"]["decode_long"]
    assert result["speedup"]["decode_exact"] == long["gpg_exact"]["per_second"] / long["plain"]["per_second"]
    assert len(suite.as_table(result).splitlines()) == 2 + sum(map(len, result["cases"].values()))
    for systems in result["cases"].values():
        assert all(
            row["path"] == ("equations" if name == "plain" else "plain") for name, row in systems.items()
        )
    assert result["exact_speedup"].keys() == {
        f"{work}_{size}" for work in ("train", "train_paper", "decode") for size in ("short", "long")
    }


def test_the_gpus_benchmark_runs_at_toy_sizes_with_no_download(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    small = {"prepare": {"vocabulary_size": 300}, "align": {"encoder": "elmo"}, "train": {"batch_size": 3}}
    small |= {
        "model": {"embedding_size": 8, "hidden_size": 8, "input_feeding": True},
        "decode": {"beam_size": 2},
    }
    params = hours.paper_params()
    compute = ComputeSettings(device="cpu", precision="bf16")
    params = params.model_copy(update={"profiles": {"paper": small}, "compute": compute, "corpora": ["xsum"]})
    monkeypatch.setitem(hours.TYPICAL, "xsum", hours.Typical(20, 3, 0))
    monkeypatch.setattr(paper, "ELMO", json.loads((write_elmo(tmp_path) / "options.json").read_text()))
    monkeypatch.setattr(hours, "matmul_peak", lambda *_: 1e9)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager"))
    monkeypatch.setattr(
        suite, "run_benchmark", lambda device: {"machine": {}, "cases": {"case": {"one": {"path": "plain"}}}}
    )
    monkeypatch.setattr(hours, "paper_params", lambda: params)
    import_module("gpg.loading")  # Or it would keep the stand-in below.
    monkeypatch.setattr("gpg.model.device.choose_device", lambda name: torch.device("cuda"))
    with ops.using(cuda):
        printed = CliRunner().invoke(app, ["bench", "--json"], catch_exceptions=False)
    result = json.loads(printed.stdout)["paper"]
    steps = result["cases"]["paper_xsum"]
    assert list(steps) == ["gpg", "gpg_no_kernels", "pointer_gen", "plain", "plain_compiled"]
    assert steps["gpg"]["times_plain_compiled"] == steps["plain_compiled"]["ms"] / steps["gpg"]["ms"]
    assert [figures["path"] for figures in steps.values()] == [
        "graphs",
        "plain",
        "graphs",
        *["equations"] * 2,
    ]
    assert all(figures[name] > 0 for figures in steps.values() for name in figures.keys() - {"path"})
    assert result["notes"] == [] and all(value > 0 for value in result["hours"]["xsum"].values())
    assert "times_plain_compiled" in suite.as_table(result) and "in all" in hours.paper_lines(result)[-1]


def test_the_benchmarks_paper_is_that_of_the_makefile():
    assert f"PAPER := {' '.join(hours.PAPER)}\n" in (Path(__file__).parents[1] / "Makefile").read_text()


def test_trained_models_are_timed_and_compared_with_their_exact_summaries(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("gpg.evaluation.speed.trained.ROUNDS", 1)
    model = TrainedModel.load(trained("gpg"))
    torch.manual_seed(0)
    for weight in model.network.pointer.from_state.parameters():  # Edits that no shortlist foresees.
        torch.nn.init.normal_(weight, std=10)
    copying = model.config.decode.model_copy(update={"skip_mass": 0.1, "shortlist": 1})
    model._replace(config=model.config.model_copy(update={"decode": copying})).save(tmp_path / "rough")
    (tmp_path / "texts.txt").write_text("\n".join(pair.source for pair in toy.pairs(12)))
    names = [str(tmp_path / "rough"), str(trained("gpg")), str(trained("pointer_gen"))]
    flags = [part for name in names for part in ("--model", name)]
    printed = CliRunner().invoke(app, ["bench", *flags, "--file", str(tmp_path / "texts.txt"), "--json"])
    result = json.loads(printed.stdout)
    rough, exact, copier = (result["cases"]["search"][name] for name in names)
    assert rough["equal_to_exact"] < exact["equal_to_exact"] == copier["equal_to_exact"] == 1
    assert rough["times_pointer_gen"] == rough["per_second"] / copier["per_second"]
    assert list(result["cases"]) == ["summarize_plain", "summarize", "search", "search_exact", "command"]
    assert all(figures["times_import"] > 0 for figures in result["cases"]["command"].values())
    assert "equal_to_exact" in suite.as_table(result)
