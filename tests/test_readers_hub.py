"""Hugging Face data sets, from a server on loopback."""

import layouts
import pytest
from servers import RETRY_AFTER, serve_as_hub
from test_readers_folders import EXPECTED, FOLDERS, shard, sources_by_split

from gpg.corpora.download import cache_folder
from gpg.corpora.readers import read_pairs
from gpg.errors import DataError


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serve_as_hub(monkeypatch, tmp_path) as server:
        yield server


@pytest.mark.parametrize("form", ["shards", "parallel"])
def test_a_data_set_reads_like_its_folder_and_is_downloaded_once(hub, form):
    files = {name: body if isinstance(body, bytes) else body.encode() for name, body in FOLDERS[form].items()}
    hub.add_data_set("owner/name", files | {"README.md": b"#"})
    assert sources_by_split("hf://owner/name") == sources_by_split("hf://owner/name/default") == EXPECTED
    downloads = [path for path, _ in hub.requests if "/resolve/" in path]
    assert len(downloads) == len(set(downloads)) <= len(files) + 1  # And the card.


def test_a_config_chooses_the_files(hub):
    hub.add_data_set("owner/name", {"en/train.parquet": shard("a"), "fr/train.parquet": shard("b")})
    assert sources_by_split("hf://owner/name/fr") == {"train": ["b"]}
    for address, fault in {
        "hf://owner/name": "could be in any of en/train.parquet, fr/train.parquet",
        "hf://owner/name/de": "no config 'de'; the folders are en, fr",
        "hf://owner/other": "cannot be downloaded.*Check the name",
        "hf://name": "Write hf://owner/name",
    }.items():
        with pytest.raises(DataError, match=f"{address}: .*{fault}"):
            sources_by_split(address)


CARD = b"""---
configs:
- config_name: 2024
  default: true
  data_files:
  - {split: train, path: [one.parquet, "more/*.parquet"]}
  - {split: dev, path: test-of-old.parquet}
  - {split: test, path: "**/held*"}
  - {split: ca_test, path: ca.parquet}
- config_name: small
  data_files: one.parquet
---
# A data set
"""
CARDED = {
    "README.md": CARD,
    "one.parquet": shard("b"),
    "more/0.parquet": shard("a"),
    "ca.parquet": shard("x"),
}
CARDED |= {
    "more/old/0.parquet": shard("y"),
    "test-of-old.parquet": shard("c"),
    "a/b/held.parquet": shard("d"),
}


def test_a_card_names_the_splits_and_configs(hub, tmp_path):
    hub.add_data_set("owner/name", CARDED)
    clone = layouts.write_files(tmp_path / "clone", CARDED)
    for place in ("hf://owner/name", "hf://owner/name/2024", clone):
        assert sources_by_split(place) == EXPECTED
    assert sources_by_split("hf://owner/name/small") == {"all": ["b"]}
    assert sources_by_split("hf://owner/name/ca.parquet") == {"all": ["x"]}
    with pytest.raises(DataError, match="no config 'big'; its card names 2024, small"):
        sources_by_split("hf://owner/name/big")
    (clone / "README.md").write_bytes(CARD.replace(b"  default: true\n", b""))
    with pytest.raises(DataError, match="has several configs"):
        sources_by_split(clone)


@pytest.mark.parametrize("has_card", [True, False])
def test_a_second_test_split_and_a_title_column_are_passed_over(hub, has_card):
    splits = ("train", "test", "ca_test")
    files = {
        f"data/{split}-00000-of-00001.parquet": layouts.parquet_bytes(
            {"text": [split], "summary": ["s"], "title": ["t"]}
        )
        for split in splits
    }
    listed = "".join(f"  - split: {split}\n    path: data/{split}-*\n" for split in splits)
    card = f"---\nconfigs:\n- config_name: default\n  data_files:\n{listed}---\n" * has_card
    hub.add_data_set("owner/bills", files | {"README.md": f"{card}# Bills".encode()})
    assert [pair[1:3] for pair in read_pairs("hf://owner/bills")] == [("train", "s"), ("test", "s")]


