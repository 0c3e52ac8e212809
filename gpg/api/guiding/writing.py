"""Writes guided summaries, and judges each by the text that the user gets.

The search knows only pieces, and only the forms that it was told of. So a text that misses a wish is
searched again, with a wider beam and without the words that slipped through. What is then left is `unmet`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpg.api import limits
from gpg.api.documents import Document
from gpg.api.guiding.forms import places, words_of
from gpg.api.guiding.guide import Guide
from gpg.api.guiding.planning import barred, search_for, wishes_of
from gpg.api.model import Model
from gpg.decoding.piece_shapes import piece_texts
from gpg.decoding.searcher import Search
from gpg.text.english import is_content
from gpg.text.traced_words import same_word
from gpg.text.words import is_punctuation, words
from gpg.tracing.tracer import Traced
from gpg.tracing.words import DecodedSummary

WIDENINGS = (1, 2, 4)  # Of the beam, at each attempt.
MOST_ALIKE = 0.85  # Two distinct summaries have less than this share of their words in common.


class _Task:
    """One text's summaries so far, and what its next search is told."""

    def __init__(self, model: Model, document: Document, guide: Guide, search: Search) -> None:
        self.tokenizer, self.text, self.guide = model.tokenizer, document.text, guide
        self.search = search_for(guide, search, model, document.place)
        wishes = wishes_of(guide, self.text, model, self.search.settings.max_length)
        self.wishes = wishes._replace(ends=search.settings.beam_size)
        self.kept: list[Traced] = []
        self.missed: list[Traced] = []

    def take(self, found: list[Traced]) -> None:
        distinct, slipped = self.search.distinct, list[str]()
        most = len(self.kept) + 1 if distinct else self.search.n_best
        for one in (as_given(one, self.guide, self.wishes.prefix) for one in found):
            text = one.result.summary
            if self.guide.unmet(text) or not text:
                self.missed.append(one)
                spans = (
                    spans for phrase in self.guide.avoid for spans in places(text, phrase, any_form=True)
                )
                slipped += (text[each[0][0] : each[-1][1]] for each in spans)
            elif len(self.kept) < most and not any(
                self._alike(text, other.result.summary) for other in self.kept
            ):
                self.kept.append(one)
        # Where none differed enough, the others' words cost twice as much.
        used = [*self._used(), *(self.wishes.used if len(self.kept) < most else ())] if distinct else []
        self.wishes = self.wishes._replace(
            barred=[*self.wishes.barred, *barred(slipped, self.tokenizer)], used=used
        )

    def result(self) -> Traced:
        def faults(one: Traced) -> tuple[bool, int]:
            return not one.result.summary, len(self.guide.unmet(one.result.summary))

        ranked = sorted(self.kept, key=lambda one: -(one.result.score or 0))
        first, *others = ranked or [min(self.missed, key=faults)]
        n_best, result = self.search.n_best, first.result
        unmet = self.guide.unmet(result.summary)
        if self.search.distinct and len(self.kept) < n_best:
            unmet.append(f"distinct: {n_best}")
        alternatives = tuple(replace(one.result, unmet=()) for one in others)
        score = result.score if n_best > 1 and result.summary else None
        return first._replace(
            result=replace(result, score=score, alternatives=alternatives, unmet=tuple(unmet))
        )

    def _alike(self, *texts: str) -> bool:
        """Words that both must have do not count."""
        if not self.search.distinct:
            return texts[0] == texts[1]
        asked = set(words(self.guide.least()))
        one, other = ({word for word in words(text) if not is_punctuation(word)} - asked for text in texts)
        return 2 * len(one & other) >= MOST_ALIKE * (len(one) + len(other))

    def _used(self) -> list[int]:
        """The first pieces of the kept summaries' content words."""
        texts, asked = piece_texts(self.tokenizer), set(self.wishes.pieces())
        pieces = (piece for one in self.kept for piece in set(one.summary.ids) - asked)
        return [
            piece for piece in pieces if texts[piece].startswith(" ") and is_content(texts[piece].strip())
        ]


def write(model: Model, documents: Sequence[Document], search: Search) -> list[DecodedSummary]:
    """As `Model.write`, for documents of which some may have a guide."""
    plain = iter(model.write([one.text for one in documents if not one.guide], search))
    guided = iter(write_guided(model, documents, search))
    return [next(guided).decoded() if one.guide else next(plain) for one in documents]


def write_guided(model: Model, documents: Sequence[Document], search: Search) -> list[Traced]:
    """For those that have a guide. Each distinct summary has a search of its own."""
    tasks = [_Task(model, one, one.guide, search) for one in documents if one.guide]
    for done in range(search.n_best if search.distinct else 1):
        for widening in WIDENINGS:
            _attempt(model, [task for task in tasks if len(task.kept) == done], widening)
    lost = [task for task in tasks if not any(one.result.summary for one in task.kept + task.missed)]
    for task in lost:  # Nothing could be finished with the mentions.
        task.wishes = task.wishes._replace(mentions=())
    _attempt(model, lost, WIDENINGS[-1])
    return [task.result() for task in tasks]


def _attempt(model: Model, tasks: list[_Task], widening: int) -> None:
    """Only texts with the same settings share a batch, so that none changes another's summary."""
    groups: dict[Search, list[_Task]] = defaultdict(list)
    for task in tasks:
        groups[task.search].append(task)
    for search, group in groups.items():
        width = search.settings.beam_size * widening
        size = max(1, min(search.settings.batch_size, limits.HYPOTHESES // width))
        search = search._replace(
            settings=search.settings.model_copy(update={"beam_size": width, "batch_size": size}),
            n_best=search.n_best + 2 * (widening - 1),
            wishes=tuple(task.wishes for task in group),
            mends=widening < WIDENINGS[-1],  # Mending may be what breaks a wish.
        )
        found = model.searcher.search(
            [task.text for task in group], search, partial(model.trace_each, search)
        )
        for task, own in zip(group, found, strict=True):
            task.take(own)


def as_given(traced: Traced, guide: Guide, prefix_pieces: Sequence[int]) -> Traced:
    """Spells the prefix and names as the user gave them, which pieces cannot, and marks guided words."""
    result, prefix, size = traced.result, guide.prefix or "", len(prefix_pieces)
    mentioned = {}
    for phrase in sorted(guide.mention, key=str.islower, reverse=True):  # Of two that overlap, a name wins.
        own, _ = words_of(phrase)
        for given, span in zip(own, next(places(result.summary, phrase, any_form=False), []), strict=False):
            written = result.summary[slice(*span)]
            is_name = given != given.lower() or own[-1] != own[-1].lower()
            mentioned[span] = given if is_name and same_word(given, written) else written

    opening = list(zip(*words_of(prefix), strict=True))
    if traced.summary.ids[:size] != list(prefix_pieces) or (traced.summary.first < size).sum() != len(
        opening
    ):
        opening, prefix = [], ""  # It was mended, or has a word that the model cannot spell.
    words = [
        replace(word, text=text, summary_span=span, guided=True)
        for word, (text, span) in zip(result.words, opening, strict=False)
    ]
    summary, done = prefix, result.words[len(words) - 1].summary_span[1] if words else 0
    for word in result.words[len(words) :]:
        (start, end), text = word.summary_span, mentioned.get(word.summary_span, word.text)
        summary += result.summary[done:start] + text
        span, done = (len(summary) - len(text), len(summary)), end
        words.append(replace(word, text=text, summary_span=span, guided=word.summary_span in mentioned))
    return traced._replace(
        result=replace(result, summary=summary + result.summary[done:], words=tuple(words))
    )
