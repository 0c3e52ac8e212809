"""A page as a list of plain-text blocks, and its two renderings: Markdown and HTML."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined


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
    tone: str = ""  # "strong", "muted" or a verdict.


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # The columns after these hold numbers.


class Image(NamedTuple):
    file: str
    description: str
    png: bytes
    narrow_png: bytes


Block = Heading | Paragraph | Notice | Bullets | Table | Image

# An underscore inside a word, as in pointer_gen, means nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|\b_|_\b")
# Control characters but for tab and line feed, marks that reorder text, and halves of surrogate pairs.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spells out, as Python would, the characters that act on a terminal or a page instead of showing."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def _escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))


def environment(html: bool) -> Environment:
    return Environment(
        loader=PackageLoader("gpg.reporting", "templates"),
        autoescape=html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Only plain strings: markup that a template made is of a subclass, which must be kept.
        finalize=lambda value: visible(value) if type(value) is str else value,
    )


def _png_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _render(template: str, title: str, blocks: Sequence[Block], html: bool) -> str:
    pages = environment(html)
    pages.filters["md"] = _escape_markdown
    pages.filters["png_url"] = _png_url
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template(template).render(title=title, blocks=kinds)


def to_markdown(title: str, blocks: Sequence[Block]) -> str:
    """Refers to the images by their file names. With no title, it is a part of another page."""
    return _render("page.md.j2", title, blocks, html=False)


def to_html(title: str, blocks: Sequence[Block]) -> str:
    """One file that needs no other, and no network."""
    return _render("page.html.j2", title, blocks, html=True)


def link_images(html: str, pngs: Mapping[str, bytes]) -> str:
    """A page of `to_html` that names these image files, and holds neither them nor their narrow forms."""
    for file, png in pngs.items():
        html = html.replace(_png_url(png), file)
    return re.sub(r"<source [^>]*>\n", "", html)
