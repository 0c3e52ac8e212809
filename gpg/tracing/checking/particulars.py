"""The numbers, names, dates and currencies of a text, each with the values that it may stand for."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

import regex

from gpg.text.english import CALENDAR
from gpg.text.traced_words import folded, number_value, traced_word_spans
from gpg.text.words import Span
from gpg.tracing.checking.passages import Source, typed
from gpg.tracing.relations import is_name, relation, value

MOST_ROUNDING = Decimal("0.2")  # After a hedge. Whether up or down is left to the entailment model.
_HEDGE = regex.compile(r"(?i)(?<=\b(?:about|almost|approximately|around|nearly|over|roughly|than|under) \W?)")
_CURRENCIES = {"$": "dollar usd", "€": "euro eur", "£": "pound gbp", "¥": "yen jpy yuan", "₹": "rupee inr"}
_SIGNS = {name: sign for sign, names in _CURRENCIES.items() for name in [sign, *names.split()]}
_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "t": 10**12, "tn": 10**12}
_MONTHS = list(dict.fromkeys(CALENDAR.values()))[7:]


class Particular(NamedTuple):
    kind: Literal["number", "date", "currency", "name"]
    span: Span
    text: str
    values: frozenset[Decimal | str]
    is_figure: bool = False  # Digits, or the sign of a currency.
    is_hedged: bool = False

    def agrees(self, other: "Particular") -> bool:
        """As 4m does with 4 million, 6:30 with 18:30, and over 1,800 with 1,821."""
        ours, theirs = ([one for one in side.values if isinstance(one, Decimal)] for side in (self, other))
        is_rounded = self.is_hedged and any(abs(a - b) < MOST_ROUNDING * b for a in ours for b in theirs)
        return is_rounded or not self.values.isdisjoint(other.values)


def lacking(sentence: str, source: Source) -> Iterator[Particular]:
    """Those that the source has in no form. Of a name, each such word."""
    for one in particulars(sentence):
        initials = r"\.?".join(regex.findall(r"\p{Lu}", one.text))
        if one.kind != "name":
            yield from [] if any(map(one.agrees, particulars(source.text))) else [one]
        elif len(initials) == 1 or not regex.search(rf"\b{initials}\b", source.text):
            for word in regex.compile(r"[^ -]+").finditer(sentence, *one.span):
                alike = (found.span() for found in regex.finditer(rf"\b{word[0][0]}\w+", source.text))
                forms = (relation(word[0], source.text, span) == "form" for span in alike)
                if not (source.sentences_with(word[0]) or any(forms)):
                    yield one._replace(span=word.span(), text=typed(word[0]))


@lru_cache(maxsize=4)
def particulars(text: str, start: int = 0, end: int | None = None) -> list[Particular]:
    """The words of one name, or of one number as in "forty three" or "4.2 billion", are one particular."""
    found: list[Particular] = []
    spans = ((start + first, start + last) for first, last in traced_word_spans(text[start:end]))
    for one in filter(None, (_particular(text, span) for span in spans)):
        if found and (values := _together(found[-1], text[found[-1].span[1] : one.span[0]], one)):
            span = found[-1].span[0], one.span[1]
            one = found.pop()._replace(span=span, text=typed(text[slice(*span)]), values=values)
        found.append(one)
    return found


def _particular(text: str, span: Span) -> Particular | None:
    word, key = typed(text[slice(*span)]), folded(text[slice(*span)])
    if sign := _SIGNS.get(key.removesuffix("s")):
        return Particular("currency", span, word, frozenset([sign]), key == sign)
    if len(word) > 1000 or (number := value(word)) is None or "#" in word:
        is_named = key != "pm" and is_name(text, span)
        return Particular("name", span, word, frozenset([key])) if is_named else None
    values = {number, *map(Decimal, regex.findall(r"\d+", key) if key.count("/") == 2 else [])}
    if (scaled := regex.fullmatch(r"(.*\d)(\L<all>)", key, all=_SCALES)) and (n := number_value(scaled[1])):
        values = {n * _SCALES[scaled[2]], *([n] if word[-1] in "mt" else [])}  # Or metres, or tonnes.
    elif clock := regex.fullmatch(r"(\d\d?):(\d\d)(?:[ap]m)?", key):
        hour = int(clock[1]) % 12 or 12
        values = {Decimal(hour) if clock[2] == "00" else f"{hour}:{clock[2]}"}
    elif regex.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])-", text[max(span[0] - 5, 0) : span[1] + 1]):
        values.add(_MONTHS[int(word) - 1])
    digit, hedge = any(map(str.isdigit, key)), _HEDGE.match(text, span[0]) is not None
    return Particular("date" if key in CALENDAR else "number", span, word, frozenset(values), digit, hedge)


def _together(first: Particular, gap: str, second: Particular) -> frozenset[Decimal | str] | None:
    if first.kind == second.kind == "name":
        return first.values | second.values if gap in (" ", "-") else None
    (one, *_), (other, *_), is_spelled = first.values, second.values, not first.is_figure
    if not (isinstance(one, Decimal) and isinstance(other, Decimal)) or second.is_figure or one > 10**15:
        return None
    if other >= 100 and gap.strip() in ("", "-"):
        done = one - one % other if is_spelled else 0  # As in "two thousand five hundred".
        return frozenset([done + (one - done) * other])
    goes_on = gap.strip() in ("", "-", "and" * (one >= 100))
    return frozenset([one + other]) if is_spelled and goes_on and one >= 20 and one > other else None
