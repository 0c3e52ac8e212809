"""Checks a raw corpus before training. It drops nothing, and reports in JSON and on a page to read."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpg.corpora.checks.measures import measure_corpus
from gpg.corpora.checks.suite import content_checks, run_checks, structure_checks
from gpg.corpora.raw import FORMAT_VERSION as RAW_VERSION
from gpg.corpora.raw import MANIFEST
from gpg.errors import DataError, visible
from gpg.files import new_folder, read_manifest, write_manifest
from gpg.settings.schema import PrepareSettings
from gpg.text.pairs import split_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
Result = Mapping[str, Any]


def validate_corpus(raw: Path, out: Path, settings: PrepareSettings) -> None:
    """Writes result.json and README.md into `out`, then raises DataError if the corpus cannot be used."""
    manifest = read_manifest(raw / MANIFEST, RAW_VERSION)
    splits, checks = {}, []
    for split, frame in measure_corpus(raw).items():
        read, official = manifest["counts"][split], (manifest["official_counts"] or {}).get(split)
        file, left_out, words = split_file(raw, split), read - manifest["written"][split], {}
        found = list(run_checks(frame, file, structure_checks(official, left_out)))
        if all(check["passed"] for check in found):
            found += run_checks(frame, file, content_checks(split, settings, "columns_named" in manifest))
            words["source"] = _lengths(frame["source_words"], settings.max_source)
            words["summary"] = _lengths(
                frame["summary_words"], settings.max_summary if split == "train" else None
            )
        splits[split] = {"rows": len(frame), "read": read, "words": words}
        checks += [{"split": split} | check for check in found]

    failed = [check for check in checks if not check["passed"]]
    errors = [check for check in failed if check["severity"] == "error"]
    name = manifest["name"]
    result = {
        "corpus": name,
        "passed": not errors,
        "splits": splits,
        "skipped": manifest["skipped"],
        "read_as": manifest.get("read_as", []),
        "checks": checks,
    }
    with new_folder(out) as folder:
        write_manifest(folder / "result.json", FORMAT_VERSION, result)
        (folder / "README.md").write_text(render(result), encoding="utf-8", newline="\n")
    if errors:
        raise DataError(f"{name}: {describe(errors[0])} The report is in {out / 'README.md'}.")
    for check in failed:
        log.warning("%s: %s", name, describe(check))
    log.info("%s: %d warning(s). The report is in %s.", name, len(failed), out / "README.md")


def _lengths(words: pd.Series, limit: int | None) -> dict[str, Any]:
    lengths = words.to_numpy(np.int64)
    excess = np.maximum(lengths - limit, 0) if limit else np.zeros(1)
    median, p95, longest = np.percentile(lengths, [50, 95, 100], method="higher").tolist()
    return {
        "median": median,
        "p95": p95,
        "longest": longest,
        "limit": limit,
        "rows_cut": int(np.count_nonzero(excess)),
        "words_cut_percent": round(100 * float(excess.sum() / max(lengths.sum(), 1)), 1),
    }


def describe(finding: Result) -> str:
    """A failed check in one line."""
    ids = ", ".join(" ".join(row_id.split())[:60] for row_id in finding["example_ids"])
    return f"{finding['split']}: {finding['fault']}{f' (ids {ids})' if ids else ''}. {finding['remedy']}"


def render(result: Result) -> str:
    failed = [check for check in result["checks"] if not check["passed"]]
    verdict = "The corpus can be used." if result["passed"] else "**The run stops here.**"
    lines = [
        f"# Data report: {result['corpus']}",
        "",
        f"{verdict} {len(result['checks']) - len(failed)} of {len(result['checks'])} checks passed. "
        "An id is the row's own, or its position among the data rows, as `gpgsum corpus` prints it.",
    ]
    for severity, heading in (("error", "Errors"), ("warning", "Warnings")):
        if found := [f"- {_escaped(describe(check))}" for check in failed if check["severity"] == severity]:
            lines += ["", f"## {heading}", "", *found]

    lines += ["", "## Rows", ""]
    lines += _table(
        ("Split", "Rows", "Before any cap"),
        ((split, f"{of['rows']:,}", f"{of['read']:,}") for split, of in result["splits"].items()),
    )
    if result["read_as"]:
        lines += ["", "The files were read as:", "", *(f"- {_escaped(note)}" for note in result["read_as"])]
    if result["skipped"]:
        lines += ["", "Skipped on reading:", ""]
        lines += [f"- {reason}: {count:,}" for reason, count in result["skipped"].items()]

    lines += [
        "",
        "## Lengths",
        "",
        "These are counts of words. The limits `max_source` and `max_summary` count pieces, and a word is "
        "one piece or more, so at least this much is cut. References in validation and test are never cut.",
        "",
    ]
    lines += _table(
        ("Split", "Side", "Median", "95th percentile", "Longest", "Limit", "Rows cut", "Words cut (%)"),
        (
            (split, side, *n.values())
            for split, of in result["splits"].items()
            for side, n in of["words"].items()
        ),
    )
    lines += ["", "## Every check", ""]
    lines += _table(
        ("Split", "Check", "Result", "Rows"),
        (
            (
                check["split"],
                check["name"],
                "passed" if check["passed"] else check["severity"],
                check["count"],
            )
            for check in result["checks"]
        ),
    )
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"[<\[*`]", r"\\\g<0>", visible(text))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    table = (header, ["---"] * len(header), *rows)
    return [f"| {' | '.join('' if cell is None else str(cell) for cell in row)} |" for row in table]
