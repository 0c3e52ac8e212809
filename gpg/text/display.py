"""Shows users' text as text, in a terminal or on a page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from gpg.errors import CONTROL, visible


def inert_json(text: str) -> str:
    """The same JSON, with the characters that `visible` spells out escaped too."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def environment(package: str, html: bool) -> Environment:
    """For the templates of that package."""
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
