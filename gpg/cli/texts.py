"""Commands that read or score files, and need no model."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gpg.cli.options import Columns, Corpus, reads_pairs, with_columns
from gpg.errors import ConfigError


@reads_pairs
def corpus(columns: Columns, file: Corpus) -> None:
    """Print a corpus's pairs as the pipeline reads them, as JSON Lines."""
    from gpg.corpora.readers import read_pairs
    from gpg.text.display import inert_json

    for pair in read_pairs(file, columns):
        print(inert_json(pair.to_json()))


@with_columns("references_column")
def score(
    columns: Columns,
    predictions: Path,
    references: Path,
    against: Annotated[
        Path | None, typer.Option(help="Another system's predictions, to compare by a paired bootstrap.")
    ] = None,
    bertscore: Annotated[
        str | None, typer.Option(help="Add BERTScore by this encoder, such as FacebookAI/roberta-large.")
    ] = None,
    bertscore_layer: Annotated[int | None, typer.Option(min=1, help="Default: its authors' choice.")] = None,
) -> None:
    """Print ROUGE for line files paired by position, or JSON Lines paired by id."""
    from gpg.evaluation.score import score_files

    scorer = None
    if bertscore:
        from gpg.evaluation.bertscore import BertScore
        from gpg.model.device import choose_device

        scorer = BertScore(bertscore, bertscore_layer, choose_device(), "--bertscore")
    elif bertscore_layer:
        raise ConfigError("--bertscore-layer: there is no encoder to take it from. Add --bertscore.")
    print(json.dumps(score_files(predictions, references, columns, scorer, against)))
