"""The table of the paper's claims across recorded studies, made from their CSV files alone."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gpg.errors import DataError
from gpg.evaluation.claims import FALLS_WITH_K
from gpg.evaluation.report.page import Cell, Table
from gpg.evaluation.report.tables import ABSENT, signed_cell
from gpg.evaluation.significance import Interval
from gpg.evaluation.study import LABELS

Row = dict[str, str]


class _Column(NamedTuple):
    """One corpus of one study. Its cells are keyed by the first cell of their row."""

    title: str
    sizes: dict[Cell, Cell]
    verdicts: dict[str, Cell]  # By claim.
    tests: dict[str, dict[Cell, Cell]]  # By claim.


def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, restval=""))


def _sizes(results: Sequence[Row]) -> dict[Cell, Cell]:
    seeds = {row["seed"] for row in results} - {""}
    return {
        Cell("Training pairs"): Cell(f"{int(results[0]['train_pairs']):,}"),
        Cell("Test pairs"): Cell(f"{int(results[0]['test_pairs']):,}"),
        Cell("Seeds, at most"): Cell(str(len(seeds))),
    }


def _tests(claim: str, checks: Sequence[Row]) -> Iterator[tuple[Cell, Cell]]:
    for index, row in enumerate(checks):
        # The sweep's first test is of its two ends. A step between them counts only if it rises.
        idle_step = claim == FALLS_WITH_K and index > 0 and row["check_verdict"] != "contradicted"
        if row["difference"] and not idle_step:
            interval = Interval(float(row["low"]), float(row["high"])) if row["low"] else None
            finding = row["check_verdict"] != "inconclusive"
            cell = signed_cell(float(row["difference"]), interval, finding)
            yield Cell(row["check"], LABELS[row["metric"]]), cell


def _columns(folder: Path) -> Iterator[_Column]:
    claims, results = _read(folder / "claims.csv"), _read(folder / "results.csv")
    corpora = list(dict.fromkeys(row["corpus"] for row in claims))
    for corpus in corpora:
        by_claim: dict[str, list[Row]] = {}
        for row in claims:
            if row["corpus"] == corpus:
                by_claim.setdefault(row["claim"], []).append(row)
        yield _Column(
            folder.name if len(corpora) == 1 else f"{folder.name}: {corpus}",
            _sizes([row for row in results if row["corpus"] == corpus]),
            {claim: Cell(rows[0]["verdict"], tone=rows[0]["verdict"]) for claim, rows in by_claim.items()},
            {claim: dict(_tests(claim, rows)) for claim, rows in by_claim.items()},
        )


def _side_by_side(columns: Sequence[dict[Cell, Cell]]) -> Iterator[list[Cell]]:
    for name in dict.fromkeys(name for column in columns for name in column):
        yield [name, *(column.get(name, ABSENT) for column in columns)]


def claims_table(folders: Iterable[Path]) -> Table:
    """A column for each study: its data sizes, then each claim's verdict above its tests."""
    columns: list[_Column] = []
    for folder in folders:
        try:
            columns += _columns(folder)
        except (LookupError, ValueError, csv.Error):
            raise DataError(
                f"{folder}: claims.csv or results.csv is not as a report writes it. Record the study again."
            ) from None
    rows = list(_side_by_side([column.sizes for column in columns]))
    for claim in dict.fromkeys(claim for column in columns for claim in column.verdicts):
        rows.append([Cell(claim, tone="strong"), *(column.verdicts.get(claim, ABSENT) for column in columns)])
        rows += _side_by_side([column.tests.get(claim, {}) for column in columns])
    return Table("", ["Claim, and its tests", *(column.title for column in columns)], rows)
