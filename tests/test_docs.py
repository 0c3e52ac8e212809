"""The manual's links lead somewhere, and it names every command and flag."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from gpg.cli import app

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md", *MANUAL]
PAGES += sorted(ROOT.glob("reports/studies/*/RUN.md"))


def as_html(page):
    return MarkdownIt().enable("table").render(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"<h\d>(.*)</h\d>", as_html(page))
    return {re.sub(r"<.*?>|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r'(?:href|src)="(?!https?:)(.*?)"', as_html(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_every_page():
    readme = as_html(ROOT / "README.md")
    assert not [page.name for page in MANUAL if f'href="docs/{page.name}' not in readme]


def test_every_command_and_flag_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in MANUAL)
    for name, command in get_command(app).commands.items():
        assert f"gpgsum {name}" in text
        for flag in (flag for param in command.params for flag in param.opts if flag.startswith("--")):
            assert flag in text or f"`{flag[2:].replace('-', '_')}`" in text, flag
