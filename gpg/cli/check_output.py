"""What `gpgsum check` prints and writes: lines to read, JSON Lines, a spreadsheet and a page."""

import codecs
import csv
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from gpg.api.checking import CheckResult
from gpg.api.documents import Document
from gpg.api.explaining import write_page
from gpg.errors import ConfigError, GpgError
from gpg.files import new_file
from gpg.progress import progress_bar
from gpg.text.display import inert_cell, inert_json, visible
from gpg.text.words import Span
from gpg.tracing.checking.results import Checked, verdict_of
from gpg.tracing.checking.review import NO_VERDICT, Entry, entry, review_page
from gpg.tracing.page import check_replaceable

log = logging.getLogger(__name__)

HEADER = ("row", "id", "risk", "verdict", "riskiest_sentence", "reasons", "passage", "summary")
JSON_FIELDS = ("summary", "words", "truncated", "id", "risk", "sentences")


class Outputs:
    def __init__(self, as_json: bool, sheet: Path | None, page: Path | None) -> None:
        """Refuses a path that cannot be used, before any work."""
        self.as_json, self.sheet, self.page = as_json, sheet, page
        self.risks: list[tuple[str, float | None]] = []
        if sheet and page and sheet.resolve() == page.resolve():
            raise ConfigError(f"check: --csv and --html are both {page}. Give each its own file.")
        if sheet:
            _check_sheet_replaceable(sheet)
        if page:
            check_replaceable(page)
        for path in filter(None, [sheet, page]):
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise ConfigError(f"check: {path} cannot be written in {folder}. Give another path.")

    def write(self, results: Iterable[CheckResult]) -> None:
        prints = self.as_json or not (self.sheet or self.page)
        rows: list[dict[str, Any]] = []
        entries: list[Entry] = []
        # Lines on a terminal are their own progress.
        shown = progress_bar("check", " summaries", iterable=results, disable=prints and sys.stdout.isatty())
        for number, (document, result) in enumerate(shown, 1):
            name = result.id or f"row {number}"
            self.risks.append((name, result.risk))
            if prints:  # One write for each, so that Ctrl-C leaves whole lines.
                sys.stdout.write(_json(document, result) if self.as_json else _lines(name, document, result))
                sys.stdout.flush()
            if self.sheet:
                rows.append(_row(number, document, result))
            if self.page:
                entries.append(entry(number, document.given_text, result, _others(document, ())))
        if self.sheet:
            _write_sheet(self.sheet, rows)
        if self.page:
            write_page(self.page, review_page(entries))
        counts = Counter(verdict_of(risk) or f"with {NO_VERDICT}" for _, risk in self.risks)
        log.info(
            "Summaries: %s.", ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
        )

    def fail_over(self, most: float) -> None:
        over = [name for name, risk in self.risks if risk is not None and risk > most]
        unjudged = [name for name, risk in self.risks if risk is None]
        faults = [
            f"{len(names):,} of {len(self.risks):,} summaries {fault} (the first is {names[0]})"
            for names, fault in [(over, f"have a risk over {most:g}"), (unjudged, "have no verdict")]
            if names
        ]
        if faults:
            raise GpgError(f"--fail-over: {', and '.join(faults)}. Review them.")


def _others(document: Document, taken: Collection[str]) -> dict[str, Any]:
    """The file's other columns, as plain JSON values. One that has a name of ours gets a prefix."""
    given = json.loads(to_json(document.others or {}, inf_nan_mode="null", bytes_mode="base64", fallback=str))
    others = {}
    for name, value in given.items():
        free = name
        while free in taken or (free != name and free in given):
            free = f"input_{free}"
        others[free] = value
    return others


def _json(document: Document, result: Checked) -> str:
    return (
        inert_json(json.dumps(result.as_dict() | _others(document, JSON_FIELDS), ensure_ascii=False)) + "\n"
    )


def _quoted(text: str, spans: Iterable[Span]) -> str:
    return " … ".join(" ".join(text[start:end].split()) for start, end in spans)


def _lines(name: str, document: Document, result: Checked) -> str:
    """The summary's verdict, and then each sentence that is not supported."""
    risk = "" if result.risk is None else f" (risk {result.risk:.2f})"
    lines = [f"{' '.join(name.split())}: {verdict_of(result.risk) or NO_VERDICT}{risk}"]
    for one in result.sentences:
        if one.verdict != "supported":
            lines.append(f"  {one.verdict or NO_VERDICT}: {_quoted(result.summary, [one.summary_span])}")
            lines += [f"    - {reason}" for reason in one.reasons]
            lines += [f"    source: {_quoted(document.given_text, [span])}" for span in one.source_spans]
    return visible("\n".join(lines)) + "\n"


def _row(number: int, document: Document, result: Checked) -> dict[str, Any]:
    row = {"row": number, "id": result.id, "risk": result.risk, "verdict": verdict_of(result.risk)}
    riskiest = result.riskiest()
    row["riskiest_sentence"] = _quoted(result.summary, [riskiest.summary_span])
    row["reasons"] = "; ".join(riskiest.reasons)
    row["passage"] = _quoted(document.given_text, riskiest.source_spans)
    row["summary"] = result.summary
    for name, value in _others(document, HEADER).items():
        row[name] = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    return row


def _check_sheet_replaceable(path: Path) -> None:
    if not os.path.lexists(path):
        return
    ours, first = ",".join(HEADER).encode(), b""
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline(1000).removeprefix(codecs.BOM_UTF8).rstrip()
    if first != ours and not first.startswith(ours + b","):
        raise ConfigError(
            f"--csv: {path} exists, and is no table that gpgsum check wrote. Give another name."
        )


def _write_sheet(path: Path, rows: list[dict[str, Any]]) -> None:
    names = list(dict.fromkeys([*HEADER, *(name for row in rows for name in row)]))
    _check_sheet_replaceable(path)  # Again, since the work may have taken long.
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    with new_file(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert_cell, names))
        for row in rows:
            writer.writerow(
                inert_cell(cell) if isinstance(cell, str) else cell for cell in map(row.get, names)
            )
    log.info("Open %s", path)
