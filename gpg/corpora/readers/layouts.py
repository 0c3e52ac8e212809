"""CNN/Daily Mail, Gigaword and XSum as their makers distribute them."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gpg.corpora.readers.formats import parallel_rows
from gpg.corpora.readers.quoting import Lines
from gpg.corpora.readers.rows import Part, Reading, Row, Rows
from gpg.corpora.readers.streams import check_not_pointer, check_unpacked, file_lines, lines
from gpg.errors import DataError, first_line
from gpg.files import read_json

STORY_LISTS = {"train": "all_train.txt", "validation": "all_val.txt", "test": "all_test.txt"}
STORY_FOLDERS = (
    "cnn/stories",
    "dailymail/stories",
    "cnn_stories",
    "dm_stories",
    "cnn_stories_tokenized",
    "dm_stories_tokenized",
)
GIGAWORD_ARCHIVE = "data/ggw_data.zip"  # Its place in the Hugging Face repository.
GIGAWORD_FILES = {
    "org_data": {
        "train": ("train.src.txt", "train.tgt.txt"),
        "validation": ("dev.src.txt", "dev.tgt.txt"),
        "test": ("test.src.txt", "test.tgt.txt"),
    },
    "sumdata": {
        "train": ("train/train.article.txt", "train/train.title.txt"),
        "validation": ("train/valid.article.filter.txt", "train/valid.title.filter.txt"),
        "test": ("Giga/input.txt", "Giga/task1_ref0.txt"),
    },
}
XSUM_SPLITS = "XSum-TRAINING-DEV-TEST-SPLIT-90-5-5.json"
# The Hugging Face copy leaves these lines out too, so both give the same text.
_SHARE_BUTTON = re.compile(
    "Share this with|Email|Facebook|Messenger|Twitter|Pinterest|WhatsApp|Linked[Ii]n|Copy this link"
    "|These are external links and will open in a new window"
)
NO_FILE = "listed, but its file is missing"


def layout_parts(path: Path, reading: Reading) -> dict[str, Part]:
    """Empty if the path is in none of the layouts."""
    if path.is_dir():
        parts = _cnndm(path, reading) or _xsum(path, reading) or _gigaword_folder(path)
        parts = parts or _gigaword_archive(path / GIGAWORD_ARCHIVE)
    else:
        parts = _gigaword_archive(path)
    if parts:
        reading.note(str(path), "a known corpus in its original layout")
    return parts


def _cnndm(folder: Path, reading: Reading) -> dict[str, Part]:
    folders = [folder / name for name in STORY_FOLDERS if (folder / name).is_dir()]

    def urls(listing: Path) -> list[str]:
        return [line.strip() for line in file_lines(listing) if line.strip()]

    def rows(split: str, listing: Path) -> Rows:
        for url in urls(listing):
            key = hashlib.sha1(url.encode()).hexdigest()
            file = next(filter(Path.is_file, (stories / f"{key}.story" for stories in folders)), None)
            if file is None:
                reading.skipped[NO_FILE] += 1
                continue
            article, highlights = _story(file)
            # The official training count is without these.
            if split == "train" and not (article and highlights):
                reading.skipped["a training story with no body or no highlights"] += 1
            else:
                yield Row(str(file), article, highlights, key)

    listings = {split: folder / "url_lists" / name for split, name in STORY_LISTS.items()}
    return {
        split: Part(partial(rows, split, listing), partial(lambda file: len(urls(file)), listing))
        for split, listing in listings.items()
        if listing.is_file()
    }


def _story(file: Path) -> tuple[str, str]:
    """As See et al. read it: captions and highlights lack a full stop, and get one."""
    article: list[str] = []
    highlights: list[str] = []
    section = article
    for line in filter(None, map(str.strip, file_lines(file))):
        if line.startswith("@highlight"):
            section = highlights
        else:
            section.append(line if line[-1] in ".!?'`\"’”)" else f"{line} .")
    return " ".join(article), "\n".join(highlights)


def _xsum(folder: Path, reading: Reading) -> dict[str, Part]:
    def rows(keys: list[str]) -> Rows:
        for key in keys:
            file = folder / "bbc-summary-data" / f"{key}.summary"
            if not file.is_file():
                reading.skipped[NO_FILE] += 1
                continue
            kept = (line.strip() for line in file_lines(file) if line.strip())
            fields = "\n".join(line for line in kept if not _SHARE_BUTTON.fullmatch(line)).split("[SN]")
            sections = dict(zip(fields[1::2], map(str.strip, fields[2::2]), strict=False))
            if not {"RESTBODY", "FIRST-SENTENCE"} <= sections.keys():
                raise DataError(
                    f"{file}: has no [SN]FIRST-SENTENCE[SN] or no [SN]RESTBODY[SN]. Unpack it again."
                )
            yield Row(str(file), sections["RESTBODY"], sections["FIRST-SENTENCE"], str(key))

    if not (folder / XSUM_SPLITS).is_file():
        return {}
    check_not_pointer(folder / XSUM_SPLITS)
    splits = read_json(folder / XSUM_SPLITS)
    if not isinstance(splits, dict) or not all(isinstance(keys, list) for keys in splits.values()):
        raise DataError(f"{folder / XSUM_SPLITS}: does not list the ids of each split. Download it again.")
    return {
        split: Part(partial(rows, splits[split]), splits[split].__len__)
        for split in STORY_LISTS
        if split in splits
    }


def _gigaword_folder(folder: Path) -> dict[str, Part]:
    def find(root: Path, name: str) -> Path | None:
        return next(filter(Path.is_file, (root / name, root / f"{name}.gz")), None)

    parts = {}
    for top, splits in GIGAWORD_FILES.items():
        root = folder if folder.resolve().name == top else folder / top
        for split, names in splits.items():
            sources, summaries = (find(root, name) for name in names)
            if sources and summaries:
                parts[split] = _line_pairs(
                    partial(file_lines, sources), partial(file_lines, summaries), str(sources), str(summaries)
                )
    return parts


def _gigaword_archive(archive: Path) -> dict[str, Part]:
    def member_lines(member: str) -> Iterator[str]:
        try:
            with zipfile.ZipFile(archive) as opened:
                size = opened.getinfo(member)
                check_unpacked(str(archive), size.file_size, size.compress_size)
                yield from lines(opened.open(member), f"{archive}/{member}")
        except zipfile.BadZipFile as error:
            raise DataError(f"{archive}: damaged ({first_line(error)}). Download it again.") from None

    check_not_pointer(archive)
    if archive.suffix != ".zip" or not zipfile.is_zipfile(archive):
        return {}
    with zipfile.ZipFile(archive) as opened:
        members = set(opened.namelist())
    parts = {}
    for split, names in GIGAWORD_FILES["org_data"].items():
        sources, summaries = (f"org_data/{name}" for name in names)
        if {sources, summaries} <= members:
            parts[split] = _line_pairs(
                partial(member_lines, sources),
                partial(member_lines, summaries),
                f"{archive}/{sources}",
                f"{archive}/{summaries}",
            )
    return parts


def _line_pairs(sources: Lines, summaries: Lines, name: str, other: str) -> Part:
    """Every line of an official set is a row, even a blank one."""
    return Part(
        lambda: (row or Row(name) for row in parallel_rows(sources(), summaries(), name, other)),
        lambda: sum(1 for _ in summaries()),
    )
