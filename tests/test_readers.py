"""Every form of a file reads the same as a clean one."""

import csv
import datetime
import gzip
import io
import json
import re
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import parquet_bytes, write_files
from openpyxl.styles import Font

from gpg.corpora.readers import read_documents, read_pairs
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair

HEADER = ("source", "summary")
ROWS = [
    ("Merkel, 65, visited Zürich; it rained.", "Merkel in Zürich"),
    ('"No," he said.', "null"),
    ("東京は晴れです。", "NA"),
    ("nan", "007"),
]
PAIRS = [Pair(str(i), *row) for i, row in enumerate(ROWS, 1)]


def table(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def objects(rows=ROWS, header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in rows]


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
        sheet.cell(len(rows) + 9, 1).font = Font(bold=True)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def columns(rows=ROWS):
    return dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))


def read(folder, name, content, **chosen):
    return list(read_pairs(str(write_files(folder, {name: content}) / name), FileSettings(**chosen)))


FORMATS = {
    "a.csv": table,
    "semicolons.csv": lambda rows: table(rows, delimiter=";").encode("utf-8-sig"),
    "a.tsv": lambda rows: table(rows, delimiter="\t"),
    "unicode.txt": lambda rows: table(rows, delimiter="\t").encode("utf-16"),
    "a.csv.gz": lambda rows: gzip.compress(table(rows).encode()),
    "a.json": lambda rows: json.dumps(objects(rows)),
    "a.jsonl": lambda rows: json_lines(objects(rows)),
    "a.jsonl.gz": lambda rows: gzip.compress(json_lines(objects(rows)).encode()),
    "a.parquet": lambda rows: parquet_bytes(columns(rows)),
    "a.xlsx": lambda rows: workbook([HEADER, *rows]),
}
AWKWARD = st.sampled_from("\"',;\t|\r\n \\\x00\x85\u2028\ufeff=")


def rows_of(forbidden=None):
    characters = (AWKWARD | st.characters(codec="utf-8")).filter(
        lambda c: not (forbidden and re.match(forbidden, c))
    )
    text = st.lists(characters, min_size=1, max_size=12).map("".join)
    return st.lists(st.tuples(text.filter(str.strip), text), min_size=1, max_size=4)


@pytest.mark.parametrize("name", FORMATS)
@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(data=st.data())
def test_any_text_comes_back_unchanged(tmp_path_factory, name, data):
    # openpyxl writes no control characters, and XML has no bare carriage return.
    rows = data.draw(rows_of("[\x00-\x08\x0b-\x1f\ufffe\uffff]" if name.endswith("xlsx") else None))
    found = read(tmp_path_factory.getbasetemp() / "any", name, FORMATS[name](rows))
    assert found == [Pair(str(i), *row) for i, row in enumerate(rows, 1)]


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(rows=rows_of("[\r\n]"))
def test_any_line_comes_back_unchanged_from_parallel_files(tmp_path_factory, rows):
    files = {
        name: "".join(f"{row[i]}\n" for row in rows).encode("utf-8-sig")
        for i, name in enumerate(("a.src", "a.tgt"))
    }
    folder = write_files(tmp_path_factory.getbasetemp() / "parallel", files)
    assert [(pair.source, pair.summary) for pair in read_pairs(str(folder / "a.src"))] == rows


