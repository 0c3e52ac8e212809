"""What each piece adds to a text, so that a search can count and compare words without spelling them.

A run of words is known by a key: its bytes in lower case as one number, modulo a prime. A text's key follows
from those of its pieces, and so is the same however the pieces spell it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex
import torch
from torch import Tensor

from gpg.decoding.word_rules import by_piece
from gpg.errors import CONTROL
from gpg.text.spelling import UNSPELLED
from gpg.text.tokenizer import LearnedTokenizer, Tokenizer
from gpg.text.traced_words import folded
from gpg.text.words import LETTER, words

PRIME = 3_037_000_493  # The largest whose square fits in 64 bits.
# What a piece has at an edge. Two pieces have a space between them where their edges add up to SPACE.
MARK, WORD, SPACE = 0, 1, 2
_LETTER = regex.compile(LETTER)


class Shapes(NamedTuple):
    """Each is (V,), or has the shape of the pieces that were looked up."""

    is_silent: Tensor
    characters: Tensor  # Without spaces at the edges. A byte counts as one, so a sum is never too low.
    inner_spaces: Tensor
    left: Tensor
    right: Tensor
    letter_first: Tensor
    letter_last: Tensor
    may_join: Tensor  # Whether it starts with a letter, or with a byte that may be part of one
    key: Tensor
    shift: Tensor  # What a key is multiplied by to make room for this one

    def of(self, pieces: Tensor) -> "Shapes":
        return Shapes._make(part[pieces] for part in self)

    def room_after(self, before: "Shapes") -> Tensor:
        """The words, characters and pieces that each adds: (...,3)."""
        space = (before.right + self.left >= SPACE) & (self.characters > 0)
        parts = torch.broadcast_tensors(self.inner_spaces + space, self.characters + space, ~self.is_silent)
        return torch.stack(parts, -1)

    def ends_word_of(self, before: "Shapes") -> Tensor:
        return ~(before.letter_last & self.letter_first)

    def surely_ends_word_of(self, before: "Shapes") -> Tensor:
        return ~((before.right == WORD) & self.may_join)

    def extend(self, keys: Tensor, before: "Shapes") -> Tensor:
        """From the keys (...,N) of a text's last 1 to N words, to those with these pieces added."""
        with_space = torch.cat([torch.zeros_like(keys[..., :1]), keys[..., :-1] * 256 + ord(" ")], -1) % PRIME
        opens = self.ends_word_of(before) & (self.shift > 1)
        keys = torch.where(opens[..., None], with_space, keys)
        return (keys * self.shift[..., None] + self.key[..., None]) % PRIME


@lru_cache(maxsize=4)
def piece_texts(tokenizer: Tokenizer) -> list[str]:
    """As `pieces`, with bytes and the unknown piece too. What a guided summary must not have is empty."""
    space = "\t" * isinstance(tokenizer, LearnedTokenizer)  # Alone, its byte for a space decodes to nothing.
    texts = (text or tokenizer.decode([piece]) or space for piece, text in enumerate(tokenizer.pieces()))
    silent = {tokenizer.pad, tokenizer.end, *tokenizer.blank}
    # Pegasus writes <n> between sentences.
    return [
        "" if piece in silent or CONTROL.search(text) else text.replace("<n>", " ")
        for piece, text in enumerate(texts)
    ]


@lru_cache(maxsize=4)
def shapes_of(tokenizer: Tokenizer, device: torch.device) -> Shapes:
    rows = (_shape(text, isinstance(tokenizer, LearnedTokenizer)) for text in piece_texts(tokenizer))
    return Shapes._make(by_piece(column, device) for column in zip(*rows, strict=True))


def key_of(tokenizer: Tokenizer, pieces: Sequence[int]) -> tuple[int, int]:
    """The key of what they spell, and its number of words."""
    texts = piece_texts(tokenizer)
    plain = _plain("".join(texts[piece] for piece in pieces))
    return int.from_bytes(plain) % PRIME, len(plain.split())


def _plain(text: str) -> bytes:
    return " ".join(word for word in words(folded(text)) if word != "-").encode()


def _shape(text: str, is_learned: bool) -> tuple[int, ...]:
    core, plain = text.strip(), _plain(text)
    letter_first, letter_last = bool(_LETTER.match(text[:1])), bool(_LETTER.match(text[-1:]))
    left = SPACE if text[:1].isspace() else MARK
    right = WORD if letter_last or text.endswith(UNSPELLED) else MARK
    if is_learned and text[:1] == " " and text[1:2] != "\t":  # There a space only says that a word starts.
        left = WORD if _LETTER.match(core) else MARK
    if not text[-1:].strip():
        right = SPACE
    letters = letter_first, letter_last, letter_first or text.startswith(UNSPELLED)
    spacing = not text, len(core), len(core.split()[1:]), left, right
    return *spacing, *letters, int.from_bytes(plain) % PRIME, pow(256, len(plain), PRIME)
