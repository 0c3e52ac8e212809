"""Gives an LSTM's words their letter case, which may depend on the source word that each was copied from."""

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import zip_longest

from gpg.text.casing import Casing
from gpg.text.segments import Words
from gpg.text.style import Style, opens_sentence
from gpg.text.traced_words import caseless
from gpg.text.words import Span
from gpg.tracing.words import Summary, Word


def respell(source: Words, result: Summary, casing: Casing | None, style: Style | None = None) -> Summary:
    written = Words(result.summary, [word.summary_span for word in result.words])
    copied_from = [word.source_span if _is_copy(word, source) else None for word in result.words]
    cased = _joined(written, _cased(source, written, copied_from, casing, style))
    words = (
        replace(word, text=text, summary_span=span).related(source.text)
        for word, text, span in zip(result.words, cased.words(), cased.spans, strict=True)
    )
    return Summary(cased.text, tuple(words))


def spelled_untraced(source: Words, written: Words, casing: Casing | None, style: Style | None) -> str | None:
    """What `respell` would write whatever the trace. None if it matters which words were copied."""
    own = [caseless(word) for word in written.words()]
    origins: dict[str, dict[Hashable, Span]] = {word: {} for word in own}
    has_tex, spans = "$" in written.text or "\\" in written.text, source.spans[:1]
    for word, span in zip(source.words(), source.spans, strict=True):
        if (found := origins.get(caseless(word))) is not None:
            # Outside TeX, two places differ only by their spelling, and by whether they open a sentence.
            found.setdefault(span if has_tex else (word, opens_sentence(source.text, span)), span)
            spans += [span] * (span != spans[0])
    shared = Words(source.text, spans)
    choices = zip_longest(*([None, *origins[word].values()] for word in own))
    spellings = {tuple(_cased(shared, written, copied_from, casing, style)) for copied_from in choices}
    return _joined(written, spellings.pop()).text if len(spellings) == 1 else None


def _is_copy(word: Word, source: Words) -> bool:
    original = source.text[slice(*word.source_span)] if word.source_span else ""
    return caseless(original) == caseless(word.text)


def _cased(
    source: Words,
    written: Words,
    copied_from: Sequence[Span | None],
    casing: Casing | None,
    style: Style | None,
) -> list[str]:
    """With no style, copies get the letter case of their source, and other words their usual capitals."""
    if casing and style:
        return style.apply(source, written, copied_from, casing.spellings)
    # The first word of the source has a capital whatever it is, so it says nothing about spelling.
    in_source = {word.lower(): word for word in map(_composed, source.words()[1:])}
    texts: list[str] = []
    for word, origin in zip(written.words(), copied_from, strict=True):
        text = _composed(source.text[slice(*origin)] if origin else word)
        if casing and not origin:
            text = in_source.get(text) or casing.spellings.get(text, text)
            text = text[0].upper() + text[1:] if casing.capital_first and not texts else text
        texts.append(text)
    return texts


def _joined(written: Words, texts: Sequence[str]) -> Words:
    """With these in place of its words."""
    summary, spans, done = "", [], 0
    for (start, end), text in zip(written.spans, texts, strict=True):
        summary += written.text[done:start] + text
        spans.append((len(summary) - len(text), len(summary)))
        done = end
    return Words(summary + written.text[done:], spans)


def _composed(word: str) -> str:
    """Texts that look the same get the same summary, however their accents are encoded."""
    return unicodedata.normalize("NFC", word)
