"""Perplexity and pointing shares of references, by the exact sum over source positions, in float32."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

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
from gpg.text.tokenizer.base import DecodedWord
from gpg.text.words import plain, word_spans, words

# Pairs of a step and a source position in a CPU's batch, which bounds the memory of the exact sum.
BATCH_ROWS = 16_000
# A term that is surely under this share of a token's probability is too small for float32 to add to it.
UNSEEN = 2**-24


class Scored(NamedTuple):
    columns: dict[str, list[float]]  # For each pair, the values behind perplexity and pointing,
    nats: list[list[float]]  # and those of each piece of its reference, the end token last.


def score_references(
    network: Mixture, store: TokenStore, rows: Rows, pairs: Sequence[Pair], label: str = ""
) -> Scored:
    """Of these rows, whose texts are `pairs`."""
    lengths, pieces = store.sources.lengths(), store.targets.lengths()[rows]
    size = max(1, int(rows_to_score(network, BATCH_ROWS) / (lengths[rows].max() * pieces.mean())))
    nll, copied, edited = values = np.zeros((3, len(rows)))
    nats: list[list[float]] = [[] for _ in rows]

    def sums_of(places: Rows) -> np.ndarray:
        batch = make_batch(store, rows[places], network.device)
        likelihood = network(batch, skip_below=UNSEEN)
        # The end token counts in perplexity, and never in pointing.
        end = network.backbone.end
        pointing = likelihood.pointing() * (batch.target != end)[..., None] * (batch.source != end)[:, None]
        same = batch.target[..., None] == batch.source[:, None]
        by_piece = -likelihood.log_prob()
        for place, row in zip(places, by_piece.tolist(), strict=True):
            nats[place] = row[: pieces[place]]
        sums = [by_piece.sum(1), (pointing * same).sum((1, 2)), (pointing * ~same).sum((1, 2))]
        return torch.stack(sums).cpu().numpy()

    def score(batch: Rows) -> None:
        for places, sums in safely(sums_of, batch, network.device):
            values[:, places] = sums
            bar.update(len(places))

    with progress_bar(f"{label} perplexity", "pair", total=len(rows)) as bar:
        each_batch(score, by_length(lengths[rows], np.arange(len(rows)), size), network.device)
    counted = np.array([len(words(pair.summary)) + 1 for pair in pairs])
    found = {"nll": nll, "pieces": pieces, "words": counted, "copied": copied, "edited": edited}
    return Scored({name: column.tolist() for name, column in found.items()}, nats)


def nats_by_word(text: str, spelled: Sequence[DecodedWord], nats: Sequence[float]) -> list[float]:
    """For each of the text's `word_spans`, given the words that its pieces spell and each piece's nats.

    The two can differ, as where a tokenizer joins two words or lacks a letter. Such words share their nats.
    """
    stops = [word.pieces.stop for word in spelled]
    given = [sum(nats[start:stop]) for start, stop in pairwise([0, *stops])]
    wanted = [plain(text[start:end]) for start, end in word_spans(text)]
    matcher = SequenceMatcher(None, [plain(word.text) for word in spelled], wanted, autojunk=False)
    found = np.zeros(len(wanted))
    for _, start, stop, first, last in matcher.get_opcodes():
        if stop - start == last - first:
            found[first:last] += given[start:stop]
        else:
            first = max(min(first, last - 1), 0)  # What the text lacks goes with the word before.
            found[first : max(last, 1)] += sum(given[start:stop]) / max(last - first, 1)
    return found.tolist()
