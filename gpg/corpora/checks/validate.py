"""Checks a raw corpus before training. It reports, and drops nothing."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpg.corpora.checks.measures import measure_corpus, row_ids
from gpg.corpora.checks.page import describe, render
from gpg.corpora.checks.suite import Outcome, content_checks, run_checks, structure_checks
from gpg.corpora.raw import FORMAT_VERSION as RAW_VERSION
from gpg.corpora.raw import MANIFEST
from gpg.errors import DataError
from gpg.files import new_folder, read_manifest, write_manifest
from gpg.settings.schema import PrepareSettings
from gpg.text.pairs import split_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def validate_corpus(raw: Path, out: Path, settings: PrepareSettings) -> None:
    """Writes result.json and README.md into `out`, then raises DataError if the corpus cannot be used."""
    manifest = read_manifest(raw / MANIFEST, RAW_VERSION)
    splits, checks = {}, []
    for split, frame in measure_corpus(raw).items():
        read, official = manifest["counts"][split], (manifest["official_counts"] or {}).get(split)
        outcomes = run_checks(frame, list(structure_checks(official, read - manifest["written"][split])))
        words = {}
        if all(outcome.passed for outcome in outcomes):
            columns_named = manifest.get("columns_named", False)
            outcomes += run_checks(frame, list(content_checks(split, settings, columns_named)))
            words["source"] = _lengths(frame["source_words"], settings.max_source)
            words["summary"] = _lengths(
                frame["summary_words"], settings.max_summary if split == "train" else None
            )
        splits[split] = {"rows": len(frame), "read": read, "words": words}
        ids = row_ids(split_file(raw, split), {i for outcome in outcomes for i in outcome.examples})
        checks += [_record(outcome, split, len(frame), ids) for outcome in outcomes]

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


def _record(outcome: Outcome, split: str, rows: int, ids: dict[int, str]) -> dict[str, Any]:
    check, count = outcome.check, outcome.rows
    record = {
        "split": split,
        "name": check.name,
        "expectation": check.expectation.expectation_type,
        "severity": check.severity,
        "passed": outcome.passed,
        "count": count,
        "example_ids": [ids[i] for i in outcome.examples],
    }
    if not outcome.passed:
        record |= {
            "fault": check.fault.format(rows=f"{rows:,}", some=f"{count or 0:,} of {rows:,} rows"),
            "remedy": check.remedy,
        }
    return record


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
