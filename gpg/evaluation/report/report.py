"""Writes the report's folder: CSV files, plots, examples, LaTeX tables, README.md and index.html."""

import re
from base64 import b64decode
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpg.errors import DataError
from gpg.evaluation.analysis import Analysis, Example, save_examples
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.content import EXAMPLES_FILE, describe
from gpg.evaluation.report.latex import to_latex
from gpg.evaluation.report.page import Image, png_url, to_html, to_markdown
from gpg.evaluation.report.sheets import SHEET_NAMES, to_sheets
from gpg.evaluation.study import CorpusFacts, Study
from gpg.files import new_folder, write_files

TITLE = "Generalized Pointer Generator on"  # The corpora follow.
# No text of a corpus can pass for one of these markers, since both pages escape `<`.
_EXAMPLES = re.compile(r"<!-- examples -->.*?<!-- /examples -->\n", re.DOTALL)
_EXTREMES = re.compile(r"<!-- extremes -->.*?<!-- /extremes -->\n", re.DOTALL)  # Among the examples.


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
    analyses = analyses or {}
    studies = [Study(name, facts, results, sweep, analyses.get(name)) for name, facts in corpora.items()]
    title = f"{TITLE} {', '.join(corpora)}: {profile} profile"
    blocks = describe(profile, studies, examples)
    pages = {
        "README.md": to_markdown(title, blocks),
        "index.html": to_html(title, blocks),
        "results.tex": to_latex(blocks),
    }
    files = {name: text.encode() for name, text in (pages | to_sheets(studies)).items()}
    for block in blocks:
        if isinstance(block, Image):
            files |= {block.file: block.png, block.file.replace(".png", ".pdf"): block.pdf}
    with new_folder(folder) as new:
        write_files(new, files)
        save_examples(new / EXAMPLES_FILE, examples)


def files_to_share(report: Path, seeded_examples: bool = False) -> dict[str, bytes]:
    """A report's own files by name. They quote the corpus only if asked. The page links to its images."""
    left_out = _EXTREMES if seeded_examples else _EXAMPLES
    markdown = left_out.sub("", (report / "README.md").read_text(encoding="utf-8"))
    html = left_out.sub("", (report / "index.html").read_text(encoding="utf-8"))
    pngs = list(report.glob("*.png"))
    names = "results.tex", *SHEET_NAMES, *(f"{png.stem}.{form}" for png in pngs for form in ("png", "pdf"))
    files = {name: (report / name).read_bytes() for name in names if (report / name).exists()}
    for png in pngs:
        html = html.replace(f'src="{png_url(files[png.name])}"', f'src="{png.name}"')
    # Only the page has the narrow form of each image.
    for url, name in re.findall(r'srcset="([^"]*)">\n<img [^>]*src="([^"]*)"', html):
        files[f"narrow/{name}"] = b64decode(url.partition(",")[2])
        html = html.replace(f'srcset="{url}"', f'srcset="narrow/{name}"', 1)
    return files | {"README.md": markdown.encode(), "index.html": html.encode()}


def files_for_viewer(report: Path, may_quote: bool) -> dict[str, bytes]:
    """A report's files for a viewer such as MLflow's, which shows one at a time and follows no link.

    Its Markdown has no images and no HTML, so the examples and plots are in index.html alone.
    """
    files = {file.name: file.read_bytes() for file in sorted(report.iterdir()) if file.is_file()}
    markdown, html = _EXAMPLES.sub("", files["README.md"].decode()), files["index.html"].decode()
    if not may_quote:
        files, html = files_to_share(report), _EXAMPLES.sub("", html)
    empty = [name for name in SHEET_NAMES if files.get(name, b"").count(b"\n") == 1]
    for name in empty:
        markdown = markdown.replace(f", [{name}]({name})", "")
        html = html.replace(f', <a href="{name}">{name}</a>', "")
    markdown = re.sub(r"!\[(.*)\]\((\w+\.png)\)", r"Plot: \1. It is in `\2`, and in `index.html`.", markdown)
    markdown = re.sub(r"\[(\w+\.\w+)\]\(\1\)", r"`\1`", markdown)
    markdown = markdown.replace("\n", "\n\nThe whole page is `index.html`, beside this file.\n", 1)
    html = re.sub(r'<a href="(\w+\.\w+)">\1</a>', r"\1", html)
    kept = {name: content for name, content in files.items() if name not in empty and "/" not in name}
    return kept | {"README.md": markdown.encode(), "index.html": html.encode()}
