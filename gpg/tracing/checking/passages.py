"""The sentences of a summary, and the passage of the source that each one rests on."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, pairwise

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
OPENING_VOTES = 2.0  # The first sentence mostly says who and what the text is about.
FUNCTION_WORD_VOTE = 0.2
MOST_SHOWN, LEAST_SHARE_SHOWN = 3, 0.2

_LIST_NUMBER = regex.compile(r"\W*\d{1,2}\W+")
_SMALL_START = regex.compile(r" +(?:\p{Ll}+\b|&|\P{L}+$)")
_WRAPPED = regex.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*\p{Ll}")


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

    def votes(self, words: Sequence[str], links: Sequence[tuple[Span, float]] = ()) -> np.ndarray:
        """For each source sentence, how much of a summary's sentence it holds.

        Each word shares one vote among the sentences that have it. Each link, which is a source word's span
        and its support, gives its sentence one more.
        """
        votes = np.zeros(len(self.sentences))
        for word in filter(is_content, dict.fromkeys(words)):
            if holders := list(self.sentences_with(word)):
                votes[holders] += 1 / len(holders)
        for span, support in links:
            place = self.place(span)
            weight = 1 if is_content(self.words[place]) else FUNCTION_WORD_VOTE
            votes[self.sentence_of[place]] += weight * support
        return votes

    def main_sentences(self, votes: np.ndarray) -> list[int]:
        """The few that a reader should see first."""
        best = np.argsort(-votes, kind="stable")[:MOST_SHOWN].tolist()
        return [one for one in best if votes[one] > 0 and votes[one] >= LEAST_SHARE_SHOWN * votes[best[0]]]

    def has_sentence(self, words: Sequence[str]) -> bool:
        """Whether these are all the words of one sentence, in order."""
        return tuple(map(folded, words)) in self._wordings

    def passage(self, votes: np.ndarray) -> str:
        """What the entailment model reads: the sentences with the most votes that fit, in source order."""
        scores = votes.copy()
        scores[:-1] += SHARE_OF_NEXT * votes[1:]
        scores[1:] += SHARE_OF_LAST * votes[:-1]
        scores[0] += OPENING_VOTES
        chosen, room = [], PASSAGE_WORDS
        for sentence in np.argsort(-scores, kind="stable").tolist():
            if self._lengths[sentence] <= room:
                chosen.append(sentence)
                room -= max(self._lengths[sentence], 1)
            if room < 10:
                break
        return " ".join(self.text[slice(*self.sentences[sentence])] for sentence in sorted(chosen))
