"""A page as a list of plain-text blocks, and its two renderings: Markdown and HTML."""

import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gpg.evaluation.analysis import Example
from gpg.text.display import environment, visible


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Notice(NamedTuple):
    title: str
    lines: Sequence[str]


class Bullets(NamedTuple):
    lines: Sequence[str]


class Cell(NamedTuple):
    text: str = ""
    note: str = ""  # In smaller print.
    tone: str = ""  # "strong" for a finding, "best", "muted" or a verdict.


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # The columns after these hold numbers.


class Image(NamedTuple):
    file: str
    description: str
    png: bytes
    pdf: bytes
    narrow_png: bytes  # With one panel a row, for a phone.


class Files(NamedTuple):
    """Links to files beside the page."""

    text: str
    names: Sequence[str]


class Examples(NamedTuple):
    """The one block that quotes a corpus. It is rendered between markers, so that it can be taken out."""

    text: str
    introduction: str
    file: str
    cases: Sequence[tuple[str, Example]]  # Each under its title.


Block = Heading | Paragraph | Notice | Bullets | Table | Image | Files | Examples

# An underscore inside a word, as in pointer_gen, means nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|\b_|_\b")


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))


def png_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def render(form: Literal["md", "html"], title: str, blocks: Sequence[Block]) -> str:
    """The HTML needs no other file, and no network. The Markdown refers to its images by their file names.

    With no title, the Markdown is a part of another page.
    """
    pages = environment("gpg.evaluation.report", html=form == "html")
    pages.filters |= {"md": _escape_markdown, "png_url": png_url}
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template(f"page.{form}.j2").render(title=title, blocks=kinds)
