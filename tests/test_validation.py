import json

import pytest
from layouts import counts_of, made_up_splits

from gpg.corpora.checks.measures import count_words
from gpg.corpora.checks.validate import validate_corpus
from gpg.errors import DataError
from gpg.files import path_hash, write_manifest
from gpg.settings.schema import PrepareSettings
from gpg.text.pairs import Pair, split_file, write_pairs

CLEAN = made_up_splits()


def write_raw(folder, splits, **manifest):
    counts = counts_of(splits)
    usual = {"name": "mine", "counts": counts, "written": counts, "official_counts": None, "skipped": {}}
    write_manifest(folder / "raw" / "corpus.json", 1, usual | manifest)
    for split, pairs in splits.items():
        write_pairs(split_file(folder / "raw", split), pairs)


def validate(folder, **settings):
    validate_corpus(folder / "raw", folder / "out", PrepareSettings(**settings))
    return json.loads((folder / "out" / "result.json").read_text())


def failures(result):
    return {(c["split"], c["name"]): c["example_ids"] for c in result["checks"] if not c["passed"]}


def test_a_clean_capped_corpus_passes_with_the_same_bytes_anywhere(tmp_path):
    whole = counts_of(CLEAN) | {"train": 500}
    for folder in (tmp_path / "a", tmp_path / "b"):
        write_raw(folder, CLEAN, counts=whole, official_counts=whole)
        result = validate(folder)
        assert result["passed"] and not failures(result)
    assert path_hash(tmp_path / "a" / "out") == path_hash(tmp_path / "b" / "out")


def test_dirt_warns_with_example_ids_and_nothing_is_dropped(tmp_path, caplog):
    train, validation, test = CLEAN.values()
    dirty = {
        "train": [
            *train,
            Pair("no-summary", "some text", " "),
            Pair("no-source", "", "a summary"),
            Pair("copy", train[0].source.upper(), train[0].summary),
            Pair("leak", test[0].source, "other"),
        ],
        "validation": [*validation, Pair("shared", test[1].source, "other")],
        "test": [*test, Pair("test0", "", "x")],
    }
    write_raw(tmp_path, dirty, skipped={"blank": 3})
    before = path_hash(tmp_path / "raw")
    assert failures(validate(tmp_path)) == {
        ("train", "empty_rows"): ["no-summary", "no-source"],
        ("train", "duplicates"): ["copy"],
        ("train", "overlap_with_test"): ["leak"],
        ("validation", "overlap_with_test"): ["shared"],
        ("test", "empty_rows"): ["test0"],
        ("test", "repeated_ids"): ["test0"],
    }
    line = "train: 2 of 16 rows have no source or no summary (ids no-summary, no-source). Training leaves"
    page = (tmp_path / "out" / "README.md").read_text()
    assert line in caplog.text and line in page and "blank: 3" in page
    assert path_hash(tmp_path / "raw") == before


def test_swapped_columns_and_cuts_are_reported(tmp_path):
    swapped = [Pair(p.id, p.summary, p.source) for p in CLEAN["train"]]
    write_raw(tmp_path, CLEAN | {"train": swapped}, columns_named=True)
    result = validate(tmp_path, max_source=6, max_summary=4)
    assert set(failures(result)) == {
        ("train", "swapped_columns"),
        ("train", "long_summaries"),
        ("validation", "long_sources"),
        ("test", "long_sources"),
    }
    lengths = {"median": 8, "p95": 8, "longest": 8, "limit": 6, "rows_cut": 5, "words_cut_percent": 25.0}
    assert result["splits"]["test"]["words"]["source"] == lengths


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("empty", "test: the split is empty"),
        ("column", "test: the 'summary' column is missing"),
        ("count", "test: expected the official 6 rows but found 5"),
    ],
)
def test_a_broken_corpus_stops_the_run_and_leaves_the_report(tmp_path, fault, message):
    official = counts_of(CLEAN) | {"test": 6} if fault == "count" else None
    write_raw(tmp_path, CLEAN | {"test": []} if fault == "empty" else CLEAN, official_counts=official)
    if fault == "column":
        split_file(tmp_path / "raw", "test").write_text('{"id": "1", "source": "a"}\n')
    with pytest.raises(DataError, match=rf"mine: {message}.*out/README\.md"):
        validate(tmp_path)
    assert message in (tmp_path / "out" / "README.md").read_text()
    assert json.loads((tmp_path / "out" / "result.json").read_text())["passed"] is False


def test_scripts_without_spaces_are_counted_by_character():
    assert [count_words(text) for text in ("два слова", "東京は晴れ", "GDP 增长", " ")] == [2, 5, 3, 0]
