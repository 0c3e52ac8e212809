"""The result of validation as a page to read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gpg.errors import visible

Result = Mapping[str, Any]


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
