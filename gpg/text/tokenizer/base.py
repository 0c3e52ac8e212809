"""What every tokenizer offers.

Aligning and training import this package, so it imports no code that only decides how a summary is written.
"""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import tokenizers
from tokenizers import normalizers

from gpg.files import read_json
from gpg.text.words import Span

FILES = ("tokenizer.json", "lexicon.json")
Pieces = tuple[int, ...]


class Encoded(NamedTuple):
    """A text's pieces, without the end token."""

    ids: list[int]
    spans: list[Span]  # Of each piece, in the text as given.
    word_spans: list[Span]  # Of the word that each piece belongs to.


class DecodedWord(NamedTuple):
    text: str
    pieces: slice
    space_before: bool


class Tokenizer(ABC):
    pad: int
    end: int
    lowercases = False
    blank: Sequence[int] = ()  # Pieces that have lost their text, and are never read or written.
    known_words: frozenset[Pieces] = frozenset()  # Of the training text.

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        self._backend = backend

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = cls(tokenizers.Tokenizer.from_str((folder / FILES[0]).read_text(encoding="utf-8")))
        tokenizer.known_words = frozenset(map(tuple, read_json(folder / FILES[1])))
        return tokenizer

    def save(self, folder: Path) -> None:
        (folder / FILES[0]).write_text(self._backend.to_str(), encoding="utf-8")
        (folder / FILES[1]).write_text(json.dumps(sorted(self.known_words)), encoding="utf-8")

    def __len__(self) -> int:
        return self._backend.get_vocab_size()

    @abstractmethod
    def pieces(self) -> list[str]:
        """The vocabulary by id. A space marks the start of a word; a piece that spells nothing is empty."""

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """As `ids`, with character offsets."""

    @abstractmethod
    def words(self, ids: Sequence[int]) -> list[DecodedWord]:
        """Groups pieces, given without the end token, into words."""

    @cached_property
    def for_any_spelling(self) -> Self:
        """For users' texts. An accent has two encodings, and this reads both as the vocabulary has it."""
        vocabulary = [piece for piece in self._backend.get_vocab() if not piece.isascii()]
        misfits = {
            form: sum(not unicodedata.is_normalized(form, piece) for piece in vocabulary)
            for form in ("NFC", "NFD")
        }
        form = normalizers.NFD() if misfits["NFD"] < misfits["NFC"] else normalizers.NFC()
        reader = copy(self)
        reader._backend = tokenizers.Tokenizer.from_str(self._backend.to_str())
        reader._backend.normalizer = normalizers.Sequence([form, *filter(None, [self._backend.normalizer])])
        return reader

    @cached_property
    def starts_word(self) -> list[bool]:
        """By id. The end token counts as a start."""
        return [piece.startswith(" ") or index == self.end for index, piece in enumerate(self.pieces())]

    def split(self, ids: Sequence[int]) -> list[Pieces]:
        """The pieces from each start of a word to the next."""
        starts = [index for index, piece in enumerate(ids) if index == 0 or self.starts_word[piece]]
        return [tuple(ids[start:stop]) for start, stop in pairwise([*starts, len(ids)])]

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._backend.encode_batch_fast(list(texts))]

    def spans(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each piece's characters. Far quicker than `encode`, which also finds the words."""
        return [encoding.offsets for encoding in self._backend.encode_batch(list(texts))]

    def closed(self, ids: list[int], most: int | None = None) -> list[int]:
        """Cuts a text to what the model reads, and adds the end token."""
        return [*ids[:most], self.end]

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(" " * word.space_before + word.text for word in self.words(ids))
