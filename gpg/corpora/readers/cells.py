"""One value of a table or a record, and the text that it stands for."""

import datetime
import math
import re
from collections.abc import Sequence

from gpg.corpora.readers.streams import MAX_TEXT, TooLong
from gpg.errors import DataError


def normalised(name: object) -> str:
    return "" if name is None else re.sub(r"[\s_\ufeff]+", " ", str(name)).strip().casefold()


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_prose(value: object) -> bool:
    """Whether a cell is too long to be a label."""
    return isinstance(value, str) and (len(value) > 30 or len(value.split()) > 2)


def count_filled(values: Sequence[object]) -> int:
    return sum(not is_blank(value) for value in values)


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def cell_text(value: object, role: str, place: str) -> str:
    """A list of strings is a text with one sentence a line."""
    if isinstance(value, list) and is_text_list(value):
        value = "\n".join(value)
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise TooLong(place)
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, dict | list | bytes):
        raise DataError(
            f"{place}: the {role} is a {type(value).__name__} value, not text. "
            f"Set {role}_column to another column, or to a path into this one, such as data.text."
        )
    return str(value)
