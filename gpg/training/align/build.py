"""Builds the alignment cache, shard by shard, so that a killed run goes on where it stopped."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from gpg.corpora.revisions import resolved_revision
from gpg.files import file_hash, new_file, new_folder, write_manifest
from gpg.model.device import batch_memory, each_batch, in_halves
from gpg.model.frozen import piece_vectors
from gpg.progress import progress_bar
from gpg.settings.schema import EncoderSettings, Kernels
from gpg.text.batches import by_length, make_batch
from gpg.text.pairs import Pair
from gpg.text.store import Rows, TokenStore, chunks
from gpg.text.tokenizer import Tokenizer, load_tokenizer
from gpg.training.align.cache import FORMAT_VERSION, POSITION_TYPE, POSITIONS
from gpg.training.align.encoders import Encoder, open_encoder
from gpg.training.align.nearest import nearest_positions
from gpg.training.align.online import ONLINE
from gpg.training.prepare.prepared import Prepared

SHARD_PAIRS = 10_000
# Source pieces in a batch. A GPU takes what fits, at about what each piece needs in the original ELMo.
CPU_PIECES, MOST_PIECES, PIECE_BYTES = 4096, 131_072, 100_000


def build_alignment(
    prepared: Prepared,
    out: Path,
    settings: EncoderSettings,
    max_k: int,
    elmo_weights: Path,
    shards: Path,
    device: torch.device,
    kernels: Kernels = "auto",
) -> None:
    """Writes the cache to `out`. Finished shards wait in `shards`, where a killed run finds them."""
    with new_folder(out) as folder:
        positions_hash = None
        if settings.encoder not in ONLINE:
            encoder = cache(lambda: open_encoder(settings, elmo_weights, device, kernels))
            tokenizer, store = load_tokenizer(prepared.folder), prepared.tokens("train")
            with (
                (folder / POSITIONS).open("wb") as positions,
                progress_bar("Aligning", "pair", total=store.size) as bar,
            ):
                for index, pairs in enumerate(chunks(prepared.text("train"), SHARD_PAIRS)):
                    shard, first = shards / f"{index}.bin", index * SHARD_PAIRS
                    if shard.exists():
                        bar.update(len(pairs))
                    else:
                        ranked = _align(pairs, first, store, tokenizer, encoder(), max_k, device, bar)
                        with new_file(shard) as temporary:
                            temporary.write_bytes(ranked.tobytes())
                    positions.write(shard.read_bytes())
            positions_hash = file_hash(folder / POSITIONS)
        manifest = {"encoder": settings.encoder, "max_k": max_k, "prepared_hash": prepared.hash}
        manifest |= {"hash": positions_hash, "revision": resolved_revision(settings.encoder)}
        write_manifest(folder / "alignment.json", FORMAT_VERSION, manifest)
    shutil.rmtree(shards, ignore_errors=True)


def _align(
    pairs: Sequence[Pair],
    first: int,
    store: TokenStore,
    tokenizer: Tokenizer,
    encoder: Encoder,
    k: int,
    device: torch.device,
    bar: tqdm,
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

    def nearest(rows: Rows) -> np.ndarray:
        batch = make_batch(store, first + rows, device)
        source = vectors([pairs[row].source for row in rows], batch.source)
        target = vectors([pairs[row].summary for row in rows], batch.target)
        found = nearest_positions(source, target, batch.source, batch.target, store.pad, tokenizer.end, k)
        return found.cpu().numpy()

    def align_batch(batch: Rows) -> None:
        for rows, found in in_halves(nearest, batch):
            for row, positions in zip(rows, found, strict=True):
                ranked[starts[row] : starts[row + 1]] = positions[: starts[row + 1] - starts[row]]
            bar.update(len(rows))

    memory = batch_memory(device)
    pieces = CPU_PIECES if memory is None else min(memory // PIECE_BYTES, MOST_PIECES)
    size = max(1, pieces // int(lengths.max()))
    each_batch(align_batch, by_length(lengths, np.arange(len(pairs)), size), device)
    return ranked
