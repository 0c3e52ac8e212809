"""Downloads that are verified, and stay in a cache outside the pipeline's outputs."""

import logging
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import platformdirs
import requests
from filelock import FileLock

from gpg.errors import DataError
from gpg.files import file_hash, new_file, value_hash
from gpg.progress import progress_bar

log = logging.getLogger(__name__)

TIMEOUT = 30  # Seconds.

Check = Callable[[Path], object]


def cache_folder() -> Path:
    return Path(os.environ.get("GPG_CACHE") or platformdirs.user_cache_dir("gpg-summarizer")).expanduser()


def cache_path(url: str) -> Path:
    name = PurePosixPath(urlsplit(url).path).name or "download"
    return cache_folder() / "downloads" / value_hash(url)[:16] / name


def fetch(url: str, sha256: str | None = None, check: Check | None = None) -> Path:
    """The cached copy of a URL. `check` sees a new download, and raises DataError to refuse it."""
    return cached(cache_path(url), url, partial(download, url), sha256, check)


def cached(
    target: Path, origin: str, write: Callable[[Path], None], sha256: str | None, check: Check | None = None
) -> Path:
    """Has `write` make the file, unless a sound copy is at `target`. Only a verified file gets there."""
    record = target.with_name(f"{target.name}.sha256")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f"{target.name}.lock")):
        expected = sha256 or (record.read_text().strip() if record.exists() else None)
        if target.exists():
            if file_hash(target) == expected:
                return target
            log.warning("%s does not have the expected hash: downloading it again.", target)
            target.unlink()
        with new_file(target) as new:
            write(new)
            found = file_hash(new)
            if expected and found != expected:
                remedy = "check the mirror or proxy" if sha256 else f"delete {record} to accept the new file"
                raise DataError(f"{origin}: sha256 is {found}, not {expected}. Try again, or {remedy}.")
            if check:
                check(new)
            if not expected:
                with new_file(record) as temporary:
                    temporary.write_text(found + "\n")
    return target


def download(url: str, target: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT) as response, target.open("wb") as file:
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0))
            with progress_bar(cache_path(url).name, "B", total=size, unit_scale=True) as bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(file.write(chunk))
    except requests.RequestException as error:
        place = re.sub(r"//[^/]*@", "//", url)  # Without any password.
        fault = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise DataError(
            f"{place}: the download failed ({fault}). Check the address and the network, then run again."
        ) from None
