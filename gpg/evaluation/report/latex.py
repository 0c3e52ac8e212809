r"""The report's tables for a paper. The file needs \usepackage{booktabs} and no other package."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from string import ascii_uppercase
from textwrap import TextWrapper
from typing import Literal, NamedTuple

import numpy as np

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
# In points: the text of LaTeX's `article`, one column of an ACL paper, and the space between two columns.
PAGE_WIDTH, COLUMN_WIDTH, _GAP = 345, 219, 6
_WIDTHS = dict.fromkeys(" .,[]iljt", 2.5) | dict.fromkeys("+-±mw", 6.6) | dict.fromkeys(ascii_uppercase, 6.0)
# Where lines are broken: in a header, and in a row's labels together.
_HEADER_CHARACTERS, _LABEL_CHARACTERS = 9, 66
_INTERVAL = re.compile(r"^([-+]?[\d.]+) to ([-+]?[\d.]+)$")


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
    return re.sub(r"(^| |\{\[\})-(?=\d)", r"\1$-$", spelled)


class _Line(NamedTuple):
    """One line of a cell. A cell's further lines go in further rows, so that no tabular holds another."""

    text: str = ""
    font: Literal["plain", "bold", "small"] = "plain"

    @property
    def width(self) -> float:
        """About as many points as LaTeX's default font takes."""
        points = sum(_WIDTHS.get(character, 4.3) for character in self.text)
        return points * {"plain": 1, "bold": 1.15, "small": 0.94}[self.font]

    def __str__(self) -> str:
        text = escape(self.text)
        return {"plain": text, "bold": rf"\textbf{{{text}}}", "small": rf"{{\scriptsize {text}}}"}[self.font]


def _lines(cell: Cell, characters: int) -> list[_Line]:
    broken = TextWrapper(characters, break_long_words=False, break_on_hyphens=False).wrap
    text = [_Line(part, "bold" if cell.tone in ("strong", "best") else "plain") for part in broken(cell.text)]
    note = [_Line(part, "small") for part in broken(_INTERVAL.sub(r"[\1, \2]", cell.note))]
    return (text or [_Line()]) + note


def _rows(row: Sequence[list[_Line]], columns: Sequence[int]) -> list[str]:
    lines = zip_longest(*(row[column] for column in columns), fillvalue=_Line())
    return [" & ".join(map(str, line)) + r" \\" for line in lines]


def _panels(widths: Sequence[float], labels: int) -> list[list[int]]:
    """The columns of each part of a table. Too wide a table is set in parts, one below the other."""
    figures = np.arange(labels, len(widths))
    for count in range(1, max(len(figures), 1) + 1):
        panels = [[*range(labels), *part.tolist()] for part in np.array_split(figures, count)]
        if all(sum(widths[column] for column in panel) <= PAGE_WIDTH for panel in panels):
            break
    return panels


def _table(caption: str, table: Table, label: str) -> Iterator[str]:
    labels, figures = table.text_columns, len(table.header) - table.text_columns
    of_labels = [_LABEL_CHARACTERS // min(labels, 3)] * labels
    header = list(map(_lines, map(Cell, table.header), of_labels + [_HEADER_CHARACTERS] * figures))
    rows = [list(map(_lines, row, of_labels + [_LABEL_CHARACTERS] * figures)) for row in table.rows]
    columns = zip(header, *rows, strict=True)
    widths = [_GAP + max(line.width for cell in column for line in cell) for column in columns]
    panels = _panels(widths, labels)
    tabular, start = "tabular", "{@{}"
    if len(panels) > 1:  # They are stretched to one width.
        tabular, start = "tabular*", r"{\linewidth}{@{\extracolsep{\fill}}"

    # In a paper of one column, these two are the same.
    form = "table" if sum(widths) <= COLUMN_WIDTH else "table*"
    yield rf"\begin{{{form}}}[tp]"
    yield rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}"
    yield rf"\caption{{{escape(caption)}}}"
    yield rf"\label{{tab:{label}}}"
    for panel in panels:
        sides = "l" * labels + "r" * (len(panel) - labels)
        yield rf"\smallskip\begin{{{tabular}}}{start}{sides}@{{}}}}"
        yield from (r"\toprule", *_rows(header, panel), r"\midrule")
        for number, row in enumerate(rows, 1):
            lines = _rows(row, panel)
            yield from lines
            if len(lines) > 1 and number < len(rows):
                yield r"\addlinespace[2pt]"
        yield from (r"\bottomrule", rf"\end{{{tabular}}}\par")
    yield from (rf"\end{{{form}}}", "")


def _caption(section: str, table: Table) -> str:
    """In a paper a table stands alone, so its caption says what its marks mean."""
    cells = [cell for row in table.rows for cell in row[table.text_columns :]]
    keys = {
        "Brackets hold 95% bootstrap intervals.": any(_INTERVAL.match(cell.note) for cell in cells),
        "± is the standard deviation over seeds.": any("±" in cell.text for cell in cells),
        "Bold: better than every other row, by paired tests.": any(cell.tone == "best" for cell in cells),
        "Bold: the interval leaves out zero.": any(cell.tone == "strong" for cell in cells),
    }
    title = f"{section}: {table.caption}" if table.caption else section
    return " ".join([f"{title.removesuffix('.')}.", *(key for key, needed in keys.items() if needed)])


def to_latex(blocks: Sequence[Block]) -> str:
    lines = [r"% Needs \usepackage{booktabs}. Copy a table, or \input the whole file.", ""]
    section, labels = "", []
    for block in blocks:
        if isinstance(block, Heading):
            section = block.text
        elif isinstance(block, Table):
            labels.append(re.sub(r"\W+", "-", section.lower()))
            lines += _table(_caption(section, block), block, f"{labels[-1]}-{labels.count(labels[-1])}")
            lines += [r"\clearpage"] * (len(labels) % TABLES_AT_ONCE == 0)
    return "\n".join(lines)
