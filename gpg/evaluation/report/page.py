"""A page as a list of plain-text blocks, and its two renderings: Markdown and HTML."""

import re
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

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
    narrow_png: bytes  # With one panel a row, for a phone.
    pdf: bytes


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


def _render(template: str, title: str, blocks: Sequence[Block], html: bool) -> str:
    pages = environment("gpg.evaluation.report", html)
    pages.filters["md"] = _escape_markdown
    pages.filters["png_url"] = png_url
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template(template).render(title=title, blocks=kinds)


def to_markdown(title: str, blocks: Sequence[Block]) -> str:
    """Refers to the images by their file names. With no title, it is a part of another page."""
    return _render("page.md.j2", title, blocks, html=False)


def to_html(title: str, blocks: Sequence[Block]) -> str:
    """One file that needs no other, and no network."""
    return _render("page.html.j2", title, blocks, html=True)