def test_a_data_set_with_a_loading_script_is_read_from_its_parquet_copy(hub):
    hub.add_data_set("owner/name", {"name.py": b"#", "README.md": b"#", "data/en.tar.bz2": b"#"})
    with pytest.raises(DataError, match="no Parquet copy"):
        sources_by_split("hf://owner/name/en")
    copy = {
        f"{config}/{split}/0000.parquet": shard(*EXPECTED[split])
        for config in ("en", "fr")
        for split in EXPECTED
    }
    hub.add_data_set("owner/name", copy, "refs/convert/parquet", "c" * 40)
    for address in ("/en", "@refs/convert/parquet/en", "@refs%2Fconvert%2Fparquet/en"):
        assert sources_by_split(f"hf://owner/name{address}") == EXPECTED


def test_a_partial_parquet_copy_is_read_only_on_purpose(hub):
    hub.add_data_set("owner/name", {"name.py": b"#"})
    copy = {"en/partial-train/0000.parquet": shard("a"), "en/test/0000.parquet": shard("b")}
    hub.add_data_set("owner/name", copy, "refs/convert/parquet", "c" * 40)
    with pytest.raises(DataError, match=r"only the first part of the train split.* /en/partial-train\."):
        sources_by_split("hf://owner/name/en")
    assert not [path for path, _ in hub.requests if "/resolve/" in path]
    assert sources_by_split("hf://owner/name/en/partial-train") == {"train": ["a"]}


def test_an_unreadable_card_is_refused_unless_the_path_names_the_files(hub):
    card = b"---\nconfigs:\n- data_files: [unclosed\n---\n"
    hub.add_data_set("owner/name", {"README.md": card, "data/train.parquet": shard("a")})
    with pytest.raises(DataError, match=r"README\.md cannot be read"):
        sources_by_split("hf://owner/name")
    assert sources_by_split("hf://owner/name/data") == {"train": ["a"]}


def test_gigaword_is_read_from_its_archive(hub, tmp_path):
    splits = layouts.made_up_splits()
    files = layouts.repository_files("gigaword", splits) | {"gigaword.py": b"#"}
    hub.add_data_set("owner/name", files)
    for place in ("hf://owner/name", layouts.write_files(tmp_path / "clone", files)):
        assert sources_by_split(place) == {split: [pair.source for pair in splits[split]] for split in splits}


def test_a_revision_chooses_the_commit(hub):
    hub.add_data_set("owner/name", {"en/train.parquet": shard("new")})
    hub.add_data_set("owner/name", {"en/train.parquet": shard("old")}, "v1", "1" * 40)
    for address in ("@v1", "@v1/en", "/en@v1"):
        assert sources_by_split(f"hf://owner/name{address}") == {"train": ["old"]}
    assert sources_by_split("hf://owner/name") == {"train": ["new"]}
    with pytest.raises(DataError, match=r"hf://owner/name@v2: .*HTTP 404"):
        sources_by_split("hf://owner/name@v2")


def test_offline_a_full_cache_is_read_and_a_partial_one_is_refused(hub, monkeypatch):
    hub.add_data_set("owner/name", CARDED)
    sources_by_split("hf://owner/name")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    hub.requests.clear()
    assert sources_by_split("hf://owner/name") == EXPECTED
    next(cache_folder().rglob("one.parquet")).unlink()
    for address in ("hf://owner/name", "hf://owner/other"):
        with pytest.raises(DataError, match=r"cannot be downloaded.*HF_HUB_OFFLINE"):
            sources_by_split(address)
    assert not hub.requests


def test_a_pause_that_the_hub_asks_for_is_kept(hub, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    hub.add_data_set("owner/name", {"train.parquet": shard("a")})
    hub.faults = [None, 429]  # The listing, then the file.
    assert sources_by_split("hf://owner/name") == {"train": ["a"]}
    assert max(pauses) >= RETRY_AFTER
