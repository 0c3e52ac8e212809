"""Changes that might make a doubted sentence true. One is a reason only if the passage then entails it."""

from collections.abc import Iterator

import regex

from gpg.text.english import FUNCTION_WORDS
from gpg.text.words import Span
from gpg.tracing.checking.particulars import Particular, particulars
from gpg.tracing.checking.passages import Source, typed, word_pairs
from gpg.tracing.checking.results import Reason

MOST_SWAPS = 3  # Each costs a pass of the entailment model.
# The model accepts many a sentence that is true of something else. So a reason names the source's value
# only if the two share so many of the content words that stand nearest on either side.
LEAST_SHARED, NEAREST = 2, 3
_DENIED = r"(?=((?:(?:be|been|being|have|an?|the|to|yet) )*\w+))"
_NEGATION = regex.compile(rf"(?:\b(?:not|never|no)|(?<=\bcan)(?:not|'t)|n't)\s+(?!only|just){_DENIED}")


def corrections(source: Source, sentence: str) -> list[tuple[str, Reason]]:
    """Each changed sentence with its reason, the likeliest first.

    No name is changed: the one that the model then accepts is too often the same person, place or club.
    """
    passage, swaps = source.passage(sentence), {}
    theirs = {one: _near(source.text, at, one) for at in passage for one in particulars(source.text, *at)}
    for own in (one for one in particulars(sentence) if one.kind != "name"):
        near = _near(sentence, (0, len(sentence)), own)
        shared = {one: len(near & around) for one, around in theirs.items() if one.kind == own.kind}
        to_beat = max([0, *(shared[one] for one in shared if own.agrees(one))])
        # Digits in the place of "third" are nonsense, which the model lets pass.
        for one in (one for one in shared if shared[one] > to_beat and one.is_figure == own.is_figure):
            why = f"the source says {one.text}, not {own.text}"
            if shared[one] < LEAST_SHARED:
                why = f'the entailment model accepts it with another {own.kind} in the place of "{own.text}"'
            changed = typed(sentence[: own.span[0]] + one.text + sentence[own.span[1] :])
            swaps[changed] = shared[one] - to_beat, Reason(why, f"changed {own.kind}", (own.span,), one.span)
    best = sorted(swaps, key=lambda changed: -swaps[changed][0])[:MOST_SWAPS]
    return [*((changed, swaps[changed][1]) for changed in best), *_negations(source, passage, sentence)]


def _near(text: str, sentence: Span, one: Particular) -> set[str]:
    sides = text[sentence[0] : one.span[0]], text[one.span[1] : sentence[1]]
    words = (regex.findall(r"\w+|[%\p{Sc}]", typed(side).lower()) for side in sides)
    before, after = ([word for word in side if word not in FUNCTION_WORDS] for side in words)
    return {*before[-NEAREST:], *after[:NEAREST]}


def _negations(source: Source, passage: list[Span], sentence: str) -> Iterator[tuple[str, Reason]]:
    """Only towards the source's own wording: other words can deny, as "denies" does."""
    for found in _NEGATION.finditer(sentence):
        before, after = regex.sub(r"\bwo$", "will", sentence[: found.start()]), sentence[found.end() :]
        if source.pairs.intersection(word_pairs(f"{before} {found[1].split()[0]}")[-1:]):
            why = f'the summary denies "{found[1]}", and the source does not'
            yield typed(f"{before} {after}"), Reason(why, "negation", ((found.start(), found.end(1)),))
    for found in (found for span in passage for found in _NEGATION.finditer(source.text, *span)):
        own = regex.search(rf"\b{found[1]}\b", sentence)
        if own and found[0].strip() != "no" and not _NEGATION.search(sentence):  # "Not" fits no noun.
            why = f'the source denies "{found[1]}", and the summary does not'
            changed = typed(f"{sentence[: own.start()]}not {sentence[own.start() :]}")
            yield changed, Reason(why, "negation", (own.span(),), (found.start(), found.end(1)))