FORMS = {name: write(ROWS) for name, write in FORMATS.items()} | {
    "a.parquet.gz": gzip.compress(FORMATS["a.parquet"](ROWS)),
    "a.xlsx.gz": gzip.compress(FORMATS["a.xlsx"](ROWS)),
    "bom.csv": table().encode("utf-8-sig"),
    "lf.csv": table(lineterminator="\n").rstrip(),
    "cr.csv": table(lineterminator="\r"),
    "UPPER.CSV": table(quoting=csv.QUOTE_ALL),
    "sep.csv": "sep=;\r\n" + table(delimiter=";"),
    "odd-sep.csv": ("sep=~\r\n" + table(delimiter="~")).encode("utf-8-sig"),
    "tabs.csv": table(delimiter="\t"),
    "title.csv": "Summary\nSource;Our desk, 2024\n;\n" + table(delimiter=";"),
    "blank-rows.csv": table([(), ROWS[0], ("", " "), *ROWS[1:], ()]),
    "header.csv": table(header=(" ARTICLE ", "Highlights\xa0")),
    "abstracts.csv": table(header=("abstract", "headline")),
    "typed.csv": "source, summary\n" + "".join('"{}", {}\n'.format(a.replace('"', '""'), b) for a, b in ROWS),
    "joined.csv": table(ROWS[:2]) + "\ufeff" + table(ROWS[2:]),
    "extra.csv": table([(i, b, "x", a) for i, (a, b) in enumerate(ROWS)], ("", "title", "notes", "body")),
    "unquoted.tsv": "".join(f"{a}\t{b}\n" for a, b in [HEADER, *ROWS]),
    "title-unicode.txt": ("Our pairs\t\r\n" + table(delimiter="\t")).encode("utf-16"),
    "lines.json": json_lines(objects()),
    "wrapped.json": json.dumps({"version": 1, "data": objects()}, indent=1).encode("utf-8-sig"),
    "pandas.json": json.dumps({name: dict(enumerate(values)) for name, values in columns().items()}),
    "keys.jsonl": "\r\n"
    + json_lines([*objects(ROWS[:1], ("Text ", "TITLE")), {}, *objects(ROWS[1:], ("text", "title"))]),
    "no-suffix": json_lines(objects()),
    "title.xlsx": workbook(
        [("Read me",)], [("Our pairs",), (), (None, "Text", "Title"), (), *((None, *r) for r in ROWS)]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_the_same_as_a_clean_file(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == PAIRS
    assert list(filter(None, read_documents(str(tmp_path / name)))) == [pair.source for pair in PAIRS]


def test_a_cell_keeps_its_quotes_and_line_breaks(tmp_path):
    row = ('He said:\n\n"no",\r\nthen left', "a\nb")
    assert read(tmp_path, "a.csv", table([row])) == [Pair("1", *row)]


def test_every_row_passed_over_is_counted(tmp_path, caplog):
    found = read(tmp_path, "a.csv", "Report\nsource,summary\na,b\n,\n\nsource,summary\nc,\n")
    assert found == [Pair("1", "a", "b"), Pair("2", "c", "")]
    assert [message.split(": skipped ")[1] for message in caplog.messages if "skipped" in message] == [
        "1 row(s): above the header; 2 row(s): blank; 1 row(s): repeats the header."
    ]


def test_settings_choose_the_columns(tmp_path):
    content = "Key,text,Full Story,description\nk7,x,long,short\n"
    found = read(
        tmp_path, "a.csv", content, source_column="full story", summary_column="description", id_column="key"
    )
    assert found == [Pair("k7", "long", "short")]
    assert read(tmp_path, "a.csv", content, summary_column="description") == [Pair("1", "x", "short")]


def test_typed_cells_become_the_text_that_they_show(tmp_path):
    rows = [("id", *HEADER), (7.0, 1984, datetime.datetime(2024, 2, 1)), (None, "a_x000D_\nb")]
    assert read(tmp_path, "a.xlsx", workbook(rows)) == [
        Pair("7", "1984", "2024-02-01"),
        Pair("2", "a\r\nb", ""),
    ]


def test_lists_are_sentences_or_references(tmp_path):
    rows = [
        {"source": ["One.", "Two."], "summary": float("nan")},
        {"source": "s", "summary": "b", "references": ["a", "b", "b"]},
        {"source": "s", "references": ["a", "b"]},
    ]
    expected = [Pair("1", "One.\nTwo.", ""), Pair("2", "s", "b", ("a", "b")), Pair("3", "s", "a", ("b",))]
    assert read(tmp_path, "a.jsonl", json_lines(rows)) == expected
    assert read(tmp_path, "b.jsonl", json_lines(rows[2:])) == [Pair("1", "s", "a", ("b",))]
    assert read(tmp_path, "c.jsonl", "\n".join(pair.to_json() for pair in expected)) == expected


DOCUMENTS = {
    "a.txt": "Text, they say, is hard.\r\n\r\n  \r\nb",
    "a.source": "Text, they say, is hard.\n\n\nb\n",
    "a.csv": 'id,text\n1,"Text, they say, is hard."\n\n3,\n4,b\n',
    "one-column.csv": 'Body\n"Text, they say, is hard."\n\n""\nb\n',
    "a.jsonl": '{"text": "Text, they say, is hard."}\n\n{"text": null}\n{"text": "b"}\n',
    "a.xlsx": workbook([("text",), ("Text, they say, is hard.",), (), (), ("b",)]),
    "a.parquet": parquet_bytes({"text": ["Text, they say, is hard.", None, "", "b"]}),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents_need_no_summary_and_blanks_keep_their_place(tmp_path, name):
    write_files(tmp_path, {name: DOCUMENTS[name]})
    assert list(read_documents(str(tmp_path / name))) == ["Text, they say, is hard.", "", "", "b"]


@pytest.mark.parametrize("path", [None, "-"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_standard_input_is_read_like_a_file(monkeypatch, name, path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DOCUMENTS[name].encode())))
    assert list(read_documents(path)) == ["Text, they say, is hard.", "", "", "b"]


def test_reading_imports_no_large_library(tmp_path):
    write_files(tmp_path, {"a.csv": table()})
    script = "import sys, gpg.corpora.readers as r; list(r.read_pairs('a.csv')); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not {"pandas", "torch", "pyarrow", "openpyxl", "huggingface_hub"} & set(done.stdout.split())
