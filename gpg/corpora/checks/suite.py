"""What is expected of a split, and what to tell the user when it does not hold."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from gpg.corpora.checks.measures import MEASURE_OF, row_ids
from gpg.settings.schema import PrepareSettings
from gpg.text.pairs import SPLITS

EXAMPLES = 5
USUAL_CUT = 0.05  # Cutting this share of texts is what a length limit is for.


class Check(NamedTuple):
    name: str
    expectation: Any
    fault: str  # `{rows}` stands for the size of the split, and `{some}` for "3 of 80 rows".
    remedy: str
    severity: Literal["error", "warning"] = "warning"


def structure_checks(official: int | None, left_out: int) -> Iterator[Check]:
    """Rows that a cap has `left_out` of the file count towards the official figure."""
    for name, measure in MEASURE_OF.items():
        yield Check(
            f"has_{name}",
            gx.expectations.ExpectColumnToExist(column=measure),
            f"the '{name}' column is missing",
            "Run the download stage again.",
            "error",
        )
    yield Check(
        "not_empty",
        gx.expectations.ExpectTableRowCountToBeBetween(min_value=1),
        "the split is empty",
        "Add pairs (or groups or dates, if they decide the split), or give a folder with its own splits.",
        "error",
    )
    if official is not None:
        yield Check(
            "official_count",
            gx.expectations.ExpectTableRowCountToEqual(value=max(official - left_out, 0)),
            f"expected the official {official:,} rows but found {{rows}}"
            + (f" and {left_out:,} beyond the cap" if left_out else ""),
            "Run the download stage again, or give a sample another corpus name.",
            "error",
        )


def content_checks(split: str, settings: PrepareSettings, columns_named: bool) -> Iterator[Check]:
    def none(column: str, allowed: float = 0.0) -> Any:
        return gx.expectations.ExpectColumnValuesToBeInSet(
            column=column, value_set=[False], mostly=1 - allowed
        )

    def within(column: str, most: int) -> Any:
        return gx.expectations.ExpectColumnValuesToBeBetween(
            column=column, max_value=most, mostly=1 - USUAL_CUT
        )

    training = split == "train"
    yield Check(
        "empty_rows",
        none("empty"),
        "{some} have no source or no summary",
        "Training leaves them out; fill them in to use them."
        if training
        else "One with no summary is not scored, and one with no source scores 0; fill them in.",
    )
    yield Check(
        "duplicates",
        none("repeated"),
        "{some} repeat an earlier pair",
        "Training uses each pair once." if training else "They are kept, and count again in the scores.",
    )
    yield Check(
        "repeated_ids",
        none("repeated_id"),
        "{some} repeat an earlier id",
        "Make the ids unique, or set id_column to another column, so that outputs can be traced.",
    )
    for later in SPLITS[SPLITS.index(split) + 1 :]:
        yield Check(
            f"overlap_with_{later}",
            none(f"in_{later}"),
            f"{{some}} have a source that is also in {later}",
            f"{'Training' if training else 'Validation'} leaves them out.",
        )
    yield Check(
        "swapped_columns",
        none("summary_is_longer", allowed=0.5),
        "{some} have a summary longer than the source, so the columns look swapped",
        "They are read as you named them."
        if columns_named
        else "Set both source_column and summary_column, even if they are right as they are.",
        "warning" if columns_named else "error",
    )
    yield Check(
        "long_sources",
        within("source_words", settings.max_source),
        f"{{some}} have a source of over {settings.max_source} words",
        "The model reads only the start; raise prepare.max_source if the rest matters.",
    )
    if training:
        yield Check(
            "long_summaries",
            within("summary_words", settings.max_summary),
            f"{{some}} have a summary of over {settings.max_summary} words",
            "Training cuts them; raise prepare.max_summary and decode.max_length.",
        )


def run_checks(frame: pd.DataFrame, file: Path, checks: Iterable[Check]) -> Iterator[dict[str, Any]]:
    """A record of each. Its `count` is of the rows at fault or, for a check of size, of the rows found."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("corpus").add_dataframe_asset("split")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    for check in checks:
        found = batch.validate(check.expectation, result_format="SUMMARY")
        count = found.result.get("unexpected_count", found.result.get("observed_value"))
        record = {
            "name": check.name,
            "expectation": check.expectation.expectation_type,
            "severity": check.severity,
            "passed": bool(found.success),
            "count": count,
            "example_ids": row_ids(file, found.result.get("partial_unexpected_index_list", [])[:EXAMPLES]),
        }
        fault = check.fault.format(rows=f"{len(frame):,}", some=f"{count or 0:,} of {len(frame):,} rows")
        yield record if found.success else record | {"fault": fault, "remedy": check.remedy}
