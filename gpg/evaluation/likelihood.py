"""Perplexity and pointing shares of references, by the exact sum over source positions, in float32."""

from collections.abc import Sequence

import numpy as np
import torch

from gpg.model.batch_sizes import rows_to_score
from gpg.model.device import each_batch
from gpg.model.fallback import safely
from gpg.model.mixture import Mixture
from gpg.progress import progress_bar
from gpg.text.batches import by_length, make_batch
from gpg.text.pairs import Pair
from gpg.text.store import Rows, TokenStore
from gpg.text.words import words

# Pairs of a step and a source position in a CPU's batch, which bounds the memory of the exact sum.
BATCH_ROWS = 16_000


def score_references(
    network: Mixture, store: TokenStore, rows: Rows, pairs: Sequence[Pair], label: str = ""
) -> dict[str, list[float]]:
    """For each of these rows, whose texts are `pairs`, the values behind perplexity and pointing."""
    lengths, pieces = store.sources.lengths(), store.targets.lengths()[rows]
    size = max(1, int(rows_to_score(network, BATCH_ROWS) / (lengths[rows].max() * pieces.mean())))
    nll, copied, edited = values = np.zeros((3, len(rows)))

    def sums_of(places: Rows) -> np.ndarray:
        batch = make_batch(store, rows[places], network.device)
        likelihood = network(batch)
        # The end token counts in perplexity, and never in pointing.
        end = network.backbone.end
        pointing = likelihood.pointing() * (batch.target != end)[..., None] * (batch.source != end)[:, None]
        same = batch.target[..., None] == batch.source[:, None]
        sums = [-likelihood.log_prob().sum(1), (pointing * same).sum((1, 2)), (pointing * ~same).sum((1, 2))]
        return torch.stack(sums).cpu().numpy()

    def score(batch: Rows) -> None:
        for places, sums in safely(sums_of, batch, network.device):
            values[:, places] = sums
            bar.update(len(places))

    with progress_bar(f"{label} perplexity", "pair", total=len(rows)) as bar:
        each_batch(score, by_length(lengths[rows], np.arange(len(rows)), size), network.device)
    counted = np.array([len(words(pair.summary)) + 1 for pair in pairs])
    found = {"nll": nll, "pieces": pieces, "words": counted, "copied": copied, "edited": edited}
    return {name: column.tolist() for name, column in found.items()}
