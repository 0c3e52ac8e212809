"""The command that checks summaries against their sources."""

from pathlib import Path
from typing import Annotated

import typer

from gpg.cli.options import Columns, Device, ModelName, reads_pairs
from gpg.errors import ConfigError


@reads_pairs
def check(
    columns: Columns,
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
    device: Device = "auto",
) -> None:
    """Say which sentences of a corpus's summaries their sources do not support, and why."""
    if fail_over is not None and not 0 <= fail_over <= 1:
        raise ConfigError(f"--fail-over: {fail_over:g} is no risk. Give a number from 0 to 1.")
    from gpg.api.checking import checks
    from gpg.cli import streams
    from gpg.cli.check_output import Outputs

    outputs = Outputs(as_json, csv, html)
    documents = streams.pairs_of(file, columns, keeps_others=True)
    outputs.write(checks(streams.open_for_stream(model, device), documents, entailment))
    if fail_over is not None:
        outputs.fail_over(fail_over)
