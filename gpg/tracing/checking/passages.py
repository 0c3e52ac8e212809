"""The sentences of a summary, and the passage of the source that each one rests on."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import regex

from gpg.text.english import is_content
from gpg.text.sentences import sentence_spans, unwrapped
from gpg.text.traced_words import folded, traced_word_spans
from gpg.text.words import Span, is_punctuation
from gpg.tracing.relations import forms

# A longer sentence is taken in parts, so that it fits into the entailment model beside its passage.
SENTENCE_WORDS = 100
PASSAGE_WORDS = 120
# A sentence's share of the votes for the one after it and the one before it, which pronouns may need.
SHARE_OF_NEXT, SHARE_OF_LAST = 0.15, 0.1
OPENING_VOTES = 1.0  # The first sentence mostly says who and what the text is about.
REPEATED_VOTE = 0.3  # What is left of a word's votes once the passage has it.
SENTENCE_COST = 15  # Words added to each sentence's length, or scraps would fill the passage.
MOST_SHOWN, LEAST_SHARE_SHOWN = 3, 0.2

_PRONOUNS = frozenset({"he", "his", "she", "her", "it", "its", "they", "their"})
_LIST_NUMBER = regex.compile(r"\W*\d{1,2}\W+")
_SMALL_START = regex.compile(r" +(?:\p{Ll}+\b|&|\P{L}+$)")
_WRAPPED = regex.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*\p{Ll}")


class Link(NamedTuple):
    span: Span  # Of a source word.
    support: float


def summary_spans(summary: str) -> list[Span]:
    """Sentences that cover the summary."""
    spans: list[Span] = []
    for start, end in sentence_spans(summary):
        if spans and _goes_on(summary, spans[-1], end):
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return [part for span in spans for part in _in_parts(summary, span)]


def _goes_on(summary: str, last: Span, end: int) -> bool:
    """After a list's number, a wrapped line or a stop as in "3 oz. cups", and before a stray mark."""
    before, rest = summary[slice(*last)], summary[last[1] : end]
    if _LIST_NUMBER.fullmatch(before) or _WRAPPED.match(summary, last[1]) or is_punctuation(rest):
        return True
    return not before.islower() and _SMALL_START.match(rest) is not None


def _in_parts(text: str, sentence: Span) -> Iterator[Span]:
    start, end = sentence
    starts = [start + first for first, _ in traced_word_spans(text[start:end])]
    parts = -(-len(starts) // SENTENCE_WORDS)
    edges = [start, *(starts[len(starts) * part // parts] for part in range(1, parts)), end]
    for first, last in pairwise(edges):
        yield first, first + len(text[first:last].rstrip())


def _word_pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    return list(pairwise(folded(word) for word in words if not is_punctuation(word)))


class Source:
    """A text with its words and sentences, and an index of the forms of its words."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = traced_word_spans(text)
        self.words = [text[start:end] for start, end in self.spans]
        self.sentences = [part for span in sentence_spans(unwrapped(text)) for part in _in_parts(text, span)]
        self._word_starts = [start for start, _ in self.spans]
        sentence_starts = [start for start, _ in self.sentences]
        # The number of each word's sentence.
        self.sentence_of = [max(bisect_right(sentence_starts, start) - 1, 0) for start in self._word_starts]
        self._lengths = np.bincount(
            [one for one, word in zip(self.sentence_of, self.words, strict=True) if not is_punctuation(word)],
            minlength=len(self.sentences),
        )
        grouped = groupby(zip(self.sentence_of, self.words, strict=True), key=lambda pair: pair[0])
        self._wordings = {tuple(folded(word) for _, word in sentence) for _, sentence in grouped}
        self._with_pronoun = {
            one for one, word in zip(self.sentence_of, self.words, strict=True) if folded(word) in _PRONOUNS
        }
        self._pairs = set(_word_pairs(self.words))
        self._holders: dict[Decimal | str, set[int]] = {}
        for word, sentence in zip(self.words, self.sentence_of, strict=True):
            for form in forms(word):
                self._holders.setdefault(form, set()).add(sentence)

    def place(self, span: Span) -> int:
        """The number of the word that starts there."""
        return bisect_right(self._word_starts, span[0]) - 1

    def sentences_with(self, word: str) -> set[int]:
        """The numbers of the sentences that hold the word, in any form."""
        return set().union(*(self._holders.get(form, ()) for form in forms(word)))

    def leaning_on(self, sentences: Iterable[int]) -> set[int]:
        """The sentences that follow one of these and have a pronoun."""
        return {sentence + 1 for sentence in sentences} & self._with_pronoun

    def votes(self, words: Sequence[str], links: Sequence[Link | None] = ()) -> np.ndarray:
        """For a summary's sentence, by content word and source sentence: how much speaks for that sentence.

        A word votes for the sentences that have it, the less the more they are. Its link adds its support.
        """
        content = [(word, link) for word, link in zip_longest(words, links) if is_content(word)]
        votes = np.zeros((len(content), len(self.sentences)))
        for row, (word, link) in zip(votes, content, strict=True):
            if holders := list(self.sentences_with(word)):
                row[holders] = len(holders) ** -0.5
            if link:
                row[self.sentence_of[self.place(link.span)]] += link.support
        return votes

    def main_sentences(self, votes: np.ndarray) -> list[int]:
        """The few that a reader should see first."""
        sums = votes.sum(0)
        best = np.argsort(-sums, kind="stable")[:MOST_SHOWN].tolist()
        return [one for one in best if sums[one] > 0 and sums[one] >= LEAST_SHARE_SHOWN * sums[best[0]]]

    def has_sentence(self, words: Sequence[str]) -> bool:
        """Whether these are all the words of one sentence, in order."""
        return tuple(map(folded, words)) in self._wordings

    def share_of_new_pairs(self, words: Sequence[str]) -> float:
        """Of the neighbours among these words, the share that are nowhere neighbours in the text."""
        pairs = _word_pairs(words)
        return sum(pair not in self._pairs for pair in pairs) / max(len(pairs), 1)

    def passage(self, votes: np.ndarray) -> str:
        """What the entailment model reads, in source order.

        It takes the sentence with the most votes for its length, again and again. A word that the passage
        has then counts less, so that the room goes to the words that it still lacks.
        """
        weights, extra = np.ones(len(votes)), np.zeros(len(self.sentences))
        extra[0] = OPENING_VOTES
        chosen, room, is_open = [], PASSAGE_WORDS, self._lengths <= PASSAGE_WORDS
        while room >= 10 and is_open.any():
            gains = weights @ votes
            best = int(np.where(is_open, (gains + extra) / (self._lengths + SENTENCE_COST), -1).argmax())
            chosen.append(best)
            weights[votes[:, best] > 0] *= REPEATED_VOTE
            extra[max(best - 1, 0)] += SHARE_OF_NEXT * gains[best]
            extra[best + 1 : best + 2] += SHARE_OF_LAST * gains[best]
            room -= max(self._lengths[best], 1)
            is_open &= self._lengths <= room
            is_open[best] = False
        return " ".join(self.text[slice(*self.sentences[sentence])] for sentence in sorted(chosen))
