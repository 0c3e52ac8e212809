import re
from pathlib import Path

import pytest
from test_report import FACTS, FALLING, all_systems, made_up, sheet, sweep_of, write_report

from gpg.errors import ConfigError, DataError
from gpg.evaluation.report import plots
from gpg.pipeline import paths
from tools.studies import CLAIMS_PAGE, END, START, claims, claims_page, record

ROOT = Path(__file__).parents[1]
REPORT = paths.REPORTS / "smoke"


@pytest.fixture
def reported(workspace, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda plot, _: [f"<{plot.__name__} {n}>".encode() for n in range(3)])
    write_report(REPORT, "smoke", all_systems(), sweep_of(FALLING), {"news": FACTS})
    CLAIMS_PAGE.parent.mkdir()
    CLAIMS_PAGE.write_text(f"Before.\n{START}stale\n{END}After.\n")


def test_the_docs_table_of_claims_is_what_the_recorded_studies_give(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert CLAIMS_PAGE.read_text(encoding="utf-8") == claims_page(), "Run `make claims`."


def linked(study, page):
    return set(
        re.findall(r'(?:\]\(|href="|src="|srcset=")([\w/]+\.\w+)', (study / page).read_text(encoding="utf-8"))
    )


def test_a_study_keeps_its_page_plots_and_filled_sheets_and_its_notes(reported):
    study = paths.STUDIES / "first"
    study.mkdir(parents=True)
    notes = "# Notes\n\nThe task is to write\nheadlines.\n\nMore."
    for file in (study / "RUN.md", study / "mine.csv", REPORT / "summaries.jsonl", REPORT / "mine.png"):
        file.write_text(notes)
    record("first", whole=True)
    kept = {file.name for file in study.iterdir()}
    assert {"results.tex", "k.pdf"} < linked(study, "index.html") == linked(study, "README.md")
    assert kept == {"README.md", "index.html", "mine.csv", *linked(study, "index.html")}
    record("first")
    kept = {file.name for file in study.iterdir()}
    assert kept == {"README.md", "mine.csv", *linked(study, "README.md")}
    sheets = {
        f"{name}.csv" for name in ("results", "k_sweep", "summary", "comparisons", "pairwise", "claims")
    }
    copied = sheets | {"k.png", "abstraction.png", "copy_ratio.png"}
    assert kept == copied | {"README.md", "RUN.md", "mine.csv"}
    assert all((study / name).read_bytes() == (REPORT / name).read_bytes() for name in copied)
    assert {(study / name).read_text() for name in ("RUN.md", "mine.csv")} == {notes}
    top = (study / "README.md").read_text(encoding="utf-8").splitlines()[2]
    assert top.startswith("The task is to write headlines. [RUN.md](RUN.md)")


@pytest.mark.parametrize("study", sorted((ROOT / paths.STUDIES).iterdir()), ids=lambda study: study.name)
def test_a_recorded_study_has_its_task_and_no_dead_link_or_empty_sheet(study):
    top = (study / "README.md").read_text(encoding="utf-8").splitlines()[2]
    assert top.startswith("The task is to") and "(RUN.md)" in top
    assert all((study / name).exists() for name in linked(study, "README.md"))
    assert all(file.read_bytes().count(b"\n") > 1 for file in study.glob("*.csv"))


def test_recording_replaces_and_removes_only_what_a_recording_wrote(reported):
    record("first")
    assert "The task is to" in (paths.STUDIES / "first/RUN.md").read_text()
    write_report(REPORT, "smoke", all_systems(), [], {"news": FACTS})
    record("first")
    assert not (paths.STUDIES / "first/k_sweep.csv").exists()

    (paths.STUDIES / "second").mkdir()
    (paths.STUDIES / "second/README.md").write_text("Mine.")
    with pytest.raises(DataError, match="is no file of a recorded study"):
        record("second")
    assert [file.read_text() for file in (paths.STUDIES / "second").iterdir()] == ["Mine."]


def test_a_bad_name_or_report_leaves_the_studies_as_they_were(reported):
    record("first")
    before = sorted(paths.REPORTS.rglob("*"))
    with pytest.raises(ConfigError, match="STUDY"):
        record("../smoke")
    with pytest.raises(DataError, match=r"has no README\.md"):
        record("first", Path("docs"))
    assert sorted(paths.REPORTS.rglob("*")) == before


def test_the_table_has_every_studys_sizes_verdicts_and_intervals(reported):
    record("first")
    reversed_ = [made_up("gpg", like="pointer_gen"), made_up("pointer_gen", like="gpg")]
    write_report(
        REPORT, "smoke", reversed_, sweep_of({2: 0.6, 4: 0, 14: 0.3}), {"news": FACTS._replace(train=77)}
    )
    record("second")
    claims()
    page = CLAIMS_PAGE.read_text(encoding="utf-8")
    assert page == claims_page() and page.startswith("Before.") and page.endswith("After.\n")
    assert "| Training pairs | 3,000 | 77 |" in page
    assert "| **ROUGE gain** | **supported** | **contradicted** |" in page
    # Of the steps between a sweep's ends, only one that rises is shown.
    assert re.findall(r"k = \d+ below k = \d+", page) == ["k = 14 below k = 2", "k = 14 below k = 4"]
    for row in sheet(paths.STUDIES / "second", "claims.csv"):
        if row["claim"] == "ROUGE gain":
            assert (
                "**{:+.2f}** ({:+.2f} to {:+.2f})".format(
                    *(float(row[n]) for n in ("difference", "low", "high"))
                )
                in page
            )


def test_a_damaged_study_or_page_is_one_line(reported):
    record("first")
    (paths.STUDIES / "first/claims.csv").write_text("corpus\nnews\n")
    with pytest.raises(DataError, match="Record the study again"):
        claims()
    CLAIMS_PAGE.write_text("No markers.\n")
    with pytest.raises(DataError, match="lacks the line"):
        claims()
