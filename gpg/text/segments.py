"""A text as both words and pieces. Models read pieces, and people read words.

A tokenizer's pieces do not line up with words: a word may have several, and two marks may share one. So a
`Segmented` text keeps each word's range of pieces, by which a model's numbers are summed for a reader.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gpg.text.plain import plain_text
from gpg.text.reading import as_read, is_whole_piece
from gpg.text.spelling import mended
from gpg.text.tokenizer import Tokenizer
from gpg.text.traced_words import traced_word_spans
from gpg.text.words import Span

# Prose has fewer characters to a piece, so an opening of this many mostly holds all that a model reads.
CHARACTERS_A_PIECE = 8
# The last pieces of a text that is cut anywhere may differ from those of the whole text.
UNSURE_PIECES = 32
# A trace weighs every piece against every other, so a number of 2,000 digits is read by its opening.
MOST_WORD_PIECES = 128


@dataclass(frozen=True)
class Words:
    text: str
    spans: list[Span]

    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


@dataclass(frozen=True)
class Segmented(Words):
    """Word w has the pieces ids[first[w]:stop[w]]. Two words may share one, as the two marks of `."` do."""

    ids: list[int]  # Without the end token.
    first: np.ndarray
    stop: np.ndarray

    def pieces_of(self, word: int) -> slice:
        return slice(int(self.first[word]), int(self.stop[word]))

    def part(self, start: int, stop: int) -> tuple[slice, "Segmented"]:
        """The words that have some of these pieces, and the text as if it had no other pieces."""
        ids = self.ids[start:stop]
        words = slice(int(self.stop.searchsorted(start, "right")), int(self.first.searchsorted(stop)))
        edges = (np.clip(edge[words] - start, 0, len(ids)) for edge in (self.first, self.stop))
        return words, Segmented(self.text, self.spans[words], ids, *edges)

    def head(self, most: int) -> "Segmented":
        return self.part(0, most)[1]

    def with_short_words(self) -> "Segmented":
        """Without the pieces that a word has beyond `MOST_WORD_PIECES`."""
        kept = np.ones(len(self.ids), bool)
        for word in np.flatnonzero(self.stop - self.first > MOST_WORD_PIECES):
            kept[self.first[word] + MOST_WORD_PIECES - 1 : self.stop[word] - 1] = False
        ids, moved = np.array(self.ids, int)[kept].tolist(), np.append(0, kept.cumsum())
        return replace(self, ids=ids, first=moved[self.first], stop=moved[self.stop])

    def windows(self, size: int, overlap: int = 0) -> Iterator[tuple[slice, "Segmented"]]:
        """Parts of at most `size` pieces that cover the text. A word that fits in one is not cut."""
        start = 0
        while start + size < len(self.ids):
            stop = self._word_start(start + size, after=start + overlap)
            yield self.part(start, stop)
            start = self._word_start(stop - overlap, after=start)
        yield self.part(start, len(self.ids))

    def _word_start(self, piece: int, after: int) -> int:
        """Where that piece's word starts, unless that is not beyond `after`."""
        start = int(self.first[max(int(self.first.searchsorted(piece, "right")) - 1, 0)])
        return start if after < start <= piece else piece


def segment(
    tokenizer: Tokenizer, texts: Sequence[str], find_words: Callable[[str], list[Span]] = traced_word_spans
) -> list[Segmented]:
    encoded = (tokenizer if all(map(str.isascii, texts)) else tokenizer.for_any_spelling).encode(texts)
    return [
        _segmented(text, find_words(text), one.ids, one.word_spans)
        for text, one in zip(texts, encoded, strict=True)
    ]


def segment_plainly(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Segmented]:
    """The words of each text as given, with the pieces of its plain form.

    To a model, a word with a soft hyphen in it is another word, which it could not trace to this one.
    """
    plain = [plain_text(text, is_word=partial(is_whole_piece, tokenizer)) for text in texts]
    segmented = segment(tokenizer, [one.text for one in plain])
    return [
        replace(found.with_short_words(), text=text, spans=one.as_given(found.spans))
        for text, one, found in zip(texts, plain, segmented, strict=True)
    ]


class Opening(NamedTuple):
    read: Segmented  # Its spans point into the text as given.
    truncated: bool
    plain: Segmented  # The same words and pieces, in the form that the model read.


def openings(tokenizer: Tokenizer, texts: Sequence[str], most: int) -> list[Opening]:
    """Each text's first `most` pieces, at a cost that does not grow with the rest of it."""
    wanted, found = most + UNSURE_PIECES, []
    first_size = CHARACTERS_A_PIECE * wanted
    forms = [as_read(tokenizer, text[:first_size]) for text in texts]
    for text, form, start in zip(texts, forms, segment(tokenizer, [one.text for one in forms]), strict=True):
        size = first_size
        while len(start.ids) <= wanted and size < len(text):
            form = as_read(tokenizer, text[: (size := 4 * size)])
            (start,) = segment(tokenizer, [form.text])
        head = start.head(most)
        read = replace(head, text=text, spans=form.as_given(head.spans))
        found.append(Opening(read, len(start.ids) > most, head))
    return found


def segment_pieces(tokenizer: Tokenizer, ids: Sequence[int], source: Words | None = None) -> Segmented:
    """The text that these pieces spell. They are kept, though the tokenizer might split it in another way.

    A summary's `source`, as far as it was read, supplies the letters and the spacing that pieces get wrong.
    """
    text = ""
    places: list[Span] = []
    for word in tokenizer.words(ids):
        text += " " * word.space_before
        # Pieces that spell nothing go with the next word.
        places += [(len(text), len(text) + len(word.text))] * (word.pieces.stop - len(places))
        text += word.text
    if source and source.spans:
        characters = mended(text, source.text[: source.spans[-1][1]], tokenizer)
        moved = list(accumulate(map(len, characters), initial=0))
        text, places = "".join(characters), [(moved[start], moved[end]) for start, end in places]
    return _segmented(text, traced_word_spans(text), list(ids), places)


def _segmented(text: str, spans: list[Span], ids: list[int], places: Sequence[Span]) -> Segmented:
    """`places` are the pieces' characters."""
    spans = spans if places else []
    (word_starts, word_ends), (starts, ends) = (np.reshape(part, (-1, 2)).T for part in (spans, places))
    # A word that the tokenizer drops, such as a lone control character, borrows its neighbour's piece.
    first = np.minimum(ends.searchsorted(word_starts, "right"), len(places) - 1)
    stop = np.maximum(starts.searchsorted(word_ends), first + 1)
    # A word that has pieces of its own leaves those that it shares to the next.
    stop[:-1] = np.where(first[1:] > first[:-1], np.minimum(stop[:-1], first[1:]), stop[:-1])
    return Segmented(text, spans, ids, first, stop)
