"""Keeps a search to words of the training text or of the document, so that it never splices two into one.

Both sets of words are tries, held as tensors. A hypothesis stands at the node of the word that it has begun,
so a step needs nothing from the host.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gpg.decoding.word_rules import by_piece
from gpg.text.store import Ragged
from gpg.text.tokenizer import Pieces, Tokenizer


class Tries(NamedTuple):
    """Of several lexicons. Node i is the root of the i-th, a node's children stand together, and the last of
    the N nodes is for whatever begins no word."""

    keys: Tensor  # (N,), ascending: a node's parent times the vocabulary's size, plus its piece
    first_child: Tensor  # (N,)
    children: Tensor  # (N,), how many go on within a word. A root has none such.
    may_end: Tensor  # (N,), true at a whole word and at a root
    most_children: int
    vocabulary: int

    @classmethod
    def of(cls, lexicons: Sequence[Collection[Pieces]], vocabulary: int, device: torch.device) -> Self:
        words, roots = Ragged.of(list(chain.from_iterable(lexicons))), len(lexicons)
        lengths, longer = words.lengths(), np.arange(len(words.starts) - 1)
        nodes = np.repeat(np.arange(roots), list(map(len, lexicons)))  # Where each word has got to.
        levels = [np.full(roots, -1)]
        for depth in range(lengths.max(initial=0)):
            longer = longer[lengths[longer] > depth]
            steps = nodes[longer] * vocabulary + words.values[words.starts[longer] + depth]
            level, places = np.unique(steps, return_inverse=True)
            nodes[longer] = sum(map(len, levels)) + places
            levels.append(level)
        keys = np.concatenate([*levels, [np.iinfo(np.int64).max]])
        first_child = keys.searchsorted(np.arange(len(keys) + 1) * vocabulary)
        children, may_end = np.diff(first_child), np.zeros(len(keys), bool)
        children[:roots], may_end[:roots], may_end[nodes] = 0, True, True
        parts = (torch.from_numpy(part).to(device) for part in (keys, first_child, children, may_end))
        return cls._make([*parts, int(children.max()), vocabulary])

    def first_pieces(self, roots: int) -> Tensor:
        """1 on the pieces with which a word of each lexicon starts: (roots,1,V)."""
        size = roots * self.vocabulary
        marks = torch.zeros(size + 1, device=self.keys.device)
        return marks.index_fill_(0, self.keys[roots:].clamp(max=size), 1)[:size].view(roots, 1, -1)

    def child(self, nodes: Tensor, pieces: Tensor) -> Tensor:
        wanted = nodes * self.vocabulary + pieces
        found = torch.searchsorted(self.keys, wanted)
        return found.masked_fill(self.keys[found] != wanted, len(self.keys) - 1)

    def following(self, nodes: Tensor, probs: Tensor) -> tuple[Tensor, Tensor]:
        """The pieces that go on from each node (B,T), and their probabilities. A spare slot has none."""
        slots = torch.arange(self.most_children, device=nodes.device)
        children = (self.first_child[nodes][..., None] + slots).clamp_(max=len(self.keys) - 1)
        pieces = self.keys.take(children) % self.vocabulary
        return pieces, probs.gather(-1, pieces).masked_fill_(slots >= self.children[nodes][..., None], 0)


@lru_cache(maxsize=4)
def _known(tokenizer: Tokenizer, words: frozenset[Pieces], device: torch.device) -> tuple[Tries, Tensor]:
    """With the pieces that start no word (V,)."""
    return Tries.of([words], len(tokenizer), device), ~by_piece(tokenizer.starts_word, device)


class WholeWords(NamedTuple):
    known: Tries  # Of the training text
    own: Tries  # Of each document
    inner: Tensor  # (V,), true on pieces that start no word
    starts: Tensor  # (B,1,V), 1 on the pieces with which a word may start
    own_roots: Tensor  # (B,1)
    known_nodes: Tensor  # (B,T)
    own_nodes: Tensor  # (B,T)

    @classmethod
    def begin(
        cls, tokenizer: Tokenizer, sources: Sequence[Sequence[int]], end: int, device: torch.device
    ) -> Self:
        """`sources` are without their end token."""
        known, inner = _known(tokenizer, tokenizer.known_words, device)
        own = Tries.of([tokenizer.split(source) for source in sources], len(tokenizer), device)
        starts = torch.maximum(known.first_pieces(1), own.first_pieces(len(sources)))
        starts[..., end] = 1
        roots = torch.arange(len(sources), device=device)[:, None]
        return cls(known, own, inner, starts, roots, torch.zeros_like(roots), roots)

    def restrict(self, probs: Tensor) -> None:
        """Zeroes in `probs` (B,T,V) what may not follow each hypothesis."""
        going_on = self.known.following(self.known_nodes, probs), self.own.following(self.own_nodes, probs)
        may_end = self.known.may_end[self.known_nodes] | self.own.may_end[self.own_nodes]
        probs.mul_(self.starts).mul_(may_end[..., None].to(probs.dtype))
        for pieces, spared in going_on:
            probs.scatter_reduce_(-1, pieces, spared, "amax")

    def extended(self, documents: Tensor, slots: Tensor, pieces: Tensor) -> Self:
        """Keeps these documents (B',), and adds the pieces to their hypotheses in these slots (B',T')."""
        starts, roots, kept = self.starts, self.own_roots[documents], (documents[:, None], slots)
        goes_on = self.inner[pieces]
        return self._replace(
            starts=starts[documents] if len(documents) < len(starts) else starts,
            own_roots=roots,
            known_nodes=self.known.child(torch.where(goes_on, self.known_nodes[kept], 0), pieces),
            own_nodes=self.own.child(torch.where(goes_on, self.own_nodes[kept], roots), pieces),
        )
