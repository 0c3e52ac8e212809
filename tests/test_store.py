import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gpg.errors import DataError
from gpg.files import path_hash, write_files
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.publishing.export import remove_outdated_exports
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


def test_clearing_the_store_keeps_unfinished_work(was_made):
    was_made()
    unfinished = Result("things", "thing", None, {"size": 2}, {}, {})

    def stop(_):
        write_files(unfinished.shards, {"0": b""})
        unfinished.checkpoint.touch()
        raise InterruptedError

    with pytest.raises(InterruptedError):
        unfinished.keep(stop)
    subprocess.run(["make", "-f", Path(__file__).parents[1] / "Makefile", "clear-store"], check=True)
    assert not list(Path(".store").rglob("weights"))
    assert (unfinished.shards / "0").exists() and len(list(paths.checkpoints().iterdir())) == 2


@pytest.mark.parametrize("change", [{"train.epochs": 1}, {"decode.max_length": 9}])
def test_fewer_variants_keep_the_models_of_the_same_experiment_and_no_other(plan, change):
    def run(changes):
        plan(changes)
        train.main("toy", "seq2seq")
        remove_outdated_exports(Plan("toy"))

    folder = Path("models/toy/seq2seq")
    run({"k_sweep": [], "profiles.smoke.train.max_steps": 50})
    export.main("toy", "seq2seq")
    (folder / "NOTES.md").write_text("mine")
    exported = path_hash(folder)

    run({"variants": ["gpg"]})
    assert path_hash(folder) == exported
    run({f"profiles.smoke.{key}": value for key, value in change.items()})
    assert list(folder.iterdir()) == [folder / "NOTES.md"]
    assert bool(list(Path("runs/training").rglob("*.safetensors"))) == ("decode.max_length" in change)
