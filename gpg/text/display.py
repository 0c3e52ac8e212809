"""Shows users' text as text, in a terminal, on a page or in a spreadsheet."""

import re
from typing import TYPE_CHECKING

from gpg.errors import CONTROL, visible

if TYPE_CHECKING:
    from jinja2 import Environment

_SIGNED_NUMBER = re.compile(r"[-+][0-9]*\.?[0-9]+")


def inert_cell(text: str) -> str:
    """For a CSV file. A spreadsheet would run some texts as formulas, so those get an apostrophe."""
    could_run = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return visible(f"'{text}" if could_run and not _SIGNED_NUMBER.fullmatch(text) else text)


def inert_json(text: str) -> str:
    """The same JSON, with the characters that `visible` spells out escaped too."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def environment(package: str, html: bool) -> "Environment":
    """For the templates of that package."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Plain output starts sooner without it.

    return Environment(
        loader=PackageLoader(package, "templates"),
        autoescape=html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Only plain strings: markup that a template made is of a subclass, which must be kept.
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
