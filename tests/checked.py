"""Stand-ins for the two models of a check."""

from difflib import SequenceMatcher

from gpg import Summary, Word
from gpg.text.traced_words import folded, traced_word_spans
from gpg.tracing.checking.checker import check


class Judge:
    """Doubts a sentence only for the word "secretly"."""

    languages = ("en",)

    def __init__(self):
        self.asked = []

    def doubts(self, pairs):
        self.asked += pairs
        return [9.0 if "secretly" in sentence else -5.0 for _, sentence in pairs]


def matched(source, summary):
    """A trace by string matching, which prefers long runs."""
    spans = [traced_word_spans(text) for text in (summary, source)]
    ours, theirs = (
        [folded(text[a:b]) for a, b in own] for text, own in zip((summary, source), spans, strict=True)
    )
    places = {number: theirs.index(word) for number, word in enumerate(ours) if word in theirs}
    for first, place, size in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        places |= {first + step: place + step for step in range(size)}
    words = [
        Word(summary[slice(*span)], "copied", spans[1][places[number]], 1.0, span, 1.0)
        if number in places
        else Word(summary[slice(*span)], "generated", None, 1.0, span)
        for number, span in enumerate(spans[0])
    ]
    return Summary(summary, tuple(words))


def checked(source, summary, judge=None):
    return check(source, matched(source, summary), judge or Judge())
