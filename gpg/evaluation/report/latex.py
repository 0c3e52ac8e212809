r"""The report's tables for a paper. The file needs \usepackage{booktabs} and no other package."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from gpg.evaluation.report.page import Block, Cell, Heading, Table

_SPELLED = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "`": r"\`{}"},
    # A bracket or a star after a line break would be read as its argument.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"±": r"$\pm$", "→": r"$\rightarrow$", "–": "--", "—": "---", "ß": r"\ss{}", "ø": r"\o{}"},
    **{"“": "``", "”": "''", "‘": "`", "’": "'"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
# LaTeX holds only so many tables that wait for a page.
TABLES_AT_ONCE = 12


def _character(character: str) -> str:
    """One that LaTeX's default fonts lack is written as its code point, as in U+4E2D."""
    if character in _SPELLED:
        return _SPELLED[character]
    if " " <= character <= "~":
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def escape(text: str) -> str:
    spelled = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", spelled)


def _cell(cell: Cell, is_number: bool) -> str:
    text = escape(cell.text)
    text = rf"\textbf{{{text}}}" if cell.tone in ("strong", "best") else text
    if not cell.note:
        return text
    lines = rf"{text}\\ {{\tiny {escape(cell.note)}}}"
    return rf"\begin{{tabular}}[t]{{@{{}}{'r' if is_number else 'l'}@{{}}}}{lines}\end{{tabular}}"


def _table(section: str, table: Table, label: str) -> Iterator[str]:
    numbers = len(table.header) - table.text_columns
    yield r"\begin{table}[htbp]"
    yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
    yield rf"\caption{{{escape(f'{section}: {table.caption}' if table.caption else section)}}}"
    yield rf"\label{{tab:{label}}}"
    yield rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * numbers}}}"
    yield r"\toprule"
    yield " & ".join(map(escape, table.header)) + r" \\"
    yield r"\midrule"
    for row in table.rows:
        yield " & ".join(_cell(cell, i >= table.text_columns) for i, cell in enumerate(row)) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table}", "")


def to_latex(blocks: Sequence[Block]) -> str:
    lines = [r"% Needs \usepackage{booktabs}. Copy a table, or \input the whole file.", ""]
    section, labels = "", []
    for block in blocks:
        if isinstance(block, Heading):
            section = block.text
        elif isinstance(block, Table):
            labels.append(re.sub(r"\W+", "-", section.lower()))
            lines += _table(section, block, f"{labels[-1]}-{labels.count(labels[-1])}")
            lines += [r"\clearpage"] * (len(labels) % TABLES_AT_ONCE == 0)
    return "\n".join(lines)
