"""The model that ships with the project does what the README and its card say."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gpg.cli import app

ROOT = Path(__file__).parents[1]
MODEL = ROOT / "examples/arxiv-titles"
TEST_PAIRS = ROOT.parent / "shared/data/arxiv/test.jsonl.gz"


def gpgsum(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


def test_it_is_at_most_20_mb():
    assert sum(file.stat().st_size for file in MODEL.iterdir()) <= 20e6


def test_the_readme_shows_what_it_writes(monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = Path("README.md").read_text(encoding="utf-8")
    command, shown = re.search(r"\$ gpgsum (summarize --model examples/.*)\n([^$]*)", readme).groups()
    assert gpgsum(*shlex.split(command)) == shown


def test_explaining_cuts_no_word_of_a_title_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = gpgsum("explain", "--model", MODEL, ROOT / "examples/abstracts.jsonl")
    assert re.search(r"(?m)^ +Reconstruction +reconstruction ", shown)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.skipif(not TEST_PAIRS.exists(), reason="needs the arXiv pairs in ../shared/data")
def test_it_gives_the_scores_of_its_card(tmp_path):
    (tmp_path / "titles.txt").write_text(gpgsum("summarize", "--model", MODEL, TEST_PAIRS), encoding="utf-8")
    scores = json.loads(gpgsum("score", tmp_path / "titles.txt", TEST_PAIRS))
    on_card = re.findall(r"ROUGE-.: \*\*(.*?)\*\*", (MODEL / "README.md").read_text(encoding="utf-8"))
    # Another CPU's rounding may turn a close choice.
    assert list(scores.values()) == pytest.approx(list(map(float, on_card)), abs=0.03)
