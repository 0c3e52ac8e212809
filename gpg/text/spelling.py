"""Mends what a model's pieces cannot spell, or spell badly, from the text that it summarized.

T5 has no piece for the letter "ğ". It reads and writes "Erdoğan" with its piece for anything unknown, which
decodes to U+FFFD. It also learned from summaries that have a space before each full stop.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from gpg.text.tokenizer import Tokenizer

UNSPELLED = "\N{REPLACEMENT CHARACTER}"
# So many characters on each side of a gap are compared with the source, and at least so many must agree.
CONTEXT, LEAST_AGREEMENT = 30, 2
# A mark that ends a word or a clause, as that of ".5" or ".com" does not, with any space before it.
_MARK = re.compile(r"(?<=\S)(?P<space> ?)(?P<mark>[.,;:!?])(?=[.!?\"'\u201d\u2019\ufffd)\]]*(?:\s|$))")


def mended(summary: str, source: str, tokenizer: Tokenizer) -> list[str]:
    """What each character of the summary becomes: mostly itself, but it may be nothing, or several."""
    characters = list(summary)
    for place, letters in _missing_letters(summary, source, tokenizer):
        characters[place] = letters
    for place in _stray_spaces(summary, source):
        characters[place] = ""
    return characters


def _missing_letters(summary: str, source: str, tokenizer: Tokenizer) -> Iterator[tuple[int, str]]:
    """Fills each gap from the place in the source that has such a gap among the most similar neighbours.

    A gap that the source does not explain is left out, as Hugging Face leaves out every one.
    """
    if UNSPELLED not in summary:
        return
    source = " ".join(unicodedata.normalize("NFKC", source).split())  # As T5 reads it.
    letters = sorted(set(source))
    unknown = [
        letter
        for letter, ids in zip(letters, tokenizer.ids(letters), strict=True)
        if UNSPELLED in tokenizer.decode(ids)
    ]
    runs = re.compile(f"[{re.escape(''.join(unknown))}{UNSPELLED}]+")
    spellings = runs.findall(source)
    as_read = runs.sub(UNSPELLED, source)
    in_source = [_neighbours(as_read, gap) for gap in re.finditer(UNSPELLED, as_read)]

    for gap in re.finditer(f"{UNSPELLED}+", summary):
        before, after = _neighbours(summary, gap)
        agreement = [_same_start(before, b) + _same_start(after, a) for b, a in in_source]
        yield from ((place, "") for place in range(*gap.span()))
        if max(agreement, default=0) >= LEAST_AGREEMENT:
            yield gap.start(), spellings[agreement.index(max(agreement))]
        elif before[0] == after[0] == " " and len(summary) > len(gap[0]):
            yield (gap.start() - 1 if gap.start() else gap.end()), ""  # A whole word takes a space with it.


def _neighbours(text: str, gap: re.Match[str]) -> tuple[str, str]:
    """What stands before and after the gap, each read away from it. The text's edges count as spaces."""
    before, after = text[max(0, gap.start() - CONTEXT) : gap.start()], text[gap.end() : gap.end() + CONTEXT]
    return before[::-1].lower() + " ", after.lower() + " "


def _same_start(first: str, second: str) -> int:
    """How many characters the two share before they first differ."""
    return sum(takewhile(bool, (a == b for a, b in zip(first, second, strict=False))))


def _stray_spaces(summary: str, source: str) -> list[int]:
    """Spaces before marks, but for those that the source has too: tokenised text before all, French some."""
    spaced = [found for found in _MARK.finditer(summary) if found["space"]]
    if not spaced:
        return []
    lead_of_spaced: Counter[str] = Counter()
    for found in _MARK.finditer(source):
        lead_of_spaced[found["mark"]] += 1 if found["space"] else -1
    if lead_of_spaced.total() > 0:
        return []
    return [found.start() for found in spaced if lead_of_spaced[found["mark"]] <= 0]
