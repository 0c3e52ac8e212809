"""A prepared corpus, as later stages read it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gpg.files import read_manifest
from gpg.model.architecture import Architecture
from gpg.settings.schema import PrepareSettings
from gpg.text.pairs import Pair, load_pairs, split_file
from gpg.text.store import PAD, Rows, TokenStore, fixed_subset

FORMAT_VERSION = 1
EMBEDDINGS, BACKBONE = "embeddings.npy", "backbone.safetensors"
SCORED_VALIDATION_PAIRS = 2000


class Prepared(NamedTuple):
    folder: Path
    settings: PrepareSettings
    pairs: dict[str, int]  # By split.
    hash: str
    vocabulary_size: int
    pad: int
    architecture: Architecture | None  # Of a pretrained backbone, whose weights lie in the folder too.

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest = read_manifest(folder / "prepared.json", FORMAT_VERSION)
        settings, found = PrepareSettings(**manifest["settings"]), manifest.get("architecture")
        pad, architecture = manifest.get("pad", PAD), found and Architecture(**found)
        return cls(
            folder, settings, manifest["pairs"], manifest["hash"], manifest["vocabulary"], pad, architecture
        )

    def tokens(self, split: str) -> TokenStore:
        return TokenStore.open(self.folder, split, self.pad)

    def text(self, split: str) -> Iterator[Pair]:
        return load_pairs(split_file(self.folder, split))

    def held_out(self, split: str) -> tuple[Rows, list[Pair]]:
        """What is scored: every test pair, and a fixed subset of a large validation set."""
        size = self.pairs[split]
        rows = fixed_subset(size, SCORED_VALIDATION_PAIRS if split == "validation" else size)
        wanted = set(rows.tolist())
        return rows, [pair for row, pair in enumerate(self.text(split)) if row in wanted]

    def training_files(self) -> list[Path]:
        """All that training reads here: token ids, and what the backbone starts from."""
        patterns = "train.*.*", "validation.*.*", EMBEDDINGS, BACKBONE
        return sorted(file for pattern in patterns for file in self.folder.glob(pattern))

    def pretrained(self) -> np.ndarray | Path | None:
        """What a backbone starts from: a table of embeddings, or a file of all its weights."""
        if self.architecture:
            return self.folder / BACKBONE
        return np.load(self.folder / EMBEDDINGS) if self.settings.embeddings else None
