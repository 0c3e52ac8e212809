"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from gpg.corpora.readers.cells import count_filled
from gpg.corpora.readers.columns import column_numbers, named_roles
from gpg.corpora.readers.rows import Reading, Rows
from gpg.corpora.readers.streams import check_gzip_size, check_unpacked, open_bytes
from gpg.corpora.readers.tables import HEADER_ROWS, Cells, table_rows
from gpg.errors import DataError, first_line


def workbook_rows(file: Path, reading: Reading) -> Rows:
    import openpyxl

    with open_bytes(file) as stream:
        try:
            check_gzip_size(stream, file)
            sizes = [member.file_size for member in zipfile.ZipFile(stream).infolist()]
            check_unpacked(str(file), sum(sizes), file.stat().st_size)
            # Its warnings are about styles, which are not read.
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                sheet = _sheet_with_pairs(book, file, reading)
                reading.note(str(file), f"sheet {sheet.title!r} of a workbook")
                yield from table_rows(_sheet_cells(sheet, file), str(file), reading, ragged=True)
        except DataError:
            raise
        except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise.
            raise DataError(
                f"{file}: cut off, locked or not an Excel workbook ({first_line(error)}). "
                "Save it again as .xlsx, or give it the suffix of its real format."
            ) from None


def _sheet_with_pairs(book: Any, file: Path, reading: Reading) -> Any:
    def score(sheet: Any) -> int:
        head = islice(_sheet_cells(sheet, file), HEADER_ROWS)
        return min(max((len(named_roles(reading.columns, row.values)) for row in head), default=0), 2)

    scores = {sheet: score(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    best = [sheet for sheet in scores if scores[sheet] == max(scores.values())]
    if not scores[best[0]]:
        best = [sheet for sheet in best if any(_sheet_cells(sheet, file))] or best[:1]
    if len(best) > 1 and (scores[best[0]] or column_numbers(reading.columns, reading.needs_summary)):
        raise DataError(
            f"{file}: the sheets {', '.join(repr(sheet.title) for sheet in best)} could each hold the data. "
            "Save one as a file of its own, or hide the others."
        )
    reading.skipped["on another sheet"] += sum(
        bool(count_filled(row.values))
        for sheet in book.worksheets
        if sheet is not best[0]
        for row in _sheet_cells(sheet, file)
    )
    return best[0]


def _sheet_cells(sheet: Any, file: Path) -> Iterator[Cells]:
    """Ends at the last filled row: a sheet goes on for as long as any cell has a style."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state a smaller sheet than they write.
    done = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if count_filled(values):
            yield from (Cells(f"{file}: row {blank}", ()) for blank in range(done + 1, number))
            yield Cells(f"{file}: row {number}", [unescape(v) if isinstance(v, str) else v for v in values])
            done = number
