"""Hugging Face data sets by name, hf://owner/name[@revision][/config].

They come through `huggingface_hub`, with its token, retries and offline mode.
"""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import unquote

from gpg.corpora.download import TIMEOUT, cache_folder
from gpg.corpora.readers.folders import data_files, listed_parts
from gpg.corpora.readers.layouts import GIGAWORD_ARCHIVE, layout_parts
from gpg.corpora.readers.rows import Part, Reading
from gpg.errors import DataError, first_line
from gpg.files import read_manifest, value_hash, write_manifest

log = logging.getLogger(__name__)

LISTING_VERSION = 1
# Where the hub keeps its own Parquet copy of a data set, as config/split/0000.parquet.
CONVERSION = "refs/convert/parquet"
_ADDRESS = re.compile(
    r"hf://(?:datasets/)?(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/\w+|[^/@]+))?(?:/(?P<config>[^@]+?))?(?:@(?P<last>[^@]+?))?/?"
)


class Listing(NamedTuple):
    """A repository at one commit."""

    repository: str
    commit: str
    files: list[str]

    def download(self, file: str) -> Path:
        """The cached copy. Once it is there, the network is not used."""
        with _faults(f"{self.repository}/{file}"):
            options = {"repo_type": "dataset", "revision": self.commit, "cache_dir": cache_folder() / "hub"}
            return Path(_api().hf_hub_download(self.repository, file, **options))


class MissingDownload(DataError):
    """The hub has no such file."""


class Unreachable(DataError):
    """The hub gave no answer, or one that a later try may not get."""


def list_files(repository: str, revision: str | None) -> Listing:
    """Each listing is saved, so that with no network a part of a data set is never taken for the whole."""
    saved = cache_folder() / "listings" / f"{value_hash([repository, revision])[:16]}.json"
    try:
        with _faults(f"{repository}@{revision}" if revision else repository):
            found = _api().dataset_info(repository, revision=revision, timeout=TIMEOUT)
    except Unreachable:
        if not saved.exists():
            raise
        listing = Listing(**read_manifest(saved, LISTING_VERSION))
        log.warning(
            "%s: the hub is out of reach, so the cached commit %s is read.", repository, listing.commit
        )
        return listing
    listing = Listing(repository, found.sha, [file.rfilename for file in found.siblings or []])
    write_manifest(saved, LISTING_VERSION, listing._asdict())
    return listing


def download_to(repository: str, revision: str, file: str, target: Path) -> None:
    """Downloads one file of a pinned commit to a place outside the library's cache."""
    commit = _full_hash(repository, revision)
    with TemporaryDirectory(dir=target.parent) as folder, _faults(f"{repository}/{file}"):
        path = _api().hf_hub_download(
            repository, file, repo_type="dataset", revision=commit, local_dir=folder
        )
        Path(path).replace(target)


def _full_hash(repository: str, revision: str) -> str:
    """The hub promises to serve only full hashes. If it knows no short one, that may begin its latest."""
    if re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    for asked in (revision, None):
        with suppress(MissingDownload):
            commit = list_files(repository, asked).commit
            if not commit.startswith(revision):
                raise DataError(
                    f"hf://{repository}: the hub does not know the pinned commit {revision}. "
                    f"Set files.<corpus> to a copy, or hub.<corpus> to {repository}@{commit}, the latest."
                )
            return commit
    return revision  # A mirror may serve files and no listings.


def _api() -> Any:
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)


@contextmanager
def _faults(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The library passes on its HTTP client's errors, which share no base class.
        cause = error if hasattr(error, "response") else error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(error, OSError) and error.errno:
            raise  # The disk, not the hub.
        fault = (
            f"hf://{place}: cannot be downloaded ({f'HTTP {status}' if status else first_line(cause)[:120]})."
        )
        if status in (401, 403):
            raise DataError(
                f"{fault} Check the name. A private or gated data set needs `hf auth login`."
            ) from None
        if status == 404:
            raise MissingDownload(f"{fault} Check the name, the revision and HF_ENDPOINT.") from None
        raise Unreachable(f"{fault} Check the name, the network and HF_HUB_OFFLINE.") from None


def hub_parts(address: str, reading: Reading) -> dict[str, Part]:
    named = _ADDRESS.fullmatch(address)
    if not named:
        raise DataError(f"{address}: not a data set's name. Write hf://owner/name[@revision][/config].")
    revision = unquote(named["revision"] or named["last"] or "") or None
    listing = list_files(named["repository"], revision)
    has_data = data_files(map(PurePosixPath, listing.files))
    if GIGAWORD_ARCHIVE in listing.files and not has_data:
        parts = layout_parts(listing.download(GIGAWORD_ARCHIVE), reading)
    else:
        listing = listing if revision or has_data else _conversion(listing.repository, address)
        names = list(map(PurePosixPath, listing.files))
        parts = listed_parts(names, listing.download, named["config"], address, reading)
    reading.note(address, f"commit {listing.commit} of {listing.repository}")
    return parts


def _conversion(repository: str, address: str) -> Listing:
    try:
        return list_files(repository, CONVERSION)
    except MissingDownload:
        raise DataError(
            f"{address}: has no data files, and no Parquet copy at {CONVERSION}. Loading scripts are "
            "not run: save its splits as Parquet or JSON Lines, and give their folder."
        ) from None
