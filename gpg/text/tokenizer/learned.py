"""Byte-pair pieces learned from training text, with a byte for whatever training never saw.

A word is the same pieces wherever it stands, which is what copying needs. So that text still comes
back as it was spaced, punctuation carries the spaces around it, and two words always have one between
them. Inside a piece, a space marks the start of a word and a tab stands for a space of the text.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from typing import Self

import regex
import tokenizers
from tokenizers import Regex, models, normalizers, pre_tokenizers, trainers

from gpg.text.store import END, PAD
from gpg.text.tokenizer.base import DecodedWord, Encoded, Tokenizer
from gpg.text.words import LETTER, UNKNOWN, UNKNOWN_ALIAS, word_spans

_RESERVED = ["<pad>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_BLANK = "<blank "
_LETTER = regex.compile(LETTER)


class LearnedTokenizer(Tokenizer):
    pad, end = PAD, END

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        super().__init__(backend)
        self.lowercases = backend.normalizer.normalize_str("A") == "a"
        self._tokens = [backend.id_to_token(piece) or "" for piece in range(len(self))]
        self.blank = [piece for piece, token in enumerate(self._tokens) if token.startswith(_BLANK)]
        for piece in self.blank:
            self._tokens[piece] = ""

    @classmethod
    def train(cls, texts: Iterable[str], size: int, lowercase: bool) -> Self:
        backend = tokenizers.Tokenizer(models.BPE(byte_fallback=True))
        backend.normalizer = normalizers.Sequence(
            [
                normalizers.Replace(UNKNOWN_ALIAS, UNKNOWN),
                normalizers.Strip(),
                normalizers.Replace(Regex(r"\s+"), "\t"),
                *([normalizers.Lowercase()] if lowercase else []),
            ]
        )
        word = Regex(rf"{LETTER}+|\t?(?!{LETTER})[^\t]\t?")
        backend.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(word, "removed", invert=True),
                pre_tokenizers.Metaspace(" ", prepend_scheme="always", split=False),
            ]
        )
        trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=_RESERVED, show_progress=False)
        backend.train_from_iterator(texts, trainer)
        # Reserved pieces stay in the vocabulary but are not looked for: "</s>" in a text is text.
        return cls(
            tokenizers.Tokenizer.from_str(json.dumps(json.loads(backend.to_str()) | {"added_tokens": []}))
        )

    def merges_longest_first(self) -> list[tuple[int, ...]]:
        """Each piece that is made of two, with those."""
        model = json.loads(self._backend.to_str())["model"]
        merges = sorted((("".join(parts), *parts) for parts in model["merges"]), key=lambda one: -len(one[0]))
        return [tuple(model["vocab"][text] for text in merge) for merge in merges]

    def without(self, pieces: Collection[int]) -> Self:
        """These keep their ids and lose their text. No piece that stays may be made from one of them."""
        saved = json.loads(self._backend.to_str())
        model, ids = saved["model"], saved["model"]["vocab"]
        model["merges"] = [parts for parts in model["merges"] if ids["".join(parts)] not in pieces]
        model["vocab"] = {f"{_BLANK}{i}>" if i in pieces else text: i for text, i in ids.items()}
        trimmed = type(self)(tokenizers.Tokenizer.from_str(json.dumps(saved)))
        trimmed.known_words = self.known_words
        return trimmed

    def pieces(self) -> list[str]:
        return [""] * len(_RESERVED) + self._tokens[len(_RESERVED) :]

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        encoded = []
        for text, encoding in zip(texts, self._backend.encode_batch(list(texts)), strict=True):
            # The alias becomes letters, which join any letters beside them.
            lettered = text.replace(UNKNOWN_ALIAS, "x" * len(UNKNOWN_ALIAS))
            spans, offsets = word_spans(lettered) or [(0, len(text))], encoding.offsets
            ends = [end for _, end in spans[:-1]]
            starts: dict[int | None, int] = {}
            words = [
                spans[bisect_right(ends, starts.setdefault(word, start))]
                for word, (start, _) in zip(encoding.word_ids, offsets, strict=True)
            ]
            encoded.append(Encoded(encoding.ids, offsets, words))
        return encoded

    def words(self, ids: Sequence[int]) -> list[DecodedWord]:
        pieces = [self._bytes(piece) for piece in ids]
        starts = [i for i, piece in enumerate(pieces) if i == 0 or piece.startswith(b" ")]
        words: list[DecodedWord] = []
        spaced = after_letter = False
        for start, stop in zip(starts, [*starts[1:], len(pieces)], strict=False):
            written = b"".join(pieces[start:stop]).decode(errors="replace").lstrip(" ")
            if not (text := written.strip("\t").replace("\t", " ")):
                continue
            spaced = spaced or written[0] == "\t" or (after_letter and bool(_LETTER.match(text[0])))
            words.append(DecodedWord(text, slice(start, stop), spaced and bool(words)))
            spaced, after_letter = written[-1] == "\t", bool(_LETTER.match(text[-1]))
        return words

    def _bytes(self, piece: int) -> bytes:
        token = self._tokens[piece]
        return bytes.fromhex(byte[1]) if (byte := _BYTE.fullmatch(token)) else token.encode()
