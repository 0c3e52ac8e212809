"""What rules find in a traced sentence: a changed number or name, a changed "not", and words with no source.

A summary's words mostly keep the order of their source. So the words beside a word show the slot that it
fills there, and whatever else stands in that slot is what the source says in its place.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby
from typing import Literal, NamedTuple

from gpg.text.english import NEGATIONS, is_content
from gpg.text.traced_words import folded
from gpg.text.words import Span, is_punctuation
from gpg.tracing.checking.amounts import restates
from gpg.tracing.checking.passages import Source
from gpg.tracing.relations import is_name, relation, same_form, value
from gpg.tracing.words import Word

# A particular is a number or a name.
Kind = Literal["change", "lone_negation", "stray_number", "stray_name", "new_particular", "new_word"]

# How far from its slot, in source words, a word may stand and still belong there.
NEARBY = 6


class Finding(NamedTuple):
    kind: Kind
    reason: str
    summary_spans: tuple[Span, ...]
    source_span: Span | None = None


def find(source: Source, summary: str, words: Sequence[Word], rests_on: Collection[int]) -> list[Finding]:
    """`words` are those of one sentence, and `rests_on` the numbers of its main source sentences."""
    places = [source.place(word.source_span) if word.source_span else None for word in words]
    changes = [*_swaps(source, summary, words, places), *_negations(source, words, places)]
    named = {span for finding in changes for span in finding.summary_spans}
    for finding in [*_strays(source, summary, words), *_lone_negations(source, words, rests_on)]:
        if named.isdisjoint(finding.summary_spans):
            changes.append(finding)
            named.update(finding.summary_spans)
    new = [
        word
        for number, word in enumerate(words)
        if word.mode == "generated"
        and word.summary_span not in named
        and is_content(word.text)
        and not (number == 0 and words[1:] and words[1].text in ".)")  # A list's number.
        and not source.sentences_with(word.text)
    ]
    particulars = [word for word in new if _kind(summary, word.summary_span)]
    others = [word for word in new if word not in particulars]
    return [
        *changes,
        *_listing("new_particular", "the source does not have", particulars),
        *_listing("new_word", "no source was found for", others),
    ]


def _listing(kind: Kind, opening: str, words: Sequence[Word]) -> Iterator[Finding]:
    if words:
        listed = ", ".join(dict.fromkeys(f'"{word.text}"' for word in words))
        yield Finding(kind, f"{opening} {listed}", tuple(word.summary_span for word in words))


def _kind(text: str, span: Span) -> Literal["number", "name"] | None:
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
    texts = [word.text for word in words]
    for number, word in enumerate(words):
        kind = _kind(summary, word.summary_span)
        if kind is None or _is_other_form(word, source):
            continue
        slots = list(_slots(source, words, places, number))
        if any(restates(texts, number, source.words, slot) for slot in slots):
            continue
        for slot in slots:
            if _kind(source.text, source.spans[slot]) == kind and _displaces(source, words, word.text, slot):
                reason = f"the source says {source.words[slot]}, not {word.text}"
                yield Finding("change", reason, (word.summary_span,), source.spans[slot])
                break


def _displaces(source: Source, words: Sequence[Word], word: str, slot: int) -> bool:
    """Whether a number or name stands in the place of another, and has no better place in the source."""
    original, around = source.words[slot], source.words[max(slot - NEARBY, 0) : slot + NEARBY + 1]
    if any(same_form(word, other) for other in around) or type(value(word)) is not type(value(original)):
        return False
    if value(word) is None:
        is_shortened = word[0] == original[0] and (word[-1].isupper() or original[-1].isupper())
        if is_shortened or any(same_form(original, other.text) for other in words):
            return False
    others = {other.text for other in words if is_content(other.text)} - {word}
    shared = Counter(sentence for other in others for sentence in source.sentences_with(other))
    own = source.sentence_of[slot]
    return all(shared[sentence] < shared[own] for sentence in source.sentences_with(word) - {own})


def _strays(source: Source, summary: str, words: Sequence[Word]) -> Iterator[Finding]:
    """Numbers and names that the source has only in sentences that share at most one other word.

    A sentence such as "He was 59." shares the words of the one before it.
    """
    for kind, group in groupby(words, key=lambda word: _kind(summary, word.summary_span)):
        run = list(group)
        if kind is None:
            continue
        others = {word.text for word in words if word not in run and is_content(word.text)}
        holders = [source.sentences_with(other) for other in others]
        if max(Counter(chain.from_iterable(holders)).values(), default=0) <= 1:
            continue
        near = Counter(one for held in holders for one in held | source.leaning_on(held))
        homes = [source.sentences_with(word.text) for word in run]
        strays = [
            word
            for word, home in zip(run, homes, strict=True)
            if home and max(near[one] for one in home) <= 1
        ]
        if kind == "name" and strays != run and set.intersection(*homes):
            continue  # The source gives this full name once, and then a part of it.
        for word in strays:
            reason = f'the source has "{word.text}" only in another connection'
            yield Finding("stray_number" if kind == "number" else "stray_name", reason, (word.summary_span,))


def _lone_negations(source: Source, words: Sequence[Word], rests_on: Collection[int]) -> Iterator[Finding]:
    texts, spans = [word.text for word in words], [word.summary_span for word in words]
    denials = [_negation_span(texts, spans, number) for number in range(len(texts)) if _denies(texts, number)]
    passage = (place for place, sentence in enumerate(source.sentence_of) if sentence in rests_on)
    if denials and not any(_denies(source.words, place) for place in passage):
        yield Finding("lone_negation", "the summary has a negation, and its passage has none", tuple(denials))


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


def _negation_span(words: Sequence[str], spans: Sequence[Span], number: int) -> Span:
    first = number - 2 if folded(words[number]) == "t" else number
    return spans[first][0], spans[number][1]


def _negations(source: Source, words: Sequence[Word], places: Sequence[int | None]) -> Iterator[Finding]:
    """Only where the summary follows the source closely: other words could deny, such as "failed to"."""
    texts, spans = [word.text for word in words], [word.summary_span for word in words]
    denials = [number for number in range(len(texts)) if _denies(texts, number)]
    denied = {_next_content(texts, number): number for number in denials}
    for number, place in enumerate(places):
        if place is None or not same_form(texts[number], source.words[place]):
            continue
        earlier = [one for one in places[max(number - NEARBY, 0) : number] if one is not None]
        if not any(place - NEARBY <= one < place for one in earlier):
            continue
        sentence = source.sentence_of[place]
        before = [
            one for one in range(max(place - 4 * NEARBY, 0), place) if source.sentence_of[one] == sentence
        ]
        in_source = [one for one in before if _denies(source.words, one)]
        if number in denied and not in_source:
            reason = f'the summary denies "{texts[number]}", and the source does not'
            span = _negation_span(texts, spans, denied[number])
            yield Finding("change", reason, (span,), source.spans[place])
        elif in_source and not denials and _next_content(source.words, in_source[-1]) == place:
            span = _negation_span(source.words, source.spans, in_source[-1])[0], source.spans[place][1]
            quoted = " ".join(source.text[slice(*span)].split())
            reason = f'the source says "{quoted}", and the summary drops the negation'
            yield Finding("change", reason, (spans[number],), span)
