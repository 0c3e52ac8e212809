import socket
import sys
from pathlib import Path

import pytest

from gpg.errors import DataError
from gpg.files import path_hash
from gpg.pipeline import paths
from gpg.pipeline.publishing.register import register_all
from gpg.pipeline.results.store import Result, keep_only
from gpg.pipeline.training.live import LiveRuns
from gpg.settings.params import read_params
from stages import export, train


@pytest.fixture
def was_made(workspace):
    """Puts a result in place, and tells whether it had to be made."""

    def run(size=1):
        made, result = [], Result("things", "thing", Path("out/thing"), {"size": size}, {}, {})
        result.put_in_place(lambda folder: made.append((folder / "weights").write_text("w" * size)))
        assert Path("out/thing/weights").read_text() == "w" * size
        return bool(made)

    return run


def test_going_back_to_earlier_settings_makes_nothing(was_made):
    assert [was_made(size) for size in (1, 1, 2, 1, 2)] == [True, False, True, False, False]


@pytest.mark.parametrize(
    ("damaged", "made"), [([".store"], False), (["out"], False), ([".store", "out"], True)]
)
def test_a_damaged_copy_is_noticed_and_never_used(was_made, caplog, damaged, made):
    was_made(9)
    for root in damaged:
        next(Path(root).rglob("weights")).write_text("w")
    assert was_made(9) == made
    assert caplog.text.count("weights is damaged") == len(damaged)
    assert next(Path(".store").rglob("weights")).read_text() == "w" * 9


def test_a_result_names_what_changed_and_others_are_cleared_away(was_made):
    was_made()
    assert Result("things", "thing", Path("out/thing"), {"size": 2}, {"data": "x"}, {}).changes() == [
        "size",
        "data",
    ]
    keep_only(Path("out"), [])
    assert not list(Path("out").iterdir()) and not was_made()


@pytest.mark.parametrize("fault", ["damaged", "down"])
def test_a_fault_of_mlflow_stops_no_training_and_fails_the_run_but_no_experiment(
    plan, monkeypatch, caplog, fault
):
    run = plan({})["seq2seq-1"]
    Path("mlflow.db").write_text("not a database" * 100)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It never listens.
        uri = f"http://127.0.0.1:{closed.getsockname()[1]}" if fault == "down" else ""
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        live = LiveRuns("smoke")
        for key in "ab":
            with live.curves(run, key) as on_curve:
                on_curve([{"step": 1, "train_loss": 1.0}])
        (warning,) = [record.message for record in caplog.records if record.name.startswith("gpg")]
        assert warning.startswith("Training goes on") and "`dvc repro` then fills it" in warning
        with pytest.raises(DataError, match="the models and the report are safe"):
            register_all(read_params())
        monkeypatch.setenv("DVC_EXP_NAME", "five")
        register_all(read_params())
    assert "error: Registration failed" in caplog.text


def test_a_host_without_mlflow_trains(plan, monkeypatch, caplog):
    plan({"k_sweep": []})
    monkeypatch.setitem(sys.modules, "gpg.tracking.runs", None)
    train.main("toy", "seq2seq")
    assert "Training goes on without MLflow" in caplog.text
    assert len(list(paths.store().glob("runs/*/model/model.safetensors"))) == 1


def test_fewer_variants_keep_the_models_of_the_same_experiment_and_no_other(plan):
    plan({"k_sweep": []})
    train.main("toy", "seq2seq")
    export.main("toy", "seq2seq")
    exported = path_hash(Path("models/toy/seq2seq"))

    plan({"variants": ["gpg"]})
    train.main("toy", "seq2seq")
    assert path_hash(Path("models/toy/seq2seq")) == exported

    plan({"profiles.smoke.train.epochs": 1})
    train.main("toy", "seq2seq")
    assert not Path("models/toy/seq2seq").exists() and not list(Path("runs").rglob("*.safetensors"))
