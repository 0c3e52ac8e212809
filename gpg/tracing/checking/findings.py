"""What rules find in a traced sentence: a changed number or name, a changed "not", and words with no source.

A summary's words mostly keep the order of their source. So the words beside a word show the slot that it
fills there, and whatever else stands in that slot is what the source says in its place.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from gpg.text.english import NEGATIONS, is_content
from gpg.text.traced_words import folded
from gpg.text.words import Span, is_punctuation
from gpg.tracing.checking.passages import Source
from gpg.tracing.relations import is_name, relation, same_form, value
from gpg.tracing.words import Word

Kind = Literal["number", "name", "negation", "unsourced"]

# How far from its slot, in source words, a word may stand and still belong there.
NEARBY = 6


class Finding(NamedTuple):
    kind: Kind
    reason: str
    summary_spans: tuple[Span, ...]
    source_span: Span | None = None


def find(source: Source, summary: str, words: Sequence[Word]) -> list[Finding]:
    """`words` are those of one sentence."""
    places = [source.place(word.source_span) if word.source_span else None for word in words]
    changes = [*_swaps(source, summary, words, places), *_negations(source, words, places)]
    named = {span for finding in changes for span in finding.summary_spans}
    new = [
        word
        for number, word in enumerate(words)
        if word.mode == "generated"
        and word.summary_span not in named
        and is_content(word.text)
        and not (number == 0 and words[1:] and words[1].text in ".)")  # A list's number.
        and not source.sentences_with(word.text)
    ]
    if new:
        listed = ", ".join(dict.fromkeys(f'"{word.text}"' for word in new))
        spans = tuple(word.summary_span for word in new)
        changes.append(Finding("unsourced", f"no source was found for {listed}", spans))
    return changes


def _kind(text: str, span: Span) -> Kind | None:
    if value(text[slice(*span)]) is not None:
        return "number"
    return "name" if is_name(text, span) else None


def _is_other_form(word: Word, source: Source) -> bool:
    span = word.source_span
    return word.mode == "edited" and span is not None and relation(word.text, source.text, span) == "form"


def _slots(source: Source, words: Sequence[Word], places: Sequence[int | None], number: int) -> Iterator[int]:
    """The source words in whose place this word stands."""

    def place(step: int) -> int | None:
        return places[number + step] if 0 <= number + step < len(places) else None

    if words[number].mode == "edited" and (own := place(0)) is not None:
        yield own
    for side in (-1, 1):
        beside = place(side)
        if beside is None or not 0 <= beside - side < len(source.words):
            continue
        between = place(-side) == beside - 2 * side
        in_a_run = place(2 * side) == beside + side and any(
            is_content(words[number + step].text) for step in (side, 2 * side)
        )
        if between or in_a_run:
            yield beside - side


def _swaps(
    source: Source, summary: str, words: Sequence[Word], places: Sequence[int | None]
) -> Iterator[Finding]:
    for number, word in enumerate(words):
        kind = _kind(summary, word.summary_span)
        if kind is None or _is_other_form(word, source):
            continue
        for slot in _slots(source, words, places, number):
            original, around = source.words[slot], source.words[max(slot - NEARBY, 0) : slot + NEARBY + 1]
            if _kind(source.text, source.spans[slot]) != kind or any(same_form(word.text, w) for w in around):
                continue
            if kind == "name" and any(same_form(original, other.text) for other in words):
                continue
            if kind == "number" and type(value(original)) is not type(value(word.text)):
                continue
            reason = f"the source says {original}, not {word.text}"
            yield Finding(kind, reason, (word.summary_span,), source.spans[slot])
            break


def _denies(words: Sequence[str], number: int) -> bool:
    """The t of "didn't" is a word of its own. The "not" of "not only" denies nothing."""
    word, after = folded(words[number]), [folded(one) for one in words[number + 1 : number + 2]]
    if word == "t":
        return number > 1 and folded(words[number - 1]) == "'" and folded(words[number - 2]).endswith("n")
    return word in NEGATIONS and after not in (["only"], ["just"], ["."])


def _next_content(words: Sequence[str], number: int) -> int | None:
    """The word that a negation at this place bears on."""
    for later in range(number + 1, min(number + 4, len(words))):
        if is_punctuation(words[later]):
            return None
        if is_content(words[later]):
            return later
    return None


def _negations(source: Source, words: Sequence[Word], places: Sequence[int | None]) -> Iterator[Finding]:
    texts = [word.text for word in words]
    denials = [number for number in range(len(texts)) if _denies(texts, number)]
    for number in denials:
        denied = _next_content(texts, number)
        if (
            denied is None
            or (place := places[denied]) is None
            or not same_form(texts[denied], source.words[place])
        ):
            continue
        sentence = source.sentence_of[place]
        before = range(max(place - 4 * NEARBY, 0), place)
        if not any(_denies(source.words, one) for one in before if source.sentence_of[one] == sentence):
            reason = f'the summary denies "{texts[denied]}", and the source does not'
            first = number - 2 if folded(texts[number]) == "t" else number
            span = words[first].summary_span[0], words[number].summary_span[1]
            yield Finding("negation", reason, (span,), source.spans[place])
    if denials:
        return
    for number, place in enumerate(places):
        if (
            place is None
            or not is_content(texts[number])
            or not same_form(texts[number], source.words[place])
        ):
            continue
        for denial in range(max(place - 3, 0), place):
            if not _denies(source.words, denial) or _next_content(source.words, denial) != place:
                continue
            # The word before must come from just before the negation, or the sentence denies in other words.
            before = places[number - min(place - denial, number)] if number else None
            if before is not None and denial - 4 <= before < denial:
                first = denial - 2 if folded(source.words[denial]) == "t" else denial
                span = source.spans[first][0], source.spans[place][1]
                quoted = " ".join(source.text[slice(*span)].split())
                reason = f'the source says "{quoted}", and the summary drops the negation'
                yield Finding("negation", reason, (words[number].summary_span,), span)
