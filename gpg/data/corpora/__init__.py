"""Turns a corpus, known or the user's own, into the three files that the pipeline starts from."""

from itertools import islice
from pathlib import Path

from gpg.config import DownloadSettings, FileSettings
from gpg.data.corpora import news
from gpg.data.corpora.corpus import Corpus, Split
from gpg.data.pairs import SPLITS, load_pairs, split_file, write_pairs
from gpg.errors import DataError
from gpg.files import new_folder, write_manifest

FORMAT_VERSION = 1
MANIFEST = "corpus.json"
OFFICIAL_COUNTS = {
    "cnndm": {"train": 287_113, "validation": 13_368, "test": 11_490},
    "gigaword": {"train": 3_803_957, "validation": 189_651, "test": 1_951},
    "xsum": {"train": 204_045, "validation": 11_332, "test": 11_334},
}


def prefetch(name: str) -> None:
    if name == "news":
        news.fetch_wheel()


def write_corpus(
    name: str, folder: Path, path: str | None, columns: FileSettings, limits: DownloadSettings
) -> None:
    if name == "news":
        corpus = news.open_news(Path(path) if path else news.fetch_wheel())
    elif path:
        corpus = Corpus({split: Split(load_pairs(split_file(Path(path), split))) for split in SPLITS})
    else:
        raise DataError(
            f"params.yaml: corpora: '{name}' is not a known corpus. Set files.{name} to its path."
        )
    counts, written = {}, {}
    with new_folder(folder) as temporary:
        for split in SPLITS:
            pairs = iter(corpus.splits[split].pairs)
            cap = limits.max_train if split == "train" else limits.max_evaluation
            written[split] = write_pairs(split_file(temporary, split), islice(pairs, cap))
            counts[split] = written[split] + sum(1 for _ in pairs)
        manifest = {
            "name": name,
            "counts": counts,
            "written": written,
            "official_counts": None,
            "capped": written != counts,
            "skipped": dict(sorted(corpus.skipped.items())),
            "citation": news.CITATION if name == "news" else None,
        }
        write_manifest(temporary / MANIFEST, FORMAT_VERSION, manifest)
