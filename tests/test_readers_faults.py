"""A file that cannot be read gets one line with its name, the row where there is one, and the remedy."""

import gzip
import json
import logging
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import parquet_bytes, write_files, zip_bytes
from test_readers import FORMATS, HEADER, PAIRS, ROWS, read, table, workbook

from gpg.corpora.readers import read_pairs, read_rows, records, streams
from gpg.corpora.readers.articles import read_articles
from gpg.errors import DataError, terminal

LONG = "x" * (streams.MAX_TEXT + 1)
FAULTS = {
    "header.csv": ("source,summary\n", "no rows"),
    "no-summary.csv": (
        "text,label\na,b\n",
        ":1: no 'summary' column; the columns are 'text', 'label'. Set summary_column",
    ),
    "unknown.csv": ("My notes\nq;a\nx;y\n", "Set source_column"),
    "ambiguous.csv": ("source,text,title\na,b,c\n", "could be 'source' or 'text'.*Set source_column"),
    "twice.csv": ("text,title,Title\na,b,c\n", "Rename one"),
    "open-quote.csv": ('source,summary\na,b\n"c,d\ne,f\n', ":3: a quote is left open"),
    "open-quote.tsv": ('source\tsummary\na\t"b', ":2: a quote is left open"),
    "short.csv": ("source,summary\na,b\nc", ":3: 1 cell.* is whole"),
    "cut.csv": ("source,summary,notes\na,b\nc,half a summ", ":3: 2 cell.* is whole"),
    "wide.csv": ("source,summary\nwell, then,b\n", ":2: 3 cell.*quoted"),
    "latin.csv": (
        ("source,summary\n" + "a,b\n" * 5000 + "é,b\n").encode("cp1252"),
        ":5002: not UTF-8.*Save it",
    ),
    "workbook.csv": (FORMATS["a.xlsx"](ROWS), "real format, such as .xlsx"),
    "packed.csv": (gzip.compress(b"a"), "real format.*or .gz"),
    "parquet.jsonl": (FORMATS["a.parquet"](ROWS), "real format.*.parquet"),
    "json.csv": (FORMATS["a.jsonl"](ROWS), "this is JSON"),
    "page.csv": ("<!DOCTYPE html>\n<p>Sign in</p>", "the columns are '<!DOCTYPE html>'"),
    "a.zip": (zip_bytes({"a.csv": table()}), "Unpack it"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(99), "save it as .xlsx"),
    "csv.xlsx": (table(), "not an Excel workbook"),
    "zip.xlsx": (zip_bytes({"a": "b"}), "not an Excel workbook"),
    "csv.parquet": (table(), "not a Parquet file"),
    "csv.json": (table(), "not valid JSON"),
    "plain.csv.gz": (table(), "take .gz off"),
    "prose.txt": ("Just a line.\n", "x.source and x.target"),
    "sheets.xlsx": (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "could each hold the data"),
    "cut.jsonl": ('{"source": "a", "summary": "b"}\n{"source": "a', ":2: not valid JSON.*cut off"),
    "array.jsonl": (FORMATS["a.json"](ROWS), ":1: a JSON list"),
    "keys.jsonl": ('{"text": "a", "title": "b"}\n{"q": "a", "r": "b"}\n', ":2: no 'text' key"),
    "twice.jsonl": ('{"text": "a", "Text": "b", "title": "c"}', ":1: two keys are named 'text'"),
    "surrogate.jsonl": ('{"source": "\\ud83d", "summary": "b"}', ":1: not valid JSON"),
    "object.json": ('[{"source": {"en": "a"}, "summary": "b"}]', "row 1: the source is a dict"),
    "arrays.json": (json.dumps({"train": [{"a": 1}], "test": [{"a": 1}]}), r"several arrays \(train, test\)"),
    "deep.jsonl": ('{"source": ' + "[" * 100_000, ":1: nested deeper than the limit"),
    "deep.json": ("[" * 300 + "]" * 300, "nested deeper than the limit"),
    "long.csv": (f"source,summary\n{LONG},b\n", ":2: a record is over the limit"),
    "long-cell.csv": ('source,summary\n"' + ("x" * 9999 + "\n") * 501, ":2: a record is over the limit"),
    "long.json": (json.dumps([{"source": LONG, "summary": "b"}]), "row 1: a record is over the limit"),
    "long.parquet": (
        parquet_bytes({"source": [LONG], "summary": ["b"]}),
        "row 1: a record is over the limit",
    ),
}


