"""The command that checks summaries against their sources."""

from pathlib import Path
from typing import Annotated

import typer

from gpg.cli.options import Column, Device, ModelName, Quoting, ReferencesColumn, Separator, file_settings
from gpg.errors import ConfigError
from gpg.startup import keep_few_kernels


def check(
    model: ModelName,
    file: Annotated[str, typer.Argument(help="A corpus file or folder. Default: standard input.")] = "-",
    as_json: Annotated[bool, typer.Option("--json", help="Print each trace with its sentences.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each summary here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page for a reviewer here.")] = None,
    fail_over: Annotated[
        float | None,
        typer.Option(
            metavar="RISK", help="Fail if a summary has a higher risk, or none. Unsupported is over 0.5."
        ),
    ] = None,
    entailment: Annotated[
        str | None, typer.Option(help="Another entailment model, by Hugging Face name or folder.")
    ] = None,
    source_column: Column = None,
    summary_column: Column = None,
    references_column: ReferencesColumn = None,
    separator: Separator = None,
    quoting: Quoting = None,
    device: Device = "auto",
) -> None:
    """Say which sentences of a corpus's summaries their sources do not support, and why."""
    if fail_over is not None and not 0 <= fail_over <= 1:
        raise ConfigError(f"--fail-over: {fail_over:g} is no risk. Give a number from 0 to 1.")
    from gpg.api.checking import checks
    from gpg.api.documents import from_rows
    from gpg.cli.check_output import Outputs
    from gpg.cli.streams import readiness
    from gpg.corpora.readers import read_rows
    from gpg.loading import open_model

    outputs = Outputs(as_json, csv, html)
    columns = file_settings(source_column, summary_column, references_column, separator, quoting)
    rows = read_rows(file, columns, needs_summary=True, keeps_others=True)
    keep_few_kernels()
    opened = open_model(model, device)
    outputs.write(checks(opened, from_rows(rows, with_summaries=True), entailment, readiness(file)))
    if fail_over is not None:
        outputs.fail_over(fail_over)
