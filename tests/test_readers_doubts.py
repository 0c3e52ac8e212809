"""Files that could be read in more than one way: the right reading, or a refusal that names a setting."""

import io
import json
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from layouts import write_files
from test_readers import json_lines, read, table, workbook

from gpg.corpora.readers import read_documents, read_pairs, read_rows
from gpg.errors import DataError
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair

ONE, TWO, THREE = "The mill shut in May.", "A ferry sank, police said.", "Snow fell on the pass."


@pytest.fixture
def log(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    caplog.set_level(logging.INFO, "gpg")
    return caplog


def texts(folder, name, content, **settings):
    return [(pair.source, pair.summary) for pair in read(folder, name, content, **settings)]


def documents(folder, name, content, **settings):
    return list(read_documents(str(write_files(folder, {name: content}) / name), FileSettings(**settings)))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stray_carriage_return_ends_no_line(tmp_path, log, end):
    expected = [(f"{ONE}\r{THREE}", "a"), ("b", "c\rd")]
    write_files(tmp_path, {"x.target": f"a{end}c\rd{end}"})
    assert texts(tmp_path, "x.source", f"{ONE}\r{THREE}{end}b{end}") == expected
    assert "a carriage return inside a line" in log.messages[-1]
    assert list(read_documents(str(tmp_path / "x.source"))) == [source for source, _ in expected]
    for name, sign in {"a.csv": ",", "a.tsv": "\t", "a.txt": "\t"}.items():
        content = "".join(sign.join(row) + end for row in [("text", "summary"), *expected])
        assert texts(tmp_path, name, content) == expected


def test_carriage_returns_end_lines_in_an_old_mac_file(tmp_path):
    assert documents(tmp_path, "a.txt", "a\rb\r\rc") == ["a", "b", "", "c"]
    assert texts(tmp_path, "a.csv", 'text,summary\r"a\nb",c\rd,e\r') == [("a\nb", "c"), ("d", "e")]


def test_a_tsv_with_two_readings_needs_its_quoting(tmp_path):
    content = 'text\tsummary\n"It is over, she said\ta\nA pipe of 12"\tb\n'
    with pytest.raises(DataError, match=r"a\.tsv:2: .*two ways.*--quoting"):
        texts(tmp_path, "a.tsv", content)
    assert texts(tmp_path, "a.tsv", content, quoting="none") == [
        ('"It is over, she said', "a"),
        ('A pipe of 12"', "b"),
    ]
    assert texts(tmp_path, "a.tsv", content, quoting="csv") == [
        ("It is over, she said\ta\nA pipe of 12", "b")
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Never closed', "a"), ("b", "c")],
        [('"Open', "a"), ('12"', 'a "bare" quote')],
        [('"Whole"', "a"), ('"No," he said', "b")],
        [('"Whole"', "a"), ("b", 'a 12" pipe')],
    ],
)
def test_a_tsv_that_no_quoting_program_wrote_keeps_its_quotes(tmp_path, rows):
    assert texts(tmp_path, "a.tsv", "text\tsummary\n" + "".join(f"{a}\t{b}\n" for a, b in rows)) == rows


@pytest.mark.parametrize(
    "content",
    [
        'text\tsummary\r\n"a, b"\t"say ""hi"""\r\nc\td\r\n',
        'text\tsummary\na, b\t"say ""hi"""\nc\td\n',
        '"text"\t"summary"\n"a, b"\t"say ""hi"""\n"c"\t"d"\n',
        '"text"\t"summary"\n"a, b"\t"say \\"hi\\""\n"c"\t"d"\n',
        'text\tsummary\n"a, b"\t"say ""hi"""\n"c"\t"d"\n',
    ],
    ids=["excel", "pandas", "r-double", "r-escape", "database"],
)
def test_a_quoted_tsv_loses_its_quotes(tmp_path, content):
    assert texts(tmp_path, "a.tsv", content) == [("a, b", 'say "hi"'), ("c", "d")]


def test_short_rows_do_not_decide_the_quoting_and_a_cut_off_file_is_not_taken_for_unquoted(tmp_path):
    content = 'text\tsummary\tnote\na\tb\n"No," he said\tc\tx\n'
    assert texts(tmp_path, "a.tsv", content) == [("a", "b"), ('"No," he said', "c")]
    with pytest.raises(DataError, match=":4: a quote is left open"):
        documents(tmp_path, "a.tsv", 'text\tsummary\n"a\nb"\tc\n"d\n')


