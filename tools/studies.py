"""`make record` and `make claims`: keeps a report as a study, and tabulates the studies in the docs."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from pydantic import RootModel

from gpg.errors import DataError
from gpg.evaluation.claims import FALLS_WITH_K
from gpg.evaluation.report.page import Cell, Table, render
from gpg.evaluation.report.report import TITLE, files_to_share
from gpg.evaluation.report.tables import ABSENT, signed_cell, verdict_cell
from gpg.evaluation.significance import Interval
from gpg.evaluation.study import LABELS
from gpg.files import new_file, write_files
from gpg.pipeline import paths
from gpg.pipeline.publishing.users_files import own_report
from gpg.settings.params import read_params
from gpg.settings.schema import Name, parse
from tools import run_tool

log = logging.getLogger(__name__)

CLAIMS_PAGE = Path("docs/claims.md")
START, END = "<!-- make claims: start -->\n", "<!-- make claims: end -->\n"
RUN_NOTES = "RUN.md"
TASK = "The task is to"  # The paragraph of the notes that opens so is also shown on the study's page.


def record(name: str, report: Path | None = None, quote: bool = False, whole: bool = False) -> None:
    """Copies the current profile's report, or another, to reports/studies/NAME. Other files there stay.

    With --quote it keeps the test pairs that were drawn at random, for a corpus whose licence allows that.
    With --whole it keeps the HTML page, the LaTeX tables and the PDFs too.
    """
    study = paths.STUDIES / parse(RootModel[Name], name, "make record", "STUDY").root
    report = report or paths.REPORTS / read_params().profile
    for needed in ("README.md", "results.csv", "claims.csv", *["index.html"] * whole):
        if not (report / needed).is_file():
            raise DataError(
                f"{report}: has no {needed}. Run the pipeline, or set REPORT to a report's folder."
            )
    files = files_to_share(own_report(report), quote, whole)
    earlier = _recorded_files(study)
    if foreign := [name for name in files if name not in earlier and (study / name).exists()]:
        raise DataError(
            f"{study / foreign[0]}: is no file of a recorded study. Move it, or set another STUDY."
        )
    task = f"{TASK} write a summary of each text of {', '.join(_rows_by_corpus(report / 'results.csv'))}."
    if not (study / RUN_NOTES).exists():
        files[RUN_NOTES] = f"# How this study was made\n\n{task}\n".encode()
    elif found := re.search(rf"(?ms)^{TASK}.*?(?=\n\n|\Z)", (study / RUN_NOTES).read_text(encoding="utf-8")):
        task = " ".join(found[0].split())
    write_files(study, files | _with_task(files, task))
    for name in earlier - files.keys():
        (study / name).unlink(missing_ok=True)
    log.info("Recorded %s. Say how it was made in its %s, and run `make claims`.", study, RUN_NOTES)


def _with_task(files: dict[str, bytes], task: str) -> dict[str, bytes]:
    """The pages, with the task and a link to the notes below their titles."""
    said = "says how this study was made."
    tops = {
        "README.md": ("\n", f"\n{task} [{RUN_NOTES}]({RUN_NOTES}) {said}\n"),
        "index.html": ("</h1>\n", f'<p>{escape(task)} <a href="{RUN_NOTES}">{RUN_NOTES}</a> {said}</p>\n'),
    }
    return {
        name: files[name].decode().replace(title_end, title_end + top, 1).encode()
        for name, (title_end, top) in tops.items()
        if name in files
    }


def _recorded_files(study: Path) -> set[str]:
    """What an earlier recording wrote: its pages, and the files that they link to."""
    pages = {name: study / name for name in ("README.md", "index.html") if (study / name).exists()}
    texts = {name: page.read_text(encoding="utf-8") for name, page in pages.items()}
    ours = {name: text for name, text in texts.items() if re.search(rf"(\A# |<title>){TITLE}", text)}
    links = re.findall(r'(?:href="|src="|srcset="|\]\()((?:narrow/)?\w+\.\w+)[")]', "".join(ours.values()))
    return {*ours, *links} - {RUN_NOTES}


def _rows_by_corpus(path: Path) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, restval=""):
            found.setdefault(row["corpus"], []).append(row)
    return found


def _column(checks: list[dict[str, str]], results: list[dict[str, str]]) -> Iterator[tuple[str, Cell, Cell]]:
    """One corpus of one study: each cell, after the claim that it stands under and the name of its row."""
    yield "", Cell("Training pairs"), Cell(f"{int(results[0]['train_pairs']):,}")
    yield "", Cell("Test pairs"), Cell(f"{int(results[0]['test_pairs']):,}")
    yield "", Cell("Seeds, at most"), Cell(str(len({row["seed"] for row in results} - {""})))
    # The sweep's first test is of its two ends. A step between them counts only if it rises.
    steps = [row for row in checks if row["claim"] == FALLS_WITH_K][1:]
    for row in checks:
        yield row["claim"], Cell(row["claim"], tone="strong"), verdict_cell(row["verdict"])
        if row["difference"] and (row not in steps or row["check_verdict"] == "contradicted"):
            interval = Interval(float(row["low"]), float(row["high"])) if row["low"] else None
            cell = signed_cell(float(row["difference"]), interval, row["check_verdict"] != "inconclusive")
            yield row["claim"], Cell(row["check"], LABELS[row["metric"]]), cell


def claims_table(folders: Iterable[Path]) -> Table:
    """From the CSV files alone, a column for each study: its sizes, and each verdict above its tests."""
    titles: list[str] = []
    cells: dict[str, dict[Cell, dict[str, Cell]]] = {}  # By claim, row and column.
    for folder in folders:
        try:
            checks, results = _rows_by_corpus(folder / "claims.csv"), _rows_by_corpus(folder / "results.csv")
            for corpus in checks:
                titles.append(folder.name if len(checks) == 1 else f"{folder.name}: {corpus}")
                for claim, name, cell in _column(checks[corpus], results[corpus]):
                    cells.setdefault(claim, {}).setdefault(name, {})[titles[-1]] = cell
        except (LookupError, ValueError, csv.Error):
            raise DataError(
                f"{folder}: claims.csv or results.csv is not as a report writes it. Record the study again."
            ) from None
    rows = [
        [name, *(row.get(title, ABSENT) for title in titles)]
        for of_claim in cells.values()
        for name, row in of_claim.items()
    ]
    return Table("", ["Claim, and its tests", *titles], rows)


def claims_page() -> str:
    """The page as it should be: its own text, with the recorded studies' table between the markers."""
    before, _, rest = CLAIMS_PAGE.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise DataError(f"{CLAIMS_PAGE}: lacks the line {START.strip()} or {END.strip()}. Put it back.")
    folders = sorted(path for path in paths.STUDIES.glob("[!.]*") if path.is_dir())
    if not folders:
        raise DataError(f"{paths.STUDIES}: holds no study. Run `make record STUDY=name`.")
    return f"{before}{START}{render('md', '', [claims_table(folders)])}\n{END}{after}"


def claims() -> None:
    """Writes the table in docs/claims.md again, from the recorded studies."""
    page = claims_page()
    with new_file(CLAIMS_PAGE) as temporary:
        temporary.write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    run_tool(record, claims)
