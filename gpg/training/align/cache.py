"""The alignment cache: for every training target token, its `max_k` nearest source positions, ranked."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gpg.errors import ConfigError, DataError
from gpg.files import read_manifest
from gpg.model.backbones.base import Candidates
from gpg.text.batches import StoredCandidates
from gpg.text.store import Ragged
from gpg.training.align.online import ONLINE, online_candidates
from gpg.training.prepare.prepared import Prepared

FORMAT_VERSION = 1
POSITIONS, POSITION_TYPE = "positions.bin", "<i2"


class Alignment(NamedTuple):
    folder: Path
    encoder: str
    max_k: int
    prepared_hash: str
    hash: str | None  # Of the positions. An aligner that works batch by batch has none.
    revision: str | None = None  # The encoder's commit on the hub.

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, **read_manifest(folder / "alignment.json", FORMAT_VERSION))

    def _ranked(self, k: int) -> np.ndarray:
        """The first k candidates of every target token."""
        if k > self.max_k:
            raise ConfigError(
                f"{self.folder}: k is {k}, but the cache holds {self.max_k}. Raise align.max_k."
            )
        ranked = np.memmap(self.folder / POSITIONS, POSITION_TYPE, "r").reshape(-1, self.max_k)
        return ranked[:, :k]

    def identity(self, k: int) -> str:
        """Equal for two caches that give the same k candidates."""
        if self.encoder in ONLINE:
            return self.encoder
        return hashlib.sha256(np.ascontiguousarray(self._ranked(k)).data).hexdigest()

    def candidates(self, prepared: Prepared, k: int) -> Candidates:
        if self.encoder in ONLINE:
            return online_candidates(self.encoder, k)
        cached = Ragged(self._ranked(k), prepared.tokens("train").targets.starts)
        if self.prepared_hash != prepared.hash:
            raise DataError(
                f"{self.folder}: made from other data than {prepared.folder}. Run `dvc repro align`."
            )
        return StoredCandidates(cached)
