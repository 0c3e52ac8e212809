"""CNN/Daily Mail, Gigaword and XSum as their makers distribute them."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

from gpg.corpora.readers.formats import parallel_rows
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


def layout_parts(path: Path, reading: Reading) -> dict[str, Part]:
    """Empty if the path is in none of the layouts."""
    if path.is_dir():
        parts = _cnndm(path, reading) or _xsum(path, reading) or _gigaword(path, Path.is_file, file_lines)
        parts = parts or _gigaword_archive(path / GIGAWORD_ARCHIVE)
    else:
        parts = _gigaword_archive(path)
    if parts:
        reading.note(str(path), "a known corpus in its original layout")
    return parts


def _listed(
    keys: list[str],
    folders: list[Path],
    suffix: str,
    read: Callable[[Path], tuple[str, str]],
    reading: Reading,
    needs_both: bool = False,
) -> Part:
    """Each key names a file in one of the folders, which `read` turns into a source and a summary."""

    def rows() -> Rows:
        for key in keys:
            file = next(filter(Path.is_file, (folder / f"{key}{suffix}" for folder in folders)), None)
            if file is None:
                reading.skipped["listed, but its file is missing"] += 1
            elif all(texts := read(file)) or not needs_both:
                yield Row(str(file), *texts, str(key))
            else:
                reading.skipped["a training story with no body or no highlights"] += 1

    return Part(rows, keys.__len__)


def _cnndm(folder: Path, reading: Reading) -> dict[str, Part]:
    folders, parts = [folder / name for name in STORY_FOLDERS if (folder / name).is_dir()], {}
    for split, name in STORY_LISTS.items():
        if (listing := folder / "url_lists" / name).is_file():
            keys = [hashlib.sha1(url.encode()).hexdigest() for url in _filled_lines(listing)]
            # The official training count is without the stories that lack a side.
            parts[split] = _listed(keys, folders, ".story", _story, reading, needs_both=split == "train")
    return parts


def _filled_lines(file: Path) -> Iterator[str]:
    return filter(None, map(str.strip, file_lines(file)))


def _story(file: Path) -> tuple[str, str]:
    """As See et al. read it: captions and highlights lack a full stop, and get one."""
    article: list[str] = []
    highlights: list[str] = []
    section = article
    for line in _filled_lines(file):
        if line.startswith("@highlight"):
            section = highlights
        else:
            section.append(line if line[-1] in ".!?'`\"’”)" else f"{line} .")
    return " ".join(article), "\n".join(highlights)


def _xsum(folder: Path, reading: Reading) -> dict[str, Part]:
    if not (folder / XSUM_SPLITS).is_file():
        return {}
    check_not_pointer(folder / XSUM_SPLITS)
    splits = read_json(folder / XSUM_SPLITS)
    if not isinstance(splits, dict) or not all(isinstance(keys, list) for keys in splits.values()):
        raise DataError(f"{folder / XSUM_SPLITS}: does not list the ids of each split. Download it again.")
    read = partial(_listed, folders=[folder / "bbc-summary-data"], suffix=".summary", read=_bbc_summary)
    return {split: read(splits[split], reading=reading) for split in STORY_LISTS if split in splits}


def _bbc_summary(file: Path) -> tuple[str, str]:
    fields = "\n".join(filterfalse(_SHARE_BUTTON.fullmatch, _filled_lines(file))).split("[SN]")
    sections = dict(zip(fields[1::2], map(str.strip, fields[2::2]), strict=False))
    if not {"RESTBODY", "FIRST-SENTENCE"} <= sections.keys():
        raise DataError(f"{file}: has no [SN]FIRST-SENTENCE[SN] or no [SN]RESTBODY[SN]. Unpack it again.")
    return sections["RESTBODY"], sections["FIRST-SENTENCE"]


def _gigaword(
    place: Path, has: Callable[[Path], bool], read: Callable[[Path], Iterator[str]]
) -> dict[str, Part]:
    """From a folder or an archive. Every line of an official set is a row, even a blank one."""

    def rows(sources: Path, summaries: Path) -> Rows:
        found = parallel_rows(read(sources), read(summaries), str(sources), str(summaries))
        return (row or Row(str(sources)) for row in found)

    def size(summaries: Path) -> int:
        return sum(1 for _ in read(summaries))

    parts = {}
    for top, splits in GIGAWORD_FILES.items():
        root = place if place.resolve().name == top else place / top
        for split, names in splits.items():
            sources, summaries = (next(filter(has, [root / one, root / f"{one}.gz"]), None) for one in names)
            if sources and summaries:
                parts[split] = Part(partial(rows, sources, summaries), partial(size, summaries))
    return parts


def _gigaword_archive(archive: Path) -> dict[str, Part]:
    def member_lines(member: Path) -> Iterator[str]:
        try:
            with zipfile.ZipFile(archive) as opened:
                check_unpacked(str(archive), members[member].file_size, members[member].compress_size)
                yield from lines(opened.open(members[member]), str(member))
        except zipfile.BadZipFile as error:
            raise DataError(f"{archive}: damaged ({first_line(error)}). Download it again.") from None

    check_not_pointer(archive)
    if archive.suffix != ".zip" or not zipfile.is_zipfile(archive):
        return {}
    with zipfile.ZipFile(archive) as opened:
        members = {archive / one.filename: one for one in opened.infolist() if "org_data/" in one.filename}
    return _gigaword(archive, members.__contains__, member_lines)
