"""Arguments and options that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from gpg.settings.columns import FileSettings

ModelName = Annotated[str, typer.Option(help="A model folder, or NAME[@ALIAS] in the MLflow registry.")]
Documents = Annotated[
    str | None, typer.Argument(help="One document a line, or a corpus file. Default: standard input.")
]
Corpus = Annotated[str, typer.Argument(help="A corpus file or folder, or hf://owner/name.")]
Column = Annotated[
    str | None, typer.Option(help="The column's name or number, if it has none of the usual names.")
]
ReferencesColumn = Annotated[
    list[str] | None,
    typer.Option(help="A column of alternative summaries: one, or a list of them. Repeat it for several."),
]
SeparatorName = Literal["comma", "tab", "semicolon", "pipe", "none"]
Separator = Annotated[
    SeparatorName | None, typer.Option(help="What parts a table's cells, if in doubt. none: one text a line.")
]
QuotingName = Literal["csv", "none"]
Quoting = Annotated[
    QuotingName | None, typer.Option(help="Whether quotes enclose a table's cells (csv) or are text (none).")
]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]


def file_settings(
    source: str | None,
    summary: str | None = None,
    references: Sequence[str] | None = None,
    separator: SeparatorName | None = None,
    quoting: QuotingName | None = None,
) -> "FileSettings":
    from gpg.settings.columns import FileSettings

    return FileSettings(
        source_column=source,
        summary_column=summary,
        references_column=tuple(references or ()),
        separator=separator,
        quoting=quoting,
    )
