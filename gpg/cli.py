"""The `gpgsum` command. Each subcommand imports what it needs, so that --help answers at once."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpg.errors import ConfigError, terminal
from gpg.startup import tune_process

if TYPE_CHECKING:
    from gpg.config import FileSettings

app = typer.Typer(
    help="Summaries in which a word is copied, edited from a source word, or generated.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Model = Annotated[str, typer.Option(help="A model folder, or NAME[@ALIAS] in the MLflow registry.")]
Documents = Annotated[
    str | None, typer.Argument(help="One document a line, or a corpus file. Default: standard input.")
]
Corpus = Annotated[str, typer.Argument(help="A corpus file or folder, or hf://owner/name.")]
Column = Annotated[str | None, typer.Option(help="The column to read, if it has none of the usual names.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]


def _columns(source: str | None, summary: str | None = None) -> "FileSettings":
    from gpg.config import FileSettings

    return FileSettings(source_column=source, summary_column=summary)


@app.command()
def summarize(
    model: Model,
    file: Documents = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Give each word's mode, span and probability.")
    ] = False,
    beam_size: int | None = None,
    min_length: Annotated[int | None, typer.Option(help="In pieces.")] = None,
    max_length: Annotated[int | None, typer.Option(help="In pieces.")] = None,
    pointing: Annotated[float, typer.Option(help="From generating (-4) to copying and editing (4).")] = 0.0,
    source_only: Annotated[bool, typer.Option("--source-only", help="Copy or edit every word.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Sum over every source position.")] = False,
    source_column: Column = None,
    device: Device = "auto",
) -> None:
    """Print one summary for each document."""
    from gpg.data.readers import read_documents
    from gpg.workflows.models import load

    summarizer = load(model, device)
    texts = read_documents(file, _columns(source_column))
    for result in summarizer.summarize(
        texts,
        beam_size=beam_size,
        min_length=min_length,
        max_length=max_length,
        pointing=pointing,
        source_only=source_only,
        exact=exact,
    ):
        print(json.dumps(asdict(result), ensure_ascii=False) if as_json else result.summary)


@app.command()
def explain(
    model: Annotated[list[str], typer.Option(help="A model folder or registry name. Repeat it to compare.")],
    file: Documents = None,
    html: Annotated[Path | None, typer.Option(help="Write a page here, instead of printing.")] = None,
    source_column: Column = None,
    device: Device = "auto",
) -> None:
    """Show where each word of each summary came from."""
    from gpg.data.readers import read_documents
    from gpg.workflows.explain import explain_texts, open_model

    if html and file and html.resolve() == Path(file).resolve():
        raise ConfigError(f"--html: {html} is the input file. Give the page another name.")
    models = [(name, open_model(name, device)) for name in model]
    explain_texts(models, list(read_documents(file, _columns(source_column))), html)


@app.command()
def align(
    model: Model,
    file: Corpus,
    prior: Annotated[bool, typer.Option("--prior", help="Link by attention, not by the posterior.")] = False,
    source_column: Column = None,
    summary_column: Column = None,
    device: Device = "auto",
) -> None:
    """Print each pair's word links as i-j: whitespace tokens from 0, source then summary."""
    from gpg.data.readers import read_pairs
    from gpg.workflows.explain import link_lines, open_model

    pairs = list(read_pairs(file, _columns(source_column, summary_column)))
    for line in link_lines(open_model(model, device), pairs, prior):
        print(line)


@app.command()
def corpus(file: Corpus, source_column: Column = None, summary_column: Column = None) -> None:
    """Print a corpus's pairs as the pipeline reads them, as JSON Lines."""
    from gpg.data.readers import read_pairs

    for pair in read_pairs(file, _columns(source_column, summary_column)):
        print(pair.to_json())


@app.command()
def score(predictions: Path, references: Path) -> None:
    """Print ROUGE for line files paired by position, or JSON Lines paired by id."""
    from gpg.workflows.score import score_files

    print(json.dumps(score_files(predictions, references)))


@app.command()
def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: Device = "auto",
) -> None:
    """Time training and decoding against the plain equations, at the paper's sizes. Takes minutes."""
    from gpg.benchmark.suite import as_table, run_benchmark

    result = run_benchmark(device)
    print(json.dumps(result) if as_json else as_table(result))


@app.command()
def init(folder: Path) -> None:
    """Write a ready pipeline into an empty folder, with git and DVC set up."""
    from gpg.workflows.project import init_project

    init_project(folder)


def main() -> None:
    tune_process()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with terminal():
        try:
            sys.exit(app(standalone_mode=False))
        except typer.TyperException as error:
            if len(sys.argv) == 1:
                sys.exit(error.format_message())
            raise ConfigError(f"{error.format_message()} See gpgsum --help.") from None
