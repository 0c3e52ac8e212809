"""Rules on the words of a summary, which a search applies to pieces.

Each zeroes in `probs` (B,T,V) the pieces that may not follow a hypothesis's `history` (B,T,L).
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F

from gpg.model import ops
from gpg.settings.schema import DecodeSettings
from gpg.text.tokenizer import Tokenizer
from gpg.text.words import LONG_WORD

Rule = Callable[[Tensor, Tensor], None]

BREAKS, APOSTROPHES = frozenset(":;,(-–—"), frozenset("'’")
CLITICS = frozenset(["s", "t", "d", "m", "ll", "re", "ve"])
# Words that surely start with a vowel's sound, and those that surely do not. A letter A can have a verb or a
# function word after it, as in "vitamin A and" or "plan A is".
_VOWEL = re.compile(r" (?!(?:and|are|as|at|in|is|it|of|on|or)$|eu|ew|onc?e)[aeio][a-z]")
_CONSONANT = re.compile(r" (?:[bcdgjkpqtvwz][a-z]|[flmnrs][a-z]?[aeiou][a-z]{3})")
_BARRED_AFTER = None, _VOWEL, _CONSONANT


def by_piece(values: ArrayLike, device: torch.device) -> Tensor:
    """NumPy reads a list as long as the vocabulary several times as quickly as PyTorch does."""
    return torch.from_numpy(np.array(values)).to(device)


def forbid(probs: Tensor, pieces: Tensor, where: Tensor) -> None:
    """Zeroes the probabilities of these pieces (B,T,N), where a mask of their shape says so."""
    ceilings = torch.zeros_like(where, dtype=probs.dtype).masked_fill_(~where, torch.inf)
    probs.scatter_reduce_(-1, pieces, ceilings, "amin")


@dataclass(frozen=True)
class NoRepeatedWords:
    """Forbids the piece that would spell a long word again. Short ones, such as "of", may come back."""

    starts: Tensor  # (V,), true on pieces that start a word
    letters: Tensor  # (V,), how many each piece has

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device) -> Self:
        letters = [sum(map(str.isalpha, piece)) for piece in tokenizer.pieces()]
        return cls(by_piece(tokenizer.starts_word, device), by_piece(letters, device))

    def __call__(self, probs: Tensor, history: Tensor) -> None:
        if not (length := history.shape[-1]):
            return
        places, starts = torch.arange(length, device=history.device), self.starts[history]
        first = (places * starts).cummax(-1).values  # Where each piece's word starts.

        def earlier_in_word(values: Tensor) -> Tensor:
            before = values.cumsum(-1) - values
            return before - before.gather(-1, first)

        letters = self.letters[history]
        ends_word = F.pad(starts[..., 1:], (0, 1), value=True)
        ends_long_word = ends_word & (earlier_in_word(letters) + letters >= LONG_WORD)
        # The word that is under way has so far spelled an earlier one, all but its last piece.
        offsets, begun = places - first, first[..., -1:]
        differs = history != history.gather(-1, (begun + offsets).clamp(max=length - 1))
        follows = (offsets == length - begun) & (earlier_in_word(differs.long()) == 0)
        forbid(probs, history, ends_long_word & (starts | follows))


@dataclass(frozen=True)
class NoOrphanClitics:
    """An apostrophe with no word before it can only open a quotation: no "bill: 's Leslie"."""

    breaks: Tensor  # (V,), true on marks to which nothing can belong
    apostrophes: Tensor  # (V,)
    clitics: Tensor  # (N,), the pieces

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device) -> Self:
        texts = [piece.strip() for piece in tokenizer.pieces()]
        breaks, apostrophes = ([text in among for text in texts] for among in (BREAKS, APOSTROPHES))
        clitics = np.flatnonzero(np.array([text in CLITICS for text in texts]) & tokenizer.starts_word)
        return cls(*(by_piece(part, device) for part in (breaks, apostrophes, clitics)))

    def __call__(self, probs: Tensor, history: Tensor) -> None:
        if not history.shape[-1]:
            return
        is_orphan = self.apostrophes[history[..., -1:]] & self.breaks[history[..., -2:-1]].all(-1, True)
        forbid(probs, *torch.broadcast_tensors(self.clitics, is_orphan))


@dataclass(frozen=True)
class ArticlesAgree:
    """English: no "a image", and no "an model". It spares what spelling cannot tell, such as "an LLM"."""

    kinds: Tensor  # (V,): 1 for the piece "a", 2 for "an", and else 0
    allowed: Tensor  # (3,V): for each kind, 1 on the pieces that may follow it
    free: Tensor  # (V,), true on pieces after which an "a" is an article, and not as in "Q&A" or "type-A"

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device) -> Self:
        pieces = tokenizer.pieces()
        kinds = [{" a": 1, " an": 2}.get(piece, 0) for piece in pieces]
        allowed = [[not (barred and barred.match(piece)) for piece in pieces] for barred in _BARRED_AFTER]
        free = [piece[-1:].isalnum() or piece.endswith("\t") for piece in pieces]
        return cls(*(by_piece(part, device) for part in (kinds, allowed, free)))

    def __call__(self, probs: Tensor, history: Tensor) -> None:
        if history.shape[-1]:
            kinds = self.kinds[history[..., -1]] * self.free[history[..., -2:-1]].all(-1)
            rows = ... if ops.fixed_shapes(probs.device) else kinds.nonzero(as_tuple=True)  # They are few.
            probs[rows] *= self.allowed[kinds[rows]]


def _no_blank_pieces(tokenizer: Tokenizer, device: torch.device) -> Rule:
    blank = torch.tensor(tokenizer.blank, device=device)

    def rule(probs: Tensor, _: Tensor) -> None:
        probs.index_fill_(-1, blank, 0)

    return rule


def word_rules(tokenizer: Tokenizer, settings: DecodeSettings, device: torch.device) -> list[Rule]:
    wanted = settings.no_repeat_words, settings.whole_words, settings.english_articles
    return _rules(tokenizer, wanted, device)


@lru_cache(maxsize=4)
def _rules(tokenizer: Tokenizer, wanted: tuple[bool, ...], device: torch.device) -> list[Rule]:
    makers: list[Callable[..., Rule]] = [NoRepeatedWords.of, NoOrphanClitics.of, ArticlesAgree.of]
    rules = [make(tokenizer, device) for make in compress(makers, wanted)]
    return [*rules, _no_blank_pieces(tokenizer, device)] if tokenizer.blank else rules