@pytest.mark.parametrize("line", ["Text, title, and author were lost", "Source, title", "Body\tTitle"])
@pytest.mark.parametrize("position", [1, 3])
def test_prose_that_looks_like_a_header_is_prose(tmp_path, line, position):
    lines = [ONE, TWO, THREE]
    lines.insert(position, line)
    assert documents(tmp_path, "a.txt", "\n".join(lines)) == lines


def test_a_doubtful_line_is_settled_by_a_setting(tmp_path):
    lines = [ONE, "Source, title", TWO]
    with pytest.raises(DataError, match=r"a\.txt:2: .*--source-column.*--separator"):
        documents(tmp_path, "a.txt", "\n".join(lines))
    assert documents(tmp_path, "a.txt", "\n".join(lines), separator="none") == lines
    assert documents(tmp_path, "a.txt", "\n".join(lines), source_column="source") == ["A ferry sank"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_data_row_that_looks_like_a_header_is_data(tmp_path, name):
    rows = [(ONE, "x"), ("Body", "Headline"), ("Source, title, id", "y"), (THREE, "z")]
    header = ("text", "topic")
    content = table(rows, header, delimiter="\t" if name == "a.tsv" else ",")
    content = workbook([header, *rows]) if name == "a.xlsx" else content
    assert documents(tmp_path, name, content) == [source for source, _ in rows]
    with pytest.raises(DataError, match="1: no 'summary' column"):
        read(tmp_path, name, content)


def test_two_rows_that_could_be_the_header_need_a_setting(tmp_path):
    content = f"text,topic\nBody,Headline\n{ONE},x\n"
    with pytest.raises(DataError, match=r"a\.csv:1: this row could be the header, and so could .*a\.csv:2"):
        documents(tmp_path, "a.csv", content)
    assert documents(tmp_path, "a.csv", content, source_column="text") == ["Body", ONE]


def test_sentence_marks_become_lines_in_every_text(tmp_path):
    rows = [{"text": "a .<n>b .", "summary": "<t> c </t> <t> d </t>", "references": ["e<q>f"]}]
    assert read(tmp_path, "a.jsonl", json_lines(rows)) == [Pair("1", "a .\nb .", "c\nd", ("e\nf",))]
    write_files(tmp_path, {"x.tgt": "<s> c </s>\n"})
    assert texts(tmp_path, "x.src", "a<q>b\n") == [("a\nb", "c")]


def test_references_come_from_a_named_list_or_from_several_columns(tmp_path, log):
    content = json_lines([{"source": ["s", "t"], "title": "x", "tldr": ["a", "b"]}])
    assert read(tmp_path, "a.jsonl", content, references_column="tldr") == [Pair("1", "s\nt", "a", ("b",))]
    assert texts(tmp_path, "a.jsonl", content, summary_column="tldr") == [("s\nt", "a\nb")]
    assert "set references_column" in log.messages[-1]
    content = "text,summary,ref2,ref3\ns,a,b,c\nt,,d,\n"
    for columns in (["ref2", "ref3"], [2, 3, 4], ["Summary", "ref2", 4]):
        found = read(tmp_path, "a.csv", content, references_column=columns)
        assert [pair.references for pair in found] == [("a", "b", "c"), ("d",)]
    with pytest.raises(DataError, match=r"no 'ref4' column.*references_column"):
        read(tmp_path, "a.csv", content, references_column="ref4")


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("text,target,title", "summary 'title' (not 'target';"),
        ("text,title,summary", "summary 'summary' (not 'title';"),
        ("text,summary_2,summary", "summary 'summary' (not 'summary_2';"),
        ("content,text,title", "source 'text' (not 'content';"),
    ],
)
def test_one_line_names_the_chosen_and_the_passed_over_column(tmp_path, log, header, said):
    assert texts(tmp_path, "a.csv", f"{header}\na,b,c\n")[0][1] == "c"
    (line,) = log.messages
    assert line.startswith(f"{tmp_path / 'a.csv'}: read as a table with separator comma") and said in line


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n"


