import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import serve

from gpg.corpora.download import fetch
from gpg.errors import DataError

BODY = random.Random(0).randbytes(1 << 19)
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("GPG_CACHE", str(tmp_path))
    with serve({"/w.bin": BODY}) as running:
        yield running


def stored(cache):
    return [file for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"]


def test_a_file_is_downloaded_once_even_by_several_callers(server, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        (path,) = set(pool.map(fetch, [f"{server.url}/w.bin"] * 3, [SHA256] * 3))
    assert path.read_bytes() == BODY
    assert path.is_relative_to(tmp_path)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", ["cut", 403, 404, 503])
def test_a_failed_download_leaves_nothing_and_the_next_run_gets_the_file(server, tmp_path, fault):
    server.faults = [fault]
    with pytest.raises(DataError, match=r"w\.bin: the download failed.*run again"):
        fetch(f"{server.url}/w.bin")
    assert not stored(tmp_path)
    assert fetch(f"{server.url}/w.bin").read_bytes() == BODY


def test_a_damaged_cache_is_mended(server):
    fetch(f"{server.url}/w.bin").write_bytes(b"rot")
    assert fetch(f"{server.url}/w.bin").read_bytes() == BODY


def test_later_downloads_are_held_to_the_first_hash(server):
    path = fetch(f"{server.url}/w.bin")
    path.unlink()
    server.files["/w.bin"] = b"another"
    with pytest.raises(DataError, match=rf"not {SHA256}.*delete .*w\.bin\.sha256"):
        fetch(f"{server.url}/w.bin")
    path.with_name("w.bin.sha256").unlink()
    assert fetch(f"{server.url}/w.bin").read_bytes() == b"another"


def refuse(path):
    raise DataError(f"{path.name}: refused")


@pytest.mark.parametrize(
    ("options", "fault"), [({"sha256": SHA256}, f"not {SHA256}"), ({"check": refuse}, "refused")]
)
def test_a_bad_download_is_named_and_nothing_is_cached(server, tmp_path, options, fault):
    server.files["/a.bin"] = b"other"
    with pytest.raises(DataError, match=rf"a\.bin.*: .*{fault}"):
        fetch(f"{server.url}/a.bin", **options)
    assert not stored(tmp_path)
