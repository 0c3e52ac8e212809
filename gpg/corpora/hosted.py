"""The paper's three corpora, at pinned revisions on Hugging Face."""

import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpg.corpora.download import cache_path, cached
from gpg.corpora.hub import download_to
from gpg.corpora.readers.folders import files_part
from gpg.corpora.readers.layouts import layout_parts
from gpg.corpora.readers.records import parquet_count
from gpg.corpora.readers.rows import Part, Reading
from gpg.errors import DataError
from gpg.text.pairs import SPLITS

HUB = "https://huggingface.co"
OFFICIAL_COUNTS = {
    "cnndm": {"train": 287_113, "validation": 13_368, "test": 11_490},
    "gigaword": {"train": 3_803_957, "validation": 189_651, "test": 1_951},
    "xsum": {"train": 204_045, "validation": 11_332, "test": 11_334},
}


class Hosted(NamedTuple):
    repository: str
    revision: str
    files: dict[str, str | None]  # With the sha256, where it is published.
    citation: str

    def url(self, file: str) -> str:
        return f"{HUB}/datasets/{self.repository}/resolve/{self.revision}/{file}"

    def fetch(self, file: str) -> Path:
        """The cache goes by the file's address on the hub, so a change of mirror downloads nothing again."""
        origin = f"hf://{self.repository}/{file}"

        def check(path: Path) -> None:
            """A proxy's error page must not become the file that later downloads are held to."""
            if file.endswith(".parquet"):
                parquet_count(path, origin)
            elif not zipfile.is_zipfile(path):
                raise DataError(f"{origin}: cut off or not a zip file. Check the proxy or mirror.")

        write = partial(download_to, self.repository, self.revision, file)
        return cached(cache_path(self.url(file)), origin, write, self.files[file], check)


HOSTED = {
    "cnndm": Hosted(
        "abisee/cnn_dailymail",
        "96df5e686bee6baa90b8bee7c28b81fa3fa6223d",
        {
            "3.0.0/train-00000-of-00003.parquet": None,
            "3.0.0/train-00001-of-00003.parquet": None,
            "3.0.0/train-00002-of-00003.parquet": None,
            "3.0.0/validation-00000-of-00001.parquet": (
                "65a5ccce932b08f050114ce6e3c39355d563fa24f194052bb2f27d1c6c499c91"
            ),
            "3.0.0/test-00000-of-00001.parquet": (
                "04e322d2634a96dba76bf9a6294fbbe48e0b36abeae43f13d86ba2c3bebffe4e"
            ),
        },
        "Hermann et al. 2015; See, Liu and Manning 2017",
    ),
    "gigaword": Hosted(
        "Harvard/gigaword",
        "e45e01b",
        {"data/ggw_data.zip": None},
        "Graff et al., English Gigaword (LDC); Rush, Chopra and Weston 2015",
    ),
    "xsum": Hosted(
        "EdinburghNLP/xsum",
        "7d4d486c2f8ef850b1a11aead99b894ff3dd7da9",
        {
            "data/train-00000-of-00001.parquet": None,
            "data/validation-00000-of-00001.parquet": None,
            "data/test-00000-of-00001.parquet": (
                "224e9dbc6fed987759c1954603b43cb280b8d475d78893779130aa707d967ed7"
            ),
        },
        "Narayan, Cohen and Lapata 2018",
    ),
}


def hosted_parts(name: str, reading: Reading) -> dict[str, Part]:
    """Downloads what the cache lacks, and verifies the row counts."""
    files = list(map(HOSTED[name].fetch, HOSTED[name].files))
    if files[0].suffix == ".zip":
        parts = layout_parts(files[0], reading)
    else:
        parts = {
            split: files_part([f for f in files if f.name.startswith(split)], reading) for split in SPLITS
        }
    counts = {split: part.size() for split, part in parts.items() if part.size}
    if fault := count_fault(name, counts):
        folders = ", ".join(str(file.parent) for file in files)
        raise DataError(f"{name}: {fault}. Delete {folders} to download it again, or set files.{name}.")
    return parts


def count_fault(name: str, counts: Mapping[str, int]) -> str:
    """Empty if the counts are the official ones."""
    return ", ".join(
        f"expected {official:,} {split} rows but found {counts.get(split, 0):,}"
        for split, official in OFFICIAL_COUNTS[name].items()
        if counts.get(split, 0) != official
    )
