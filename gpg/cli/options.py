"""Arguments and options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

if TYPE_CHECKING:
    from gpg.settings.columns import FileSettings

Columns: TypeAlias = "FileSettings"

Corpus = Annotated[str, typer.Argument(help="A corpus file or folder, or hf://owner/name.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]

_COLUMN = "The column's name or number, if it has none of the usual names."
# The fields of FileSettings that are options too, with their types and their help.
FILE_OPTIONS = {
    "source_column": (str, _COLUMN),
    "summary_column": (str, _COLUMN),
    "references_column": (
        list[str],
        "A column of alternative summaries: one, or a list of them. Repeat it for several.",
    ),
    "separator": (
        Literal["comma", "tab", "semicolon", "pipe", "none"],
        "What parts a table's cells, if in doubt. none: one text a line.",
    ),
    "quoting": (Literal["csv", "none"], "Whether quotes enclose a table's cells (csv) or are text (none)."),
}
Command = Callable[..., None]


def with_columns(*names: str) -> Callable[[Command], Command]:
    """Adds these options to a command, which gets them as one FileSettings in its first parameter."""

    def decorate(command: Command) -> Command:
        def run(*arguments: Any, **given: Any) -> None:
            from gpg.settings.columns import FileSettings

            chosen = {name: value for name in names if (value := given.pop(name, None)) is not None}
            command(FileSettings(**chosen), *arguments, **given)

        parameters = list(signature(command).parameters.values())[1:]
        for name in names:
            kind, text = FILE_OPTIONS[name]
            option = Annotated[kind | None, typer.Option(help=text)]  # type: ignore[valid-type]
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option))
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return run

    return decorate


reads_texts, reads_pairs = with_columns("source_column", "separator", "quoting"), with_columns(*FILE_OPTIONS)
