"""Folders with their own splits."""

import pytest
from layouts import parquet_bytes, write_files

from gpg.corpora.readers import numbered_pairs, open_parts, read_pairs
from gpg.corpora.readers.rows import Reading
from gpg.errors import DataError


def table(*sources):
    return "text,title\n" + "".join(f"{source},t\n" for source in sources)


def shard(*sources):
    return parquet_bytes({"text": list(sources), "title": ["t"] * len(sources)})


def sources_by_split(path):
    reading = Reading()
    parts = open_parts(str(path), reading)
    return {
        split: [pair.source for pair, _ in numbered_pairs(part, reading)] for split, part in parts.items()
    }


FOLDERS = {
    "names": {"My Training.csv": table("a", "b"), "dev.csv": table("c"), "latest_TEST.csv": table("d")},
    "shards": {"data/train-2.parquet": shard("a"), "data/train-10.parquet": shard("b")}
    | {"data/valid.parquet": shard("c"), "data/test-00000-of-00001-0a1b2c3d4e.parquet": shard("d")},
    "subfolders": {"train/0.csv": table("a", "b"), "val/0.csv": table("c"), "test/0.csv": table("d")},
    "parallel": {"train.source": "a\nb\n", "train.target": "t\nt\n", "src-val.txt": "c", "tgt-val.txt": "t"}
    | {"test.article.txt": "d", "test.title.txt": "t"},
}
CLUTTER = {
    "README.md": "#",
    "dataset_info.json": "{}",
    ".cache/train.csv": "",
    "~$train.xlsx": "",
    "train.py": "",
}
EXPECTED = {"train": ["a", "b"], "validation": ["c"], "test": ["d"]}


@pytest.mark.parametrize("form", FOLDERS)
def test_splits_are_known_by_their_names(tmp_path, form):
    assert sources_by_split(write_files(tmp_path, FOLDERS[form] | CLUTTER)) == EXPECTED
    assert [pair.id for pair in read_pairs(str(tmp_path))] == ["1", "2", "1", "1"]


def test_a_data_file_of_no_split_is_refused_until_it_is_left_out_on_purpose(tmp_path):
    with pytest.raises(DataError, match=r"no split is named in more\.csv.*begin it with _"):
        sources_by_split(write_files(tmp_path, FOLDERS["names"] | {"more.csv": table("e")}))
    (tmp_path / "more.csv").rename(tmp_path / "_more.csv")
    assert sources_by_split(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (["notes.md"], "no data files"),
        (["train.csv", "train.jsonl"], "the train split could be in any of train.csv, train.jsonl"),
        (["en/train.csv", "fr/train.csv"], "could be in any of en/train.csv, fr/train.csv"),
        (["train-00000-of-00001.parquet", "train-00000-of-00002.parquet"], "could be in any of"),
        (["train-00000-of-00002.parquet"], "should have 2 shards, but has 1"),
    ],
)
def test_a_doubtful_folder_is_refused(tmp_path, files, fault):
    with pytest.raises(DataError, match=fault):
        sources_by_split(write_files(tmp_path, dict.fromkeys(files, "")))
