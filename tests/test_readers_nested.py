"""Chat messages, nested exports and lists in cells, from a file, a program or a request."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import parquet_bytes, write_files
from test_readers import FORMS, ROWS, json_lines, read

from gpg.api.documents import from_csv, from_rows, from_value
from gpg.corpora.readers import read_documents, read_rows
from gpg.errors import DataError
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair

TEXT, TITLE = "The pier's lamps went out.", "Pier goes dark"


def chat(*turns, keys=("role", "content")):
    return [dict(zip(keys, turn, strict=True)) for turn in turns]


CHAT = chat(
    ("system", "Be brief."), ("user", "Hi"), ("assistant", "Yes?"), ("user", TEXT), ("assistant", TITLE)
)
PARTS = [{"type": "image"}, {"type": "text", "text": TEXT}]
CHATS = {
    "a.jsonl": json_lines([{"messages": CHAT}]),
    "a.txt": json_lines([{"messages": CHAT}]),
    "a.json": json.dumps([{"Messages": CHAT}]),
    "one.json": json.dumps({"messages": CHAT}),
    "a.parquet": parquet_bytes({"messages": [CHAT]}),
    "a.csv": pd.DataFrame({"messages": [CHAT]}).to_csv(),
    "parts.jsonl": json_lines([{"messages": chat(("user", PARTS), ("assistant", TITLE))}]),
    "shared.jsonl": json_lines(
        [{"conversations": chat(("human", TEXT), ("gpt", TITLE), keys=("from", "value"))}]
    ),
}


@pytest.mark.parametrize("name", CHATS)
def test_the_last_user_turn_is_the_source_and_its_answer_the_summary(tmp_path, name):
    assert read(tmp_path, name, CHATS[name]) == [Pair("1", TEXT, TITLE)]
    assert list(read_documents(str(tmp_path / name))) == [TEXT]


def test_an_earlier_answer_is_no_summary(tmp_path):
    assert read(tmp_path, "a.jsonl", json_lines([{"messages": CHAT[:-1]}])) == [Pair("1", TEXT, "")]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"messages": CHAT[:1]}, "no user turn"),
        ({"messages": "plain text"}, "not chat messages"),
        ({"messages": CHAT, "summary": "x"}, "could be 'messages' or 'summary'"),
    ],
)
def test_a_doubtful_chat_is_refused(tmp_path, row, fault):
    with pytest.raises(DataError, match=f"a.jsonl:1: .*{fault}"):
        read(tmp_path, "a.jsonl", json_lines([row]))


NESTED = [
    {"id": 4, "data": {"Text": "Not yet labelled."}, "labels": [], "a.b": "x"},
    {"id": 5, "data": {"Text": TEXT}, "labels": [{"value": {"text": [TITLE]}}], "a.b": "y"},
]
EXPORTS = {
    "a.json": json.dumps(NESTED),
    "a.jsonl": json_lines(NESTED),
    "a.parquet": parquet_bytes({key: [row[key] for row in NESTED] for key in NESTED[0]}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_dotted_path_names_a_nested_value(tmp_path, name):
    found = read(
        tmp_path, name, EXPORTS[name], source_column="data.text", summary_column="labels.0.value.text"
    )
    assert found == [Pair("4", "Not yet labelled.", ""), Pair("5", TEXT, TITLE)]
    assert list(read_documents(str(tmp_path / name), FileSettings(source_column="a.b"))) == ["x", "y"]
    with pytest.raises(DataError, match="1: no value at the path that ends in 'txet'"):
        next(read_documents(str(tmp_path / name), FileSettings(source_column="data.txet")))
    with pytest.raises(DataError, match=r"no 'source' column.*path such as data\.text"):
        read(tmp_path, name, EXPORTS[name])


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(items=st.lists(st.text("ab'\"\\\n\t,[] é😀\xad", max_size=8), max_size=4))
def test_a_list_in_a_cell_reads_as_in_json_lines(tmp_path_factory, items):
    folder = tmp_path_factory.getbasetemp() / "lists"
    expected = read(folder, "a.jsonl", json_lines([{"text": items, "title": "t", "references": items}]))
    for cell in (items, np.array(items, dtype=object), json.dumps(items)):
        frame = pd.DataFrame({"text": [cell], "title": ["t"], "references": [cell]})
        assert read(folder, "a.csv", frame.to_csv()) == expected


@pytest.mark.parametrize(
    "cell", ["[1, 2]", "[sic] and [sic]", "['a'] or ['b']", "['\\ud83d']", "[" * 999 + "]"]
)
def test_other_brackets_are_text(tmp_path, cell):
    assert read(tmp_path, "a.csv", f'text,title\n"{cell}",t\n')[0].source == cell


@pytest.mark.parametrize("name", [name for name in FORMS if name.lower().endswith(".csv")])
def test_a_request_reads_csv_as_a_command_does(tmp_path, name):
    file = write_files(tmp_path, {name: FORMS[name]}) / name
    documents = list(from_csv(file.read_bytes(), "request"))
    assert [one[:2] for one in documents] == [one[:2] for one in from_rows(read_rows(str(file)))]
    assert [one.text for one in documents if one.text] == [source for source, _ in ROWS]


def test_a_request_keeps_cells_as_written_and_its_summaries_are_to_be_traced():
    found = from_csv(b"id,text,summary\n007,a,\n\n12345678901234567890,b,c\n", "request")
    assert [one[:3] for one in found] == [
        ("a", "007", None),
        ("", None, None),
        ("b", "12345678901234567890", "c"),
    ]
    assert [one.text for one in from_csv(b"anything\nnan\n", "request")] == ["nan"]
    for body in (
        b"text\nwell, then\n",
        b"text,text\na,b\n",
        b"text,summary,Summary\na,b,c\n",
        b"id,text,ID\n1,a,2\n",
    ):
        with pytest.raises(DataError, match=r"^request:"):
            list(from_csv(body, "request"))


def test_a_record_reads_as_a_row_of_json_lines():
    assert from_value({"messages": CHAT}, "x")[:3] == (TEXT, None, None)
    assert from_value({"messages": CHAT}, "x", with_summary=True)[:3] == (TEXT, None, TITLE)
    assert from_value({"messages": CHAT[:-1]}, "x", with_summary=True)[:3] == (TEXT, None, None)
    record = {"ID": 7.0, "text": np.array(["a", "b"]), "summary": ["c"]}
    assert from_value(record, "x", with_summary=True)[:3] == ("a\nb", "7", "c")
    for missing in (None, float("nan"), pd.NA, {"en": "a"}):
        with pytest.raises(DataError, match="not a string"):
            from_value({"text": missing}, "x")