@pytest.mark.parametrize("suffix", ["csv", "txt", "json", "jsonl", "jsonl.gz", "parquet", "xlsx", "zip"])
def test_a_git_lfs_pointer_is_refused_by_name(tmp_path, suffix):
    for reader in (read, documents):
        with pytest.raises(DataError, match=r"Git LFS pointer.*git lfs pull"):
            reader(tmp_path, f"a.{suffix}", POINTER)


def test_a_pointer_among_parallel_files_is_refused(tmp_path):
    write_files(tmp_path, {"train.source": "a\nb\nc\n", "train.target": POINTER})
    with pytest.raises(DataError, match=r"train\.target: a Git LFS pointer"):
        list(read_pairs(str(tmp_path)))


@pytest.mark.parametrize(("name", "sign"), [("a.tsv", "\t"), ("a.csv", ","), ("b.csv", ";"), ("a.txt", "\t")])
@pytest.mark.parametrize("header", [None, ("title", "text", "n")])
def test_columns_go_by_number_with_or_without_a_header(tmp_path, name, sign, header):
    rows = [("a", TWO, "1"), ("Title", ONE, "2")]
    content = table(rows, header, delimiter=sign) if header else table(rows[1:], rows[0], delimiter=sign)
    assert texts(tmp_path, name, content, source_column=2, summary_column=1) == [(TWO, "a"), (ONE, "Title")]
    assert documents(tmp_path, name, content, source_column="2") == [TWO, ONE]


def test_a_header_that_has_a_number_as_its_name_keeps_it(tmp_path):
    assert texts(tmp_path, "a.csv", "0,1,2\na,b,c\n", source_column=1, summary_column=2) == [("b", "c")]
    with pytest.raises(DataError, match="no '3' column"):
        read(tmp_path, "a.csv", "a,b\n", source_column=3, summary_column=1)


def test_with_no_header_two_separators_need_a_setting(tmp_path):
    numbers = {"source_column": 1, "summary_column": 2}
    with pytest.raises(DataError, match="--separator"):
        read(tmp_path, "a.csv", "a,b;c\n", **numbers)
    assert texts(tmp_path, "a.csv", "a,b;c\n", separator="semicolon", **numbers) == [("a,b", "c")]


def test_a_row_has_an_id_only_if_the_input_has_one(tmp_path):
    write_files(tmp_path, {"a.jsonl": json.dumps({"ID": 7, "text": "a", "title": "b"}), "a.txt": "a\n\nb\n"})
    for needs_summary in (False, True):
        assert [row.id for row in read_rows(str(tmp_path / "a.jsonl"), needs_summary=needs_summary)] == ["7"]
    assert [(row.id, row.source) for row in read_rows(str(tmp_path / "a.txt"))] == [
        ("", "a"),
        ("", ""),
        ("", "b"),
    ]


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input, and a way to take the next document that cannot hang the test."""
    reading, writing = os.pipe()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(os.fdopen(reading, "rb")))
    found = read_documents(None)
    with ThreadPoolExecutor(1) as pool, os.fdopen(writing, "wb", buffering=0) as writer:
        yield writer, lambda: pool.submit(next, found).result(timeout=60)


def test_a_line_on_an_open_pipe_is_given_at_once(pipe):
    writer, take = pipe
    for line in (ONE, "", "Source, title", TWO):
        writer.write(f"{line}\n".encode())
        assert take() == line
    writer.write(b"text,summary\n")
    with pytest.raises(DataError, match="standard input:5: this could be a header under a title"):
        take()


def test_a_table_is_read_from_a_pipe(pipe):
    writer, take = pipe
    writer.write(b'text\tid\n"a ""b"""\t1\nc\t2\n')
    writer.close()
    assert [take(), take()] == ['a "b"', "c"]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_title_on_a_pipe_needs_a_setting_however_the_lines_arrive(pipe, at_once):
    writer, take = pipe
    table = b"text\tid\na\t1\n"
    writer.write(b"Our texts\n" + table * at_once)
    assert take() == "Our texts"
    writer.write(table * (not at_once))
    with pytest.raises(DataError, match=r"standard input:2: .*--source-column"):
        take()
