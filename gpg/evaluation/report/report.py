"""Writes the report's folder: CSV files, plots, examples, LaTeX tables, README.md and index.html."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gpg.errors import DataError
from gpg.evaluation.analysis import Analysis
from gpg.evaluation.examples import Example, save_examples
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.content import describe
from gpg.evaluation.report.examples import FILE as EXAMPLES_FILE
from gpg.evaluation.report.latex import to_latex
from gpg.evaluation.report.page import Block, Image, link_images, to_html, to_markdown, without_examples
from gpg.evaluation.report.sheets import SHEET_NAMES, write_sheets
from gpg.evaluation.study import CorpusFacts, build_study
from gpg.files import new_folder

__all__ = ["CorpusFacts", "files_without_quotes", "write_report"]

TITLE = "Generalized Pointer Generator on"  # The corpora follow.


def write_report(
    folder: Path,
    profile: str,
    results: Sequence[Evaluation],
    sweep: Sequence[Evaluation],
    corpora: Mapping[str, CorpusFacts],
    analyses: Mapping[str, Analysis] | None = None,
    examples: Sequence[Example] = (),
) -> None:
    """Replaces `folder`. The same evaluations, in any order, give the same bytes."""
    evaluated = {run.corpus for run in (*results, *sweep)}
    if not corpora or evaluated != corpora.keys():
        raise DataError(
            f"{folder}: the report is for the corpora {list(corpora)}, but has evaluations of "
            f"{sorted(evaluated)}. Run the evaluate stage for the same corpora."
        )
    studies = [
        build_study(corpus, facts, results, sweep, (analyses or {}).get(corpus))
        for corpus, facts in corpora.items()
    ]
    title = f"{TITLE} {', '.join(corpora)}: {profile} profile"
    blocks = describe(profile, studies, examples)
    with new_folder(folder) as new:
        write_sheets(new, studies)
        save_examples(new / EXAMPLES_FILE, examples)
        write_pages(new, title, blocks)


def write_pages(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, Image):
            (folder / block.file).write_bytes(block.png)
            (folder / block.file).with_suffix(".pdf").write_bytes(block.pdf)
    pages = {
        "README.md": to_markdown(title, blocks),
        "index.html": to_html(title, blocks),
        "results.tex": to_latex(blocks),
    }
    for name, page in pages.items():
        (folder / name).write_text(page, encoding="utf-8", newline="\n")


def files_without_quotes(report: Path) -> dict[str, bytes]:
    """A report's own files by name, less all that quotes the corpus. The page links to its images."""
    pngs = {file.name: file.read_bytes() for file in report.glob("*.png")}
    markdown, html = (
        without_examples((report / name).read_text(encoding="utf-8")) for name in ("README.md", "index.html")
    )
    html, narrow = link_images(html, pngs)
    others = "results.tex", *SHEET_NAMES, *(f"{Path(file).stem}.pdf" for file in pngs)
    kept = {name: (report / name).read_bytes() for name in others if (report / name).exists()}
    return kept | pngs | narrow | {"README.md": markdown.encode(), "index.html": html.encode()}
