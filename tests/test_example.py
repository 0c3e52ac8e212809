"""The model that ships with the project does what the README and its card say."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gpg.cli import app

ROOT = Path(__file__).parents[1]
MODEL = ROOT / "examples/arxiv-titles"
STUDY = ROOT / "reports/studies/arxiv-titles"
TEST_PAIRS = ROOT.parent / "shared/data/arxiv/test.jsonl.gz"


def gpgsum(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


def scores_on_card():
    return re.findall(r"ROUGE-.: \*\*(.*?)\*\*", (MODEL / "README.md").read_text(encoding="utf-8"))


def test_it_is_at_most_20_mb():
    assert sum(file.stat().st_size for file in MODEL.iterdir()) <= 20e6


def test_the_readme_shows_what_it_writes(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    readme, one = Path("README.md").read_text(encoding="utf-8"), tmp_path / "one.jsonl"
    one.write_bytes(Path("examples/abstracts.jsonl").read_bytes().splitlines(keepends=True)[-1])
    runs = re.findall(r"\$ gpgsum (summarize --model examples/.*)\n(.*\n)", readme)
    assert len(runs) == 4
    for command, shown in runs:
        assert gpgsum(*(one if part == one.name else part for part in shlex.split(command))) == shown


def test_plain_titles_are_the_traced_ones():
    command = "summarize", "--model", MODEL, ROOT / "examples/abstracts.jsonl"
    traced = [json.loads(line)["summary"] for line in gpgsum(*command, "--json").splitlines()]
    assert gpgsum(*command).splitlines() == traced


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
    # The study's search had a shortlist for each source position, not for each piece.
    assert list(scores.values()) == pytest.approx(list(map(float, scores_on_card())), abs=0.1)


def test_the_readmes_results_are_the_studys():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    with (STUDY / "results.csv").open(encoding="utf-8", newline="") as file:
        models = [row for row in csv.DictReader(file) if row["seed"]]
    assert len(models) == 4
    for row in models:
        names = "rouge1", "rouge2", "rougeL", "ppl_word", "nn2", "point_copied", "point_edited"
        assert " | ".join([f"`{row['variant']}`", *(f"{float(row[name]):.1f}" for name in names)]) in readme


@pytest.mark.skipif(not TEST_PAIRS.exists(), reason="needs the arXiv pairs in ../shared/data")
def test_the_studys_titles_give_the_scores_of_the_card():
    scores = json.loads(gpgsum("score", STUDY / "titles/gpg.txt", TEST_PAIRS))
    # The study's model still had its rare words.
    assert list(scores.values()) == pytest.approx(list(map(float, scores_on_card())), abs=0.03)
