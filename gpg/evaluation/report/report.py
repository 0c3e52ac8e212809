"""The report's files by name: all of them, and those that go into git or to MLflow."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from gpg.evaluation.analysis import Example, examples_as_lines
from gpg.evaluation.report.content import EXAMPLES_FILE, describe
from gpg.evaluation.report.latex import to_latex
from gpg.evaluation.report.page import Image, png_url, render
from gpg.evaluation.report.sheets import PAIRS_FILE, to_sheets
from gpg.evaluation.study import Study

TITLE = "Generalized Pointer Generator on"  # The corpora follow.
_PAGES: dict[str, Literal["md", "html"]] = {"README.md": "md", "index.html": "html"}
_OF_THE_CORPUS = EXAMPLES_FILE, PAIRS_FILE  # The one quotes it, and the other is large and has its ids.
# No text of a corpus can pass for one of these markers, since both pages escape `<`.
_EXAMPLES = re.compile(r"<!-- examples -->.*?<!-- /examples -->\n", re.DOTALL)
_EXTREMES = re.compile(r"<!-- extremes -->.*?<!-- /extremes -->\n", re.DOTALL)  # Among the examples.
_LINK = re.compile(r'\[(\w+\.\w+)\]\(\1\)|<a href="(\w+\.\w+)">\2</a>')
_LIST_OF_FILES = re.compile(r"(?m)^((?:<p>)?(?:The figures|For a paper): )(.*)(\.(?:</p>)?\n)")


def report_files(profile: str, studies: Sequence[Study], examples: Sequence[Example]) -> dict[str, bytes]:
    """The same evaluations, in any order, give the same bytes."""
    title = f"{TITLE} {', '.join(study.corpus for study in studies)}: {profile} profile"
    files = to_sheets(studies)
    blocks = describe(profile, studies, examples, [name for name in files if files[name].count(b"\n") > 1])
    files |= {name: render(form, title, blocks).encode() for name, form in _PAGES.items()}
    files["results.tex"] = to_latex(blocks).encode()
    for block in blocks:
        if isinstance(block, Image):
            files |= {block.file: block.png, block.file.replace(".png", ".pdf"): block.pdf}
    return files | {EXAMPLES_FILE: examples_as_lines(examples)}


def _listing_only(page: str, names: Collection[str]) -> str:
    """The page with no other files in its last section."""

    def shortened(line: re.Match[str]) -> str:
        links = [link[0] for link in _LINK.finditer(line[2]) if (link[1] or link[2]) in names]
        return f"{line[1]}{', '.join(links)}{line[3]}" if links else ""

    return _LIST_OF_FILES.sub(shortened, page)


def _linked_files(report: Mapping[str, bytes], without: tuple[str, ...]) -> dict[str, bytes]:
    """Those that the page shows or links to, unless their names end so."""
    linked = re.findall(r"\]\((\w+\.\w+)\)", report["README.md"].decode())
    return {name: report[name] for name in linked if name in report and not name.endswith(without)}


def files_to_share(report: Mapping[str, bytes], drawn_examples: bool, whole: bool) -> dict[str, bytes]:
    """The Markdown page with its plots and figures, and if `whole` the HTML page, LaTeX and PDFs too."""
    files = _linked_files(report, _OF_THE_CORPUS if whole else (*_OF_THE_CORPUS, ".tex", ".pdf"))
    for name in _PAGES if whole else ["README.md"]:
        page = (_EXTREMES if drawn_examples else _EXAMPLES).sub("", report[name].decode())
        page = re.sub(r"<source .*>\n", "", _listing_only(page, files))  # The plots for a phone.
        for png in (png for png in files if png.endswith(".png")):
            page = page.replace(f'src="{png_url(files[png])}"', f'src="{png}"')
        files[name] = page.rstrip().encode() + b"\n"
    return files


def files_for_viewer(report: Mapping[str, bytes], may_quote: bool) -> dict[str, bytes]:
    """A report's files for a viewer such as MLflow's, which shows one at a time and follows no link.

    Its Markdown has no images and no HTML, so the examples and plots are in index.html alone.
    """
    files = _linked_files(report, () if may_quote else _OF_THE_CORPUS)
    markdown, html = (_listing_only(report[name].decode(), files) for name in _PAGES)
    if may_quote:
        files |= {name: report[name] for name in report.keys() & {"settings.json"}}
    else:
        html = _EXAMPLES.sub("", html)
    markdown = _LINK.sub(r"`\1`", _EXAMPLES.sub("", markdown))
    markdown = re.sub(r"!\[(.*)\]\((\w+\.png)\)", r"Plot: \1. It is in `\2`, and in `index.html`.", markdown)
    markdown = markdown.replace("\n", "\n\nThe whole page is `index.html`, beside this file.\n", 1)
    html = re.sub(r"(?s)<nav>.*?</nav>", "", _LINK.sub(r"\2", html))
    return files | {"README.md": markdown.encode(), "index.html": html.encode()}
