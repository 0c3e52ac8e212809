"""Random pairs, written as text files, come back the same. Only an ambiguous file needs its settings."""

import csv
import io
import random

import pytest
from layouts import write_files
from test_readers import HEADER, read

from gpg.errors import DataError

PIECES = [
    '"',
    '"',
    '""',
    ",",
    ", ",
    ";",
    "\t",
    "|",
    "\n",
    "\r",
    "\r\n",
    " ",
    "\\",
    "'",
    "mill",
    "é",
    "雨",
    "2",
]
SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|"}


def random_rows(rng, forbidden=""):
    pieces = [piece for piece in PIECES if not set(piece) & set(forbidden)]

    def cell():
        while True:
            text = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
            # A carriage return before a line feed is part of the line's end.
            if text.strip() and not text.endswith("\r"):
                return text

    return [(cell(), cell()) for _ in range(rng.randint(1, 5))]


def texts(folder, name, content, **settings):
    return [(pair.source, pair.summary) for pair in read(folder, name, content, **settings)]


def quoted(rows, sign, end, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=sign, lineterminator=end, quoting=quoting).writerows(rows)
    return text.getvalue()


def joined(rows, sign, end):
    return "".join(sign.join(row) + end for row in rows)


def test_parallel_files_are_never_refused(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        rows, end = random_rows(rng, "\n"), rng.choice(["\n", "\r\n"])
        write_files(tmp_path, {"a.tgt": "".join(summary + end for _, summary in rows)})
        assert texts(tmp_path, "a.src", "".join(source + end for source, _ in rows)) == rows


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("quoting", ["csv", "none"])
@pytest.mark.parametrize("has_header", [True, False])
def test_a_table_is_read_rightly_once_its_settings_are_given(tmp_path, separator, quoting, has_header):
    rng, sign = random.Random(0), SEPARATORS[separator]
    numbers = {} if has_header else {"source_column": 1, "summary_column": 2}
    for _ in range(40):
        rows = random_rows(rng, "" if quoting == "csv" else sign + "\n")
        write = quoted if quoting == "csv" else joined
        content = write([HEADER] * has_header + rows, sign, rng.choice(["\n", "\r\n"]))
        name = rng.choice(["a.csv", "a.tsv", "a.txt"])
        assert texts(tmp_path, name, content, separator=separator, quoting=quoting, **numbers) == rows


def other_reading(content, sign, quoting):
    """The pairs by the csv module alone, or None if that gives no table of two columns."""
    lines = io.StringIO(content.replace("\r\n", "\n").replace("\r", " "))
    try:
        rows = [
            row
            for row in csv.reader(lines, delimiter=sign, quoting=quoting, strict=True)
            if "".join(row).strip()
        ]
    except csv.Error:
        return None
    return rows[1:] if all(len(row) == 2 for row in rows) else None


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_quoted_table_is_refused_only_if_it_is_also_an_unquoted_one(tmp_path, separator, quoting):
    rng, sign = random.Random(1), SEPARATORS[separator]
    for _ in range(60):
        rows = random_rows(rng)
        content = quoted([HEADER, *rows], sign, rng.choice(["\n", "\r\n"]), quoting)
        try:
            assert texts(tmp_path, rng.choice(["a.csv", "a.tsv", "a.txt"]), content) == rows
        except DataError as error:
            assert "--quoting" in str(error) and other_reading(content, sign, csv.QUOTE_NONE)


def test_an_unquoted_tsv_needs_its_setting_only_if_it_is_also_a_quoted_one(tmp_path):
    rng = random.Random(2)
    for _ in range(200):
        rows = random_rows(rng, "\t\n")
        content = joined([HEADER, *rows], "\t", "\n")
        try:
            found = texts(tmp_path, "a.tsv", content)
        except DataError as error:
            assert "--quoting" in str(error) and other_reading(content, "\t", csv.QUOTE_MINIMAL)
        else:
            # Other pairs come back only where pandas or Excel would have written these very bytes for them.
            assert found == rows or quoted_as_by_a_program(found, content)


def quoted_as_by_a_program(rows, content):
    def cell(text, special):
        return '"{}"'.format(text.replace('"', '""')) if set(text) & set(special) else text

    return any(
        content
        == joined([HEADER, *([cell(text, '"\r' + extra) for text in row] for row in rows)], "\t", "\n")
        for extra in ("", ",", ";")
    )
