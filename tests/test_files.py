"""A full disk or a kill leaves what was there, and the next attempt finishes."""

import logging
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest
import toy

from gpg.errors import terminal
from gpg.files import new_folder, path_hash
from gpg.settings.schema import PrepareSettings
from gpg.training.prepare.prepare import prepare_corpus


@contextmanager
def full_disk():
    """No file of this process can grow past a kilobyte."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("output", ["prepared", "model", "checkpoint"])
def test_a_full_disk_leaves_the_earlier_output_whole(prepared, tmp_path, output):
    def write(size):
        model = toy.untrained(prepared, "seq2seq", dropout=size / 10)
        if output == "prepared":
            prepare_corpus(prepared.folder.parent / "raw", tmp_path / "out", PrepareSettings(max_source=size))
        elif output == "model":
            model.save(tmp_path / "out")
        else:
            toy.train(model, prepared, tmp_path / "out", max_steps=size)

    write(1)
    before = path_hash(tmp_path)
    with pytest.raises(OSError, match="too large"), full_disk():
        write(2)
    assert path_hash(tmp_path) == before
    write(2)
    assert path_hash(tmp_path) != before


def test_a_fault_of_the_disk_is_one_line(monkeypatch):
    for name in ("handlers", "propagate", "level"):
        log = logging.getLogger("gpg")
        monkeypatch.setattr(log, name, getattr(log, name))
    with pytest.raises(SystemExit, match=r"^error: out: No space left.*free disk space\.$"), terminal():
        raise OSError(28, "No space left on device", "out")


def test_a_damaged_mlflow_store_is_one_line(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    imports = "from gpg.errors import *; from gpg.tracking.runs import *"
    code = f"{imports}\nwith terminal(), tracking(Path.cwd()): pass"
    (tmp_path / "mlflow.db").write_text("not a database" * 100)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=100
    )
    assert done.stderr.count("\n") == 1 and "mlflow.db" in done.stderr


def test_a_kill_leaves_the_earlier_output_and_the_next_run_clears_the_remains(tmp_path):
    with new_folder(tmp_path / "out") as folder:
        (folder / "file").write_text("first")
    killed = "with new_folder(Path('out')) as new: (new / 'file').write_text('half'); os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", f"from gpg.files import *\n{killed}"], cwd=tmp_path)
    assert (tmp_path / "out/file").read_text() == "first" and len(list(tmp_path.iterdir())) == 2
    with new_folder(tmp_path / "out") as folder:
        (folder / "file").write_text("second")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
