import re
from pathlib import Path

import pytest
from test_report import FACTS, FALLING, all_systems, made_up, sheet, sweep_of

from gpg.errors import ConfigError, DataError
from gpg.evaluation.report import plots
from gpg.evaluation.report.report import write_report
from gpg.pipeline import paths
from tools.studies import CLAIMS_PAGE, END, START, claims, claims_page, record

ROOT = Path(__file__).parents[1]
REPORT = paths.REPORTS / "smoke"


@pytest.fixture
def reported(workspace, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda plot, _, columns, form: f"<{plot.__name__} {columns}>".encode())
    write_report(REPORT, "smoke", all_systems(), sweep_of(FALLING), {"news": FACTS})
    CLAIMS_PAGE.parent.mkdir()
    CLAIMS_PAGE.write_text(f"Before.\n{START}stale\n{END}After.\n")


def test_the_docs_table_of_claims_is_what_the_recorded_studies_give(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert CLAIMS_PAGE.read_text(encoding="utf-8") == claims_page(), "Run `make claims`."


def test_a_study_is_the_reports_own_files_and_keeps_its_notes(reported):
    study, names = paths.STUDIES / "first", {file.name for file in REPORT.iterdir()}
    study.mkdir(parents=True)
    mine = {"RUN.md", "mine.csv"}
    for file in (*(study / name for name in mine), REPORT / "summaries.jsonl"):
        file.write_text("Mine.")
    record("first")
    record("first")
    assert {file.name for file in study.iterdir()} == names - {"examples.jsonl"} | mine | {"narrow"}
    assert {(study / name).read_text() for name in mine} == {"Mine."}
    assert all(
        (study / n).read_bytes() == (REPORT / n).read_bytes()
        for n in names - {"index.html", "examples.jsonl"}
    )
    links = re.findall(r'(?:src|srcset)="([^"]*)', (study / "index.html").read_text(encoding="utf-8"))
    assert sorted(links) == sorted(str(file.relative_to(study)) for file in study.rglob("*.png")) != []
    assert (study / "narrow/k.png").read_bytes() == b"<plot_k 1>"


def test_recording_replaces_and_removes_only_what_a_recording_wrote(reported):
    record("first")
    (REPORT / "k.pdf").unlink()
    record("first")
    assert not (paths.STUDIES / "first/k.pdf").exists()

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
