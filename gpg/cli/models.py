"""Commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpg.cli.options import (
    Column,
    Corpus,
    Device,
    Documents,
    ModelName,
    Quoting,
    ReferencesColumn,
    Separator,
    file_settings,
)
from gpg.errors import ConfigError
from gpg.startup import keep_few_kernels

if TYPE_CHECKING:
    from gpg.api.model import Model

AsJson = Annotated[
    bool, typer.Option("--json", help="Give each word's mode, spans, support and probability.")
]
Html = Annotated[Path | None, typer.Option(help="Write a page here, instead of printing.")]
PerFile = Annotated[
    bool, typer.Option("--per-file", help="Take a file, or each file of a folder, as one document.")
]
InParts = Annotated[
    bool | None,
    typer.Option(
        "--in-parts/--no-in-parts",
        help="Summarize all of a long text, part by part. "
        "Default: with --per-file, where the model reads under half of it.",
    ),
]


def summarize(
    model: ModelName,
    file: Documents = None,
    as_json: AsJson = False,
    per_file: PerFile = False,
    in_parts: InParts = None,
    n_best: Annotated[int, typer.Option(help="Summaries for each document, best first.")] = 1,
    beam_size: int | None = None,
    min_length: Annotated[int | None, typer.Option(help="In pieces.")] = None,
    max_length: Annotated[int | None, typer.Option(help="In pieces.")] = None,
    length_penalty: Annotated[float | None, typer.Option(help="Higher favours longer summaries.")] = None,
    no_repeat_ngram: Annotated[
        int | None, typer.Option(help="No run of this many pieces may repeat. 0 allows all.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(help="Documents searched at once.")] = None,
    pointing: Annotated[float, typer.Option(help="From generating (-4) to copying and editing (4).")] = 0.0,
    source_only: Annotated[bool, typer.Option("--source-only", help="Copy or edit every word.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Search with no shortcut, in float32.")] = False,
    source_column: Column = None,
    separator: Separator = None,
    quoting: Quoting = None,
    device: Device = "auto",
) -> None:
    """Print one line for each document, as it is done."""
    given = locals() | {"in_parts": bool(in_parts)}
    from gpg.api.options import Options
    from gpg.api.streaming import summaries
    from gpg.cli.streams import documents_of, print_results, readiness
    from gpg.settings.schema import parse

    options = parse(Options, {name: given[name] for name in Options.model_fields}, "summarize")
    documents = documents_of(file, file_settings(source_column, None, None, separator, quoting), per_file)
    least_read = _least_read(in_parts, by_default=per_file and not exact and n_best == 1)
    results = summaries(_open(model, device), documents, options, readiness(file), as_json, least_read)
    print_results(results, as_json)


def explain(
    model: Annotated[list[str], typer.Option(help="A model folder or registry name. Repeat it to compare.")],
    file: Documents = None,
    html: Html = None,
    per_file: PerFile = False,
    in_parts: InParts = None,
    source_column: Column = None,
    separator: Separator = None,
    quoting: Quoting = None,
    device: Device = "auto",
) -> None:
    """Show where each word of each summary came from."""
    from gpg.api.explaining import explain_documents, parts_as_documents
    from gpg.cli.streams import documents_of, notice_unused_summaries, readiness
    from gpg.tracing.page import check_replaceable

    if html:
        check_replaceable(html)
    columns = file_settings(source_column, None, None, separator, quoting)
    models = [(name, _open(name, device)) for name in model]
    documents = documents_of(file, columns, per_file)
    if least_read := _least_read(in_parts, by_default=per_file):
        documents = parts_as_documents(models, documents, least_read)
    explain_documents(models, documents, html, readiness(file))
    if file and not per_file:
        notice_unused_summaries(file, columns)


def trace(
    model: ModelName,
    file: Annotated[str, typer.Argument(help="A corpus file or folder. Default: standard input.")] = "-",
    as_json: AsJson = False,
    html: Html = None,
    source_column: Column = None,
    summary_column: Column = None,
    references_column: ReferencesColumn = None,
    separator: Separator = None,
    quoting: Quoting = None,
    device: Device = "auto",
) -> None:
    """Show where each word of a corpus's own summaries came from, whoever wrote them."""
    from gpg.api.documents import from_rows
    from gpg.api.explaining import explain_documents
    from gpg.api.streaming import traces
    from gpg.cli.streams import print_results, readiness
    from gpg.corpora.readers import read_rows
    from gpg.tracing.page import check_replaceable

    if html:
        check_replaceable(html)
    if as_json and html:
        raise ConfigError("trace: --json and --html are two forms of the output. Give one of them.")
    columns = file_settings(source_column, summary_column, references_column, separator, quoting)
    documents = from_rows(read_rows(file, columns, needs_summary=True), with_summaries=True)
    opened = _open(model, device)
    if as_json:
        print_results(traces(opened, documents, readiness(file)), as_json)
    else:
        explain_documents([(model, opened)], documents, html, readiness(file), given=True)


def align(
    model: ModelName,
    file: Corpus,
    prior: Annotated[bool, typer.Option("--prior", help="Link by attention, not by the posterior.")] = False,
    source_column: Column = None,
    summary_column: Column = None,
    references_column: ReferencesColumn = None,
    separator: Separator = None,
    quoting: Quoting = None,
    device: Device = "auto",
) -> None:
    """Print each pair's word links as i-j: whitespace tokens from 0, source then summary."""
    from gpg.api.documents import from_rows
    from gpg.cli.streams import print_links
    from gpg.corpora.readers import read_rows

    columns = file_settings(source_column, summary_column, references_column, separator, quoting)
    pairs = list(from_rows(read_rows(file, columns, needs_summary=True), with_summaries=True))
    print_links(_open(model, device), pairs, prior)


def _least_read(in_parts: bool | None, by_default: bool) -> float:
    """A text of which the model reads less than this share goes in parts."""
    if in_parts is None:
        return 0.5 if by_default else 0
    return 1 if in_parts else 0


def _open(model: str, device: str) -> "Model":
    from gpg.loading import open_model

    keep_few_kernels()
    return open_model(model, device)
