"""The alignment cache: for every training target token, its `max_k` nearest source positions, ranked."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from gpg.align.encoders import Encoder, open_encoder, piece_vectors
from gpg.align.nearest import nearest_positions
from gpg.align.online import ONLINE, online_candidates
from gpg.config import ELMO_ALIGNERS, EncoderSettings
from gpg.data.batches import by_length, make_batch
from gpg.data.pairs import Pair
from gpg.data.prepare import Prepared
from gpg.data.store import Ragged, TokenStore, chunks
from gpg.data.tokenizer import Tokenizer
from gpg.errors import ConfigError, DataError
from gpg.files import file_hash, new_file, new_folder, path_hash, read_manifest, value_hash, write_manifest
from gpg.model.mixture import Candidates

FORMAT_VERSION = 1
POSITIONS, POSITION_TYPE = "positions.bin", "<i2"
SHARD_PAIRS = 10_000
BATCH_PIECES = {"cpu": 4096, "cuda": 32768}


class Alignment(NamedTuple):
    folder: Path
    encoder: str
    max_k: int
    prepared_hash: str
    hash: str | None  # Of the positions. An aligner that works batch by batch has none.

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, **read_manifest(folder / "alignment.json", FORMAT_VERSION))

    def candidates(self, prepared: Prepared, k: int) -> Candidates:
        if self.encoder in ONLINE:
            return online_candidates(self.encoder, k)
        if k > self.max_k:
            raise ConfigError(
                f"{self.folder}: k is {k}, but the cache holds {self.max_k}. Raise align.max_k."
            )
        if self.prepared_hash != prepared.hash:
            raise DataError(
                f"{self.folder}: made from other data than {prepared.folder}. Run `dvc repro align`."
            )
        ranked = np.memmap(self.folder / POSITIONS, POSITION_TYPE, "r").reshape(-1, self.max_k)
        cached = Ragged(ranked[:, :k], prepared.tokens("train").targets.starts)
        return lambda backbone, batch, *_: torch.from_numpy(cached.padded(batch.rows, -1)).to(
            batch.source.device
        )


def build_alignment(
    prepared: Prepared,
    out: Path,
    settings: EncoderSettings,
    max_k: int,
    elmo_weights: Path,
    shards: Path,
    device: torch.device,
) -> None:
    """Writes the cache to `out`. Finished shards wait under `shards`, where a killed run finds them."""
    weights = path_hash(elmo_weights) if settings.encoder in ELMO_ALIGNERS else None
    code = path_hash(Path(__file__).parent, "*.py")
    shards = shards / value_hash([prepared.hash, settings.model_dump(), max_k, weights, code])[:16]
    with new_folder(out) as folder:
        positions_hash = None
        if settings.encoder not in ONLINE:
            encoder = cache(lambda: open_encoder(settings, elmo_weights, device))
            tokenizer, store = prepared.tokenizer(), prepared.tokens("train")
            with (
                (folder / POSITIONS).open("wb") as positions,
                tqdm(total=store.size, desc="align", unit="pair", mininterval=1) as progress,
            ):
                for index, pairs in enumerate(chunks(prepared.text("train"), SHARD_PAIRS)):
                    shard, first = shards / f"{index}.bin", index * SHARD_PAIRS
                    if shard.exists():
                        progress.update(len(pairs))
                    else:
                        ranked = _align(pairs, first, store, tokenizer, encoder(), max_k, device, progress)
                        with new_file(shard) as temporary:
                            temporary.write_bytes(ranked.tobytes())
                    positions.write(shard.read_bytes())
            positions_hash = file_hash(folder / POSITIONS)
        manifest = {"encoder": settings.encoder, "max_k": max_k, "prepared_hash": prepared.hash}
        write_manifest(folder / "alignment.json", FORMAT_VERSION, manifest | {"hash": positions_hash})
    shutil.rmtree(shards, ignore_errors=True)


@torch.inference_mode()
def _align(
    pairs: Sequence[Pair],
    first: int,
    store: TokenStore,
    tokenizer: Tokenizer,
    encoder: Encoder,
    k: int,
    device: torch.device,
    progress: tqdm,
) -> np.ndarray:
    """Ranks positions for the pairs that start at row `first` of the store: (their target tokens, K)."""

    def vectors(texts: list[str], ids: Tensor) -> Tensor:
        lengths = (ids != store.pad).sum(1).tolist()
        spans = [found[: length - 1] for found, length in zip(tokenizer.spans(texts), lengths, strict=True)]
        # The encoder reads as far as the model does.
        units = encoder([text[: pieces[-1][1]] for text, pieces in zip(texts, spans, strict=True)])
        # The end token has no vector, and needs none: its rank is fixed.
        return F.pad(piece_vectors(units, spans), (0, 0, 0, 1))

    starts = store.targets.starts[first : first + len(pairs) + 1] - store.targets.starts[first]
    lengths = np.diff(store.sources.starts[first : first + len(pairs) + 1])
    ranked = np.empty((starts[-1], k), POSITION_TYPE)
    size = max(1, BATCH_PIECES[device.type] // int(lengths.max()))
    for rows in by_length(lengths, np.arange(len(pairs)), size):
        batch = make_batch(store, first + rows, device)
        source = vectors([pairs[row].source for row in rows], batch.source)
        target = vectors([pairs[row].summary for row in rows], batch.target)
        nearest = nearest_positions(source, target, batch.source, batch.target, store.pad, tokenizer.end, k)
        for row, positions in zip(rows, nearest.cpu().numpy(), strict=True):
            ranked[starts[row] : starts[row + 1]] = positions[: starts[row + 1] - starts[row]]
        progress.update(len(rows))
    return ranked
