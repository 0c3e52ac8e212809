"""The paths that params.yaml names."""

import shutil
from pathlib import Path

import pytest
import toy
from projects import Project

from gpg.errors import ConfigError, DataError
from gpg.files import path_hash
from gpg.pipeline import paths
from gpg.settings.params import WATCHED_SECTIONS
from gpg.text.pairs import load_pairs, write_pairs
from stages import download, intake, run_stage


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("files.toy", "data/raw/toy/pairs.csv"),
        ("files.toy", "data/raw"),
        ("files.toy", "link/pairs.csv"),
        ("files.unused", "models/toy/../toy/pairs.csv"),
        ("test_sets.more", "runs/evaluation/toy/more.jsonl"),
        ("links.mine", "reports/smoke/links.jsonl"),
        ("align.encoder", "data/alignment/toy/bert"),
    ],
)
def test_a_path_that_a_stage_would_replace_is_refused(workspace, key, path):
    Path("link").symlink_to(paths.RAW / "toy")
    Project(workspace).set({key: path})
    with pytest.raises(ConfigError, match="Move your files to data/external/"):
        intake.main()


@pytest.mark.parametrize("path", ["data/external/pairs.jsonl", "data/raw/pairs.jsonl", "../beside.jsonl"])
def test_an_experiments_copy_reads_an_untracked_corpus_as_it_is_now(workspace, monkeypatch, path):
    Project(workspace).set({"files.toy": path})
    Path(path).parent.mkdir(exist_ok=True)
    write_pairs(Path(path), toy.pairs(50))
    intake.main()
    before = paths.source_file("toy").read_text()
    write_pairs(Path(path), [pair._replace(summary="edited") for pair in toy.pairs(50)])

    copy = workspace / ".dvc/tmp/copy"
    shutil.copytree(paths.INTAKE, copy / paths.INTAKE)
    shutil.copy("params.yaml", copy)
    monkeypatch.setenv("DVC_ROOT", str(workspace))
    monkeypatch.chdir(copy)
    intake.main()
    download.main("toy")
    assert paths.source_file("toy").read_text() != before
    assert {pair.summary for pair in load_pairs(paths.RAW / "toy/train.jsonl")} == {"edited"}


def test_a_folder_of_the_users_in_a_corpus_place_is_never_replaced(plan):
    write_pairs(Path("pairs.jsonl"), toy.pairs(50))
    plan({"files.toy": "pairs.jsonl"})
    (paths.RAW / "toy/corpus.json").unlink()
    (paths.RAW / "toy/train.jsonl").write_text("Mine.")
    with pytest.raises(DataError, match="did not write"):
        download.main("toy")
    assert (paths.RAW / "toy/train.jsonl").read_text() == "Mine."


def test_splits_outlive_their_file_until_it_has_to_be_read_again(plan):
    write_pairs(Path("pairs.jsonl"), toy.pairs(50))
    plan({"files.toy": "pairs.jsonl"})
    download.main("toy")
    before = path_hash(paths.RAW)
    Path("pairs.jsonl").unlink()
    plan({})
    download.main("toy")
    assert path_hash(paths.RAW) == before
    with pytest.raises(DataError, match="must be read again"):
        plan({"columns.toy.group_column": "id"})


def test_a_profile_gets_the_sections_that_dvc_watches_and_a_whole_one_stays_as_written(workspace, plan):
    written = Path("params.yaml").read_bytes()
    intake.main()
    assert Path("params.yaml").read_bytes() == written
    assert plan({"profile": "mine", "profiles.mine": {"train": {"epochs": 7}}})["gpg-1"].train.epochs == 7
    assert Project(workspace).get("profiles.mine").keys() == set(WATCHED_SECTIONS)
    assert "# Trainings at once." in Path("params.yaml").read_text()


def test_a_stage_during_which_the_params_change_fails(workspace, monkeypatch):
    def stage():
        Project(workspace).set({"k": 5})

    monkeypatch.setattr("sys.argv", ["stage"])
    with pytest.raises(SystemExit, match="changed while this stage ran"):
        run_stage(stage)
