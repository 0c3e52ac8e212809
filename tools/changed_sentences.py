"""Rules that change one thing in a sentence. They share no code with the check that they test.

Each gives the changed sentence, or None where it does not apply.
"""

import random
from collections.abc import Callable

import regex

_NEGATION = regex.compile(r" (?:not|never)\b(?! only)|(?<=\b(?:is|are|was|were|ha[sd]|have|do|does|did))n't")
_AUXILIARY = regex.compile(
    r"\b(?:is|are|was|were|will|would|could|should|(?:has|have|had)(?= been| \w+ed))\b"
)
_NUMBER = regex.compile(r"(?<![\w.,:-])\d+(?:[.,]\d+)*(?![\w:])")
# Capitalised words in the middle of a sentence.
_NAME = regex.compile(r"(?<=\b\p{Ll}+,? )\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+)*+(?![\w-])")


def negate(sentence: str, source: str, draw: random.Random) -> str | None:
    """Drops the first negation, or else adds one after the first auxiliary."""
    if _NEGATION.search(sentence):
        return _NEGATION.sub("", sentence, count=1)
    return _AUXILIARY.sub(r"\g<0> not", sentence, count=1) if _AUXILIARY.search(sentence) else None


def _swap(pattern: regex.Pattern[str]) -> Callable[[str, str, random.Random], str | None]:
    def swap(sentence: str, source: str, draw: random.Random) -> str | None:
        """For another from the source, which shares no word with the sentence."""
        present = set(regex.findall(r"\w+", sentence))
        others = sorted(
            {one for one in pattern.findall(source) if present.isdisjoint(regex.findall(r"\w+", one))}
        )
        found = list(pattern.finditer(sentence))
        if not (found and others):
            return None
        start, end = draw.choice(found).span()
        return sentence[:start] + draw.choice(others) + sentence[end:]

    return swap


CHANGES = {"negation": negate, "number": _swap(_NUMBER), "name": _swap(_NAME)}