def fault_of(folder, name, content):
    with pytest.raises(DataError) as caught:
        read(folder, name, content)
    assert str(caught.value).startswith(str(folder / name))
    assert len(str(caught.value).splitlines()) == 1
    return caught


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_file_gets_one_line(tmp_path, name):
    content, fault = FAULTS[name]
    assert fault_of(tmp_path, name, content).match(fault)


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_file_gets_one_line(tmp_path, name):
    assert fault_of(tmp_path, name, b"").match("no rows|cut off")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json", "a.jsonl.gz", "a.parquet", "a.xlsx"])
def test_a_cut_off_file_gets_one_line(tmp_path, name):
    assert fault_of(tmp_path, name, FORMATS[name](ROWS)[:-12]).match("cut off")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(name=st.sampled_from(list(FORMATS)), at=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4))
def test_damage_anywhere_gives_pairs_or_one_line(tmp_path_factory, name, at, junk):
    content = FORMATS[name](ROWS)
    content = bytearray(content.encode() if isinstance(content, str) else content)
    start = int(at * len(content))
    content[start : start + len(junk)] = junk
    try:
        assert (
            0 < len(read(tmp_path_factory.getbasetemp() / "damaged", name, bytes(content))) <= len(PAIRS) + 2
        )
    except DataError as error:
        assert name in str(error)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.parquet"])
def test_a_text_at_the_limit_is_read(tmp_path, name):
    text = LONG[3:] + 'é"'
    assert len(read(tmp_path, name, FORMATS[name]([(text, "b")]))[0].source) == streams.MAX_TEXT


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
@pytest.mark.parametrize("reader", [read_rows, read_articles])
def test_a_line_end_does_not_count_towards_the_limit(tmp_path, reader, end):
    write_files(tmp_path, {"at.txt": LONG[1:] + end, "over.txt": LONG + end})
    assert [len(row.source) for row in reader(str(tmp_path / "at.txt"))] == [streams.MAX_TEXT]
    with pytest.raises(DataError, match="over the limit of 5,000,000"):
        list(reader(str(tmp_path / "over.txt")))


def test_json_may_nest_as_deep_as_its_limit(tmp_path):
    def nested(levels):
        return '{"source": "a", "summary": "b", "x": ' + "[" * (levels - 1) + "1" + "]" * (levels - 1) + "}"

    assert len(read(tmp_path, "a.jsonl", nested(200))) == 1
    assert fault_of(tmp_path, "a.jsonl", nested(201)).match("limit of 200 levels")


def test_an_escape_character_in_a_name_never_reaches_the_terminal(tmp_path, capsys, monkeypatch):
    for setting in ("handlers", "level", "propagate"):  # Put back afterwards.
        monkeypatch.setattr(logging.getLogger("gpg"), setting, getattr(logging.getLogger("gpg"), setting))
    with terminal():
        read(tmp_path, "\x1b[2J.csv", table())
    assert "\\x1b[2J.csv: read as" in capsys.readouterr().err
    for fail in (lambda path: list(read_pairs(str(path))), Path.read_text):
        with pytest.raises(SystemExit, match=r"/\\x1b\[2J\\x9b: "), terminal():
            fail(tmp_path / "\x1b[2J\x9b")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(b"source,summary\n" + (b"a" * 3000 + b",b\n") * 1000)),
        ("a.xlsx", zip_bytes({"xl/sharedStrings.xml": " " * 3_000_000})),
        ("a.parquet", parquet_bytes({"source": ["x" * 3000] * 1000, "summary": ["y"] * 1000})),
        ("a.parquet.gz", gzip.compress(bytes(3_000_000))),
        ("a.xlsx.gz", gzip.compress(bytes(3_000_000))),
    ],
    ids=["gzip", "xlsx", "parquet", "gzipped parquet", "gzipped xlsx"],
)
def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(streams, "FREE_UNPACKED", 100_000)
    assert fault_of(tmp_path, name, content).match("unpacks to over 200 times")


def test_too_large_a_json_file_is_sent_to_json_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON", 100)
    assert fault_of(tmp_path, "a.json", FORMATS["a.json"](ROWS)).match("Save it as JSON Lines")


def test_parallel_files_must_be_equally_long(tmp_path):
    write_files(tmp_path, {"a.target": "x\n"})
    assert fault_of(tmp_path, "a.source", "a\nb\n").match(r":2: no such line in .*a\.target")
    assert len(read(tmp_path, "a.source", "a\n\n")) == 1


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"none\.csv: no such file"):
        list(read_pairs(str(tmp_path / "none.csv")))
