"""Other people's summaries in the report, and what is refused before any training."""

import json
from pathlib import Path

import pytest
import toy
from test_report import FACTS, pages, sheet, write_report

from gpg.errors import ConfigError, DataError
from gpg.evaluation.record import Evaluation
from gpg.evaluation.score import score_files
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.scorable import check_scorable
from gpg.text.pairs import write_pairs
from stages import evaluate


@pytest.fixture
def pairs(workspace, prepared):
    toy.write_corpus(paths.RAW / "toy")
    return list(prepared.text("test"))


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def test_a_system_has_every_figure_that_needs_no_model_and_paired_tests(plan, pairs, trained, no_plots):
    Path("half.txt").write_text(lines(f"{pair.summary.split()[0]} waits" for pair in pairs))
    Path("right.jsonl").write_text(lines(json.dumps({"id": p.id, "summary": p.summary}) for p in pairs[::-1]))
    systems = {"half": {"toy": "half.txt", "xsum": "not-read.txt"}, "right": {"toy": "right.jsonl"}}
    for run in plan({"variants": ["pointer_gen", "gpg"], "k_sweep": [], "systems": systems}).values():
        toy.place_as_trained(run, trained(run.variant))
    check_scorable(Plan("toy"))
    evaluate.main("toy")
    results = [Evaluation.load(file) for file in (paths.EVALUATION / "toy").glob("*.json")]
    write_report(folder := Path("report"), "smoke", results, [], {"toy": FACTS})

    rows = {row["variant"]: row for row in sheet(folder, "results.csv")}
    assert list(rows) == ["lead", "pointer_gen", "gpg", "half", "right"]
    scores = score_files(Path("half.txt"), paths.RAW / "toy/test.jsonl")
    assert {name: float(rows["half"][name]) for name in scores} == scores
    assert [rows["right"][name] for name in ("rouge1", "nn1", "written_form", "ppl_word")] == [
        "100.0",
        "50.0",
        "100.0",
        "",
    ]
    tests = {
        (r["variant"], r["baseline"]): r for r in sheet(folder, "comparisons.csv") if r["metric"] == "rouge1"
    }
    assert {("half", "pointer_gen"), ("half", "gpg")} <= tests.keys()
    assert tests["half", "gpg"]["finding"] == "True"
    assert all(
        "in ROUGE-1, half is" in page and "half and right were written elsewhere" in page
        for page in pages(folder)
    )
    assert "right is the best" not in pages(folder)[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("short.txt", "mill closes\n" * 29, r"short.txt: 29 predictions, but data/raw/toy/test.jsonl has 30"),
        ("other.jsonl", '{"id": "x", "summary": "mill"}\n', r"other.jsonl:1: id 'x' has no reference"),
    ],
)
def test_a_file_that_does_not_match_the_test_pairs_is_refused(plan, pairs, name, text, message):
    Path(name).write_text(text)
    plan({"systems": {"theirs": {"toy": name}}})
    with pytest.raises(DataError, match=message):
        check_scorable(Plan("toy"))


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ({"gpg": {"toy": "a.txt"}}, "systems.gpg: this name is taken"),
        ({"lead": {"toy": "a.txt"}}, "systems.lead: this name is taken"),
        ({"theirs": {"tyo": "a.txt"}}, "systems.theirs.tyo: no such corpus"),
        ({"theirs": {"toy": "models/toy/a.txt"}}, "which the pipeline replaces"),
        ({"theirs": {"toy": "a.txt"}}, "a.txt: no such file"),
    ],
)
def test_a_wrong_name_or_path_is_refused_at_intake(plan, systems, message):
    with pytest.raises((ConfigError, DataError), match=message):
        plan({"systems": systems})


def test_a_faithfulness_share_that_draws_too_few_pairs_is_refused(plan, pairs):
    def check(share, test_sets):
        settings = {"faithfulness": "owner/nli", "faithfulness_share": share}
        plan({"profiles.smoke.evaluate": settings, "test_sets": test_sets})
        check_scorable(Plan("toy"))

    write_pairs(paths.RAW / "toy/test.jsonl", toy.pairs(200))
    write_pairs(Path("few.jsonl"), toy.pairs(40))
    check(0.25, {})
    with pytest.raises(
        ConfigError, match=r"0.05 draws \d+ of 200 test pairs of toy, and an interval needs 30"
    ):
        check(0.05, {})
    with pytest.raises(ConfigError, match="of 40 test pairs of few"):
        check(0.25, {"few": "few.jsonl"})


def test_a_split_with_no_reference_is_refused(plan, pairs):
    write_pairs(paths.RAW / "toy/test.jsonl", (pair._replace(summary="") for pair in pairs))
    plan({})
    with pytest.raises(DataError, match="no pair has a reference"):
        check_scorable(Plan("toy"))
