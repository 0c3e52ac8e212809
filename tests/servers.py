"""A web server on loopback that stands in for Hugging Face and other hosts, faults included."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

COMMIT = "0123456789abcdef0123456789abcdef01234567"
RETRY_AFTER = 77  # Seconds.


class Server(ThreadingHTTPServer):
    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = files  # By path, which begins with a slash.
        self.faults: list[int | str] = []  # One for each coming request: a status, or "cut" to stop halfway.
        self.token: str | None = None  # If set, a request without it is refused.
        self.requests: list[tuple[str, str | None]] = []  # Each GET's path and Range header.

    def add_data_set(
        self, repository: str, files: dict[str, bytes], revision: str = "", commit: str = COMMIT
    ) -> None:
        """Serves the files as huggingface_hub asks for them."""
        listing = {"id": repository, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        address = f"/api/datasets/{repository}" + (
            f"/revision/{quote(revision, safe='')}" if revision else ""
        )
        self.files[address] = json.dumps(listing).encode()
        self.files |= {
            f"/datasets/{repository}/resolve/{commit}/{name}": body for name, body in files.items()
        }


@contextmanager
def serve(files: dict[str, bytes] | None = None) -> Iterator[Server]:
    """Point HF_ENDPOINT at `.url` to have it answer for Hugging Face."""
    with Server(dict(files or {})) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_as_hub(monkeypatch, folder) -> Iterator[Server]:
    """Has this process take the server for Hugging Face, with empty caches and none of the user's tokens."""
    with serve() as server:
        monkeypatch.setenv("GPG_CACHE", str(folder / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder / "library"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        yield server


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_HEAD(self) -> None:
        self._headers()

    def do_GET(self) -> None:
        self.server.requests.append((self.path, self.headers["Range"]))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            self.send_response(fault)
            if fault == 429:
                self.send_header("Retry-After", str(RETRY_AFTER))
            self.end_headers()
            return
        body = self._headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def _headers(self) -> bytes:
        """Returns the body that is to follow."""
        body = self.server.files.get(self.path.partition("?")[0])
        if self.server.token and self.headers["Authorization"] != f"Bearer {self.server.token}":
            self.send_error(401)
            return b""
        if body is None:
            self.send_error(404)
            return b""
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", tag)
        commit = re.search("/resolve/([0-9a-f]{40})/", self.path)
        self.send_header("X-Repo-Commit", commit[1] if commit else COMMIT)
        self.end_headers()
        return body

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the tests' output."""
