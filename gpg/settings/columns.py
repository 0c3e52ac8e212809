"""How a user's file is read: `columns.<corpus>` in params.yaml, and the options of the same names."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from gpg.settings.schema import Settings

# A name, or a number from 1. YAML gives a number as an int.
Column = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Columns = Annotated[
    tuple[Column, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
]


class FileSettings(Settings):
    """How to read and split a user's corpus. What is left unset is found from the file."""

    source_column: Column | None = None
    summary_column: Column | None = None
    references_column: Columns = ()
    id_column: Column | None = None
    date_column: Column | None = None
    group_column: Column | None = None
    split_column: Column | None = None  # `none` leaves a column named `split` unread.
    separator: Literal["comma", "tab", "semicolon", "pipe", "none"] | None = None
    quoting: Literal["csv", "none"] | None = None
