"""Commands that use a trained model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpg.cli.options import Columns, Corpus, Device, reads_pairs, reads_texts
from gpg.errors import ConfigError

if TYPE_CHECKING:
    from gpg.api.documents import Document
    from gpg.api.options import Options

ModelName = Annotated[str, typer.Option(help="A model folder, or NAME[@ALIAS] in the MLflow registry.")]
Documents = Annotated[
    str | None, typer.Argument(help="One document a line, or a corpus file. Default: standard input.")
]
NBest = Annotated[int, typer.Option(help="Summaries for each document, best first.")]
Mention = Annotated[list[str] | None, typer.Option(help="A word or phrase to use. Repeat it for several.")]
Avoid = Annotated[
    list[str] | None, typer.Option(help="A word or phrase to leave out. Repeat it for several.")
]
Prefix = Annotated[str | None, typer.Option(help="Start with just this text.")]
MaxWords = Annotated[int | None, typer.Option(help="Finish within so many words.")]
MaxCharacters = Annotated[int | None, typer.Option(help="Finish within so many characters.")]
Distinct = Annotated[bool, typer.Option("--distinct", help="Make the --n-best summaries really differ.")]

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


@reads_texts
def summarize(
    columns: Columns,
    model: ModelName,
    file: Documents = None,
    as_json: AsJson = False,
    per_file: PerFile = False,
    in_parts: InParts = None,
    mention: Mention = None,
    avoid: Avoid = None,
    prefix: Prefix = None,
    max_words: MaxWords = None,
    max_characters: MaxCharacters = None,
    n_best: NBest = 1,
    distinct: Distinct = False,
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
    device: Device = "auto",
) -> None:
    """Print one line for each document, as it is done."""
    options = _options(locals(), "summarize")
    from gpg.api.streaming import summaries
    from gpg.cli import streams

    documents = streams.texts_of(file, columns, per_file)
    least_read = _least_read(in_parts, by_default=per_file and not exact and n_best == 1)
    results = summaries(streams.open_for_stream(model, device), documents, options, as_json, least_read)
    streams.print_results(results, as_json)


@reads_texts
def explain(
    columns: Columns,
    model: Annotated[list[str], typer.Option(help="A model folder or registry name. Repeat it to compare.")],
    file: Documents = None,
    html: Html = None,
    per_file: PerFile = False,
    in_parts: InParts = None,
    mention: Mention = None,
    avoid: Avoid = None,
    prefix: Prefix = None,
    max_words: MaxWords = None,
    max_characters: MaxCharacters = None,
    n_best: NBest = 1,
    distinct: Distinct = False,
    device: Device = "auto",
) -> None:
    """Show where each word of each summary came from."""
    options = _options(locals(), "explain")
    from gpg.api.explaining import explain_documents, parts_as_documents
    from gpg.cli import streams
    from gpg.tracing.page import check_replaceable

    if html:
        check_replaceable(html)
    models = [(name, streams.open_for_stream(name, device)) for name in model]
    documents: Iterable[Document] = streams.texts_of(file, columns, per_file)
    for _, opened in models:
        documents = options.guided(documents, options.search(opened), opened)
    if least_read := _least_read(in_parts, by_default=per_file and n_best == 1):
        documents = parts_as_documents(models, documents, least_read)
    explain_documents(models, documents, html, options)
    if file and not per_file:
        streams.notice_unused_summaries(file, columns)


@reads_pairs
def trace(
    columns: Columns,
    model: ModelName,
    file: Annotated[str, typer.Argument(help="A corpus file or folder. Default: standard input.")] = "-",
    as_json: AsJson = False,
    html: Html = None,
    device: Device = "auto",
) -> None:
    """Show where each word of a corpus's own summaries came from, whoever wrote them."""
    from gpg.api.explaining import explain_documents
    from gpg.api.streaming import traces
    from gpg.cli import streams
    from gpg.tracing.page import check_replaceable

    if html:
        check_replaceable(html)
    if as_json and html:
        raise ConfigError("trace: --json and --html are two forms of the output. Give one of them.")
    documents, opened = streams.pairs_of(file, columns), streams.open_for_stream(model, device)
    if as_json:
        streams.print_results(traces(opened, documents), as_json)
    else:
        explain_documents([(model, opened)], documents, html, options=None)


@reads_pairs
def align(
    columns: Columns,
    model: ModelName,
    file: Corpus,
    prior: Annotated[bool, typer.Option("--prior", help="Link by attention, not by the posterior.")] = False,
    device: Device = "auto",
) -> None:
    """Print each pair's word links as i-j: whitespace tokens from 0, source then summary."""
    from gpg.cli import streams

    pairs = list(streams.pairs_of(file, columns))
    streams.print_links(streams.open_for_stream(model, device), pairs, prior)


def _options(given: dict[str, Any], command: str) -> "Options":
    from gpg.api.options import Options
    from gpg.settings.schema import parse

    return parse(
        Options, {name: given[name] for name in Options.model_fields if given.get(name) is not None}, command
    )


def _least_read(in_parts: bool | None, by_default: bool) -> float:
    """A text of which the model reads less than this share goes in parts."""
    if in_parts is None:
        return 0.5 if by_default else 0
    return 1 if in_parts else 0
