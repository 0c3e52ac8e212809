import importlib
import logging
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
import torch
import toy
from accelerate.state import AcceleratorState
from projects import Project
from released import declare_todays_code
from ruamel.yaml import YAML

from gpg.files import write_json
from gpg.model import heads
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results import fingerprints
from gpg.settings.schema import PrepareSettings
from gpg.training.prepare.prepare import prepare_corpus
from gpg.training.prepare.prepared import Prepared
from stages import intake

# The models here are too small to gain from a second thread.
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """The pipeline's tests take longest, so one worker starts on them while the other does the rest."""
    items.sort(key=lambda item: item.get_closest_marker("pipeline") is None)


@pytest.fixture(autouse=True)
def _fresh_accelerator():
    """accelerate keeps one device and precision for a whole process."""
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    settings = PrepareSettings(vocabulary_size=600, max_source=40)
    prepare_corpus(toy.write_corpus(folder / "raw"), folder / "prepared", settings)
    return Prepared.open(folder / "prepared")


@pytest.fixture(scope="session")
def trained(prepared, tmp_path_factory):
    """From a variant's name to the folder of a model trained on the toy task."""

    @cache
    def folder_of(variant):
        folder, model = tmp_path_factory.mktemp(variant), toy.untrained(prepared, variant)
        toy.train(model, prepared, folder / "checkpoint")
        model.save(folder / "model")
        return folder / "model"

    return folder_of


@pytest.fixture
def add_head(tmp_path_factory, monkeypatch):
    """Adds a file to gpg/model/heads, as far as this process can tell, and gives back its name."""
    folder = tmp_path_factory.mktemp("heads")
    monkeypatch.setattr("gpg.model.heads.__path__", [*heads.__path__, str(folder)])

    def add(name, source):
        (folder / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return name

    yield add
    for file in folder.glob("*.py"):
        sys.modules.pop(f"{heads.__name__}.{file.stem}", None)


@pytest.fixture
def as_released(tmp_path_factory, monkeypatch):
    file = declare_todays_code(tmp_path_factory.mktemp("declared") / fingerprints.FILE.name)
    monkeypatch.setattr(fingerprints, "FILE", file)


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of a report's time."""
    monkeypatch.setattr("gpg.evaluation.report.plots.draw", lambda *_: (b"", b"", b""))


@pytest.fixture
def workspace(prepared, tmp_path, monkeypatch):
    """A working directory for stages that run in this process: the toy corpus, prepared, and params.yaml."""
    monkeypatch.chdir(tmp_path)
    # A command that an earlier test ran has taken the notices away from `caplog`.
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    shutil.copytree(prepared.folder, paths.PREPARED / "toy")
    records.stamp(paths.PREPARED / "toy")
    params = YAML().load(Path(__file__).parents[1] / "params.yaml")
    params.update(profile="smoke", corpora=["toy"])
    YAML().dump(params, tmp_path / "params.yaml")
    write_json(paths.survey_file("toy"), {})
    write_json(paths.RAW / "toy/corpus.json", {"written": {}, "official_counts": None})
    return tmp_path


@pytest.fixture
def plan(workspace):
    """Changes params.yaml, runs `intake`, and gives the planned runs by name."""

    def planned(changes):
        Project(workspace).set(changes)
        intake.main()
        return {run.name: run for run in Plan("toy").runs}

    return planned


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return toy.write_bert(tmp_path_factory.mktemp("bert"))
