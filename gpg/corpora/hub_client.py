"""Data set repositories on Hugging Face, through `huggingface_hub`: its token, retries and offline mode."""

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpg.corpora.download import MissingDownload, cache_folder
from gpg.errors import DataError, first_line
from gpg.files import read_manifest, value_hash, write_manifest

log = logging.getLogger(__name__)

LISTING_VERSION = 1
_RATE_LIMITED_TRIES = 3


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


class Unreachable(DataError):
    """The hub gave no answer, or one that a later try may not get."""


def list_files(repository: str, revision: str | None) -> Listing:
    """Each listing is saved, so that with no network a part of a data set is never taken for the whole."""
    saved = cache_folder() / "listings" / f"{value_hash([repository, revision])[:16]}.json"
    try:
        with _faults(f"{repository}@{revision}" if revision else repository):
            found = _dataset_info(repository, revision)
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


def _dataset_info(repository: str, revision: str | None) -> Any:
    """The library obeys Retry-After when it downloads, but not in this call."""
    from huggingface_hub.errors import HfHubHTTPError

    for _ in range(_RATE_LIMITED_TRIES):
        try:
            return _api().dataset_info(repository, revision=revision, timeout=30)
        except HfHubHTTPError as error:
            pause = error.response.headers.get("Retry-After", "")
            if not pause.isdecimal():
                raise
            log.info("%s: the hub asks for a pause of %s s.", repository, pause)
            time.sleep(int(pause))
    return _api().dataset_info(repository, revision=revision, timeout=30)


def download_to(repository: str, revision: str, file: str, target: Path) -> None:
    """Downloads one file of a pinned commit to a place outside the library's cache."""
    folder, commit = target.with_name(f"{target.name}.hub"), _full_hash(repository, revision)
    try:
        with _faults(f"{repository}/{file}"):
            path = _api().hf_hub_download(
                repository, file, repo_type="dataset", revision=commit, local_dir=folder
            )
        Path(path).replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
