"""The paths that params.yaml names."""

import shutil
from pathlib import Path

import pytest
import toy
from projects import Project

from gpg.errors import ConfigError
from gpg.pipeline import paths
from gpg.text.pairs import load_pairs, write_pairs
from stages import download, intake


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
    (paths.RAW / "toy").mkdir(parents=True)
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
