import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from elmo_weights import write_elmo

from gpg.errors import ConfigError
from gpg.settings.resolve import load_params
from tools.preflight import preflight


@pytest.fixture
def params(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    changes = ["profile=smoke", "corpora=[gigaword]", "compute.device=cpu", f"++files.gigaword={tmp_path}"]
    return load_params([*changes, "align.encoder=elmo", f"align.elmo={write_elmo(tmp_path / 'elmo')}"])


def test_a_cpu_is_refused_unless_allowed(params):
    with pytest.raises(ConfigError, match="ALLOW_CPU=1"):
        preflight(params, allow_cpu=False)


def test_a_small_disk_is_refused(params, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1e9))
    with pytest.raises(ConfigError, match="1 GB free"):
        preflight(params, allow_cpu=True)


def test_the_estimate_counts_every_step_of_every_training(params, monkeypatch):
    monkeypatch.setattr("gpg.evaluation.speed.paper.seconds_each", lambda *_: 3600.0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1e12))
    # Two epochs of 25 steps: for four models, and for four values of k.
    line = preflight(params, allow_cpu=True)[2]
    assert "train 200.0, sweep 200.0" in line
    # Of 40 validation and 40 test pairs. All eight validate twice, and the sweep scores test pairs alone.
    # A summary has 11 steps, and two were timed.
    assert line.endswith(
        f"validate {8 * 2 * 40}.0, decode {4 * 80 * 11 / 2:,}, perplexity {4 * 80 + 4 * 40}.0"
    )
