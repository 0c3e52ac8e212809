"""One value of a table or a record, and the text that it stands for. It may be a list or a chat."""

import ast
import datetime
import json
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from gpg.corpora.readers.streams import MAX_TEXT, TooLong
from gpg.errors import DataError

USER, ASSISTANT = ("user", "human"), ("assistant", "gpt")

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_STRINGS = re.compile(rf"\[(?:\s*+(?:{_STRING}),?)*+\s*\]")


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


def parsed_cell(cell: object) -> object:
    """The list that a table's cell spells, in JSON or as pandas writes it. Any other cell is as it was."""
    text = cell.strip() if isinstance(cell, str) else ""
    if not (text.startswith("[") and text.endswith("]")):
        return cell
    for parse in (from_json, _from_python):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            value = parse(text)
            if all(isinstance(item, str | dict) for item in value):
                return value
    return cell


def _from_python(text: str) -> Any:
    if _STRINGS.fullmatch(text):
        # A NumPy array is written with no commas, and Python would join its strings.
        text = f"[{', '.join(re.findall(_STRING, text))}]"
    with warnings.catch_warnings(action="ignore"):  # Of unknown escapes, which stay as they are.
        value = ast.literal_eval(text)
    json.dumps(value, ensure_ascii=False).encode()  # Raises for what JSON cannot hold, as half a character.
    return value


def value_at(value: object, path: Sequence[str]) -> object:
    """Follows keys, and positions from 0, into a value. None where they lead nowhere."""
    for step in path:
        if isinstance(value, Mapping):
            value = next((item for key, item in value.items() if normalised(key) == step), None)
        elif isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def is_chat(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_speaker, value))


def last_question(turns: Any, place: str) -> object:
    """What the user said last."""
    asked = [turn for turn in turns if _speaker(turn) in USER]
    if not asked:
        raise DataError(f"{place}: the chat has no user turn. Give the source's turn the role 'user'.")
    return _content(asked[-1])


def last_answer(turns: Any) -> object:
    """What the assistant said last, unless the user has spoken since."""
    spoken = [turn for turn in turns if _speaker(turn) in USER + ASSISTANT]
    return _content(spoken[-1]) if spoken and _speaker(spoken[-1]) in ASSISTANT else None


def _speaker(turn: object) -> str:
    """ShareGPT's files say `from` and `value` for `role` and `content`."""
    return normalised(value_at(turn, ["role"]) or value_at(turn, ["from"]))


def _content(turn: object) -> object:
    content = value_at(turn, ["content"]) or value_at(turn, ["value"])
    if isinstance(content, list):  # Of parts, among which an image has no text.
        texts = (part if isinstance(part, str) else value_at(part, ["text"]) for part in content)
        return [text for text in texts if text]
    return content
