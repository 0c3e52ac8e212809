"""Hugging Face data sets by name: hf://owner/name[@revision][/config]."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from gpg.corpora.hub_client import Listing, MissingDownload, list_files
from gpg.corpora.readers.cards import CARD
from gpg.corpora.readers.folders import files_part, split_files
from gpg.corpora.readers.formats import summary_names
from gpg.corpora.readers.layouts import GIGAWORD_ARCHIVE, layout_parts
from gpg.corpora.readers.rows import Part, Reading
from gpg.corpora.readers.splits import data_files
from gpg.errors import DataError

# Where the hub keeps its own Parquet copy of a data set, as config/split/0000.parquet.
CONVERSION = "refs/convert/parquet"
_ADDRESS = re.compile(
    r"hf://(?:datasets/)?(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/\w+|[^/@]+))?(?:/(?P<config>[^@]+?))?(?:@(?P<last>[^@]+?))?/?"
)


def hub_parts(address: str, reading: Reading) -> dict[str, Part]:
    named = _ADDRESS.fullmatch(address)
    if not named:
        raise DataError(f"{address}: not a data set's name. Write hf://owner/name[@revision][/config].")
    revision = unquote(named["revision"] or named["last"] or "") or None
    listing = list_files(named["repository"], revision)
    if GIGAWORD_ARCHIVE in listing.files and not data_files(_names(listing)):
        parts = layout_parts(listing.download(GIGAWORD_ARCHIVE), reading)
    else:
        if not revision and not data_files(_names(listing)):
            listing = _conversion(listing.repository, address)
        parts = _listed_parts(listing, named["config"], address, reading)
    reading.note(address, f"commit {listing.commit} of {listing.repository}")
    return parts


def _names(listing: Listing) -> list[PurePosixPath]:
    return list(map(PurePosixPath, listing.files))


def _conversion(repository: str, address: str) -> Listing:
    try:
        return list_files(repository, CONVERSION)
    except MissingDownload:
        raise DataError(
            f"{address}: has no data files, and no Parquet copy at {CONVERSION}. Loading scripts are "
            "not run: save its splits as Parquet or JSON Lines, and give their folder."
        ) from None


def _listed_parts(listing: Listing, config: str | None, address: str, reading: Reading) -> dict[str, Part]:
    names = _names(listing)
    card = listing.download(CARD) if CARD in listing.files else None
    splits = split_files(names, card, config, address, reading)
    parts = {}
    for split, files in splits.items():
        for summaries in {partner for file in files for partner in summary_names(file)} & set(names):
            listing.download(str(summaries))
        parts[split] = files_part([listing.download(str(file)) for file in files], reading)
    return parts
