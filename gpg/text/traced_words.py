"""What a trace counts as a word and as a number, and when two words are the same.

The tokenizer and the metrics split 50,000 into three words (gpg/text/words.py). A trace must not, or it would
call 50 a copy. It follows what a reader sees: a number is one word with its sign and all of its digits, an
emoji is one word, and a character that does not show neither splits a word nor is one.
"""

import unicodedata
from decimal import Decimal
from functools import lru_cache

import regex

from gpg.text.characters import INVISIBLE, plain_characters
from gpg.text.words import LETTER, UNKNOWN, UNKNOWN_ALIAS, Span

_ANY_QUOTE, _ANY_DASH = regex.compile(r"[\p{Quotation_Mark}`]"), regex.compile(r"\p{Dash}")
_ANY_INVISIBLE, _BREAK = regex.compile(INVISIBLE), regex.compile(r"(?<=\w)-\s+")
_SYMBOL = regex.compile(r"[\p{Other_Symbol}\p{Extended_Pictographic}\N{COMBINING ENCLOSING KEYCAP}]")

# The parts of a word in a plain text. Gigaword writes each digit as #.
_DIGIT = r"[\d#]"
_WORD_END = rf"(?:(?!\p{{M}}){LETTER}[\p{{M}}{INVISIBLE}]*|\d[%°\p{{Sc}}]|[.)\]])"
# -4, +.5 and -$4, but not 2015-16, COVID-19, 5%-10% or so--4.
_SIGN = rf"[-+](?<!(?:{_WORD_END}|-).)\p{{Sc}}?(?=\.?{_DIGIT})"
# .25, but not fell.25 or ...25.
_LEADING_POINT = rf"\.(?<!{_WORD_END}.)(?={_DIGIT})"
# All but the last group of 1 018 600 or 18'600. The 19 of COVID-19 starts no number.
_GROUPS = rf"(?<!\p{{L}}\p{{M}}*-){_DIGIT}{{1,3}}(?:[ ']{_DIGIT}{{3}})*[ '](?={_DIGIT}{{3}}(?!{_DIGIT}))"
# As in 12.5, 50,000, 10:30, 1/2 and 1e-5.
_BETWEEN_DIGITS = rf"(?:(?<={_DIGIT})[.,:/·\u2044\u066b\u066c]|(?<=\d[eE])[-+])(?={_DIGIT})"
# \X is a character with its accents, or a whole emoji.
_LETTERS = rf"(?:{UNKNOWN_ALIAS}|(?={LETTER})\X|{_BETWEEN_DIGITS})+"
# \X finds flags too, but looks back over all those before.
_FLAG = r"\p{Regional_Indicator}{2}"
_WORD = regex.compile(rf"(?:{_SIGN})?(?:{_LEADING_POINT}|{_GROUPS})?{_LETTERS}|{_FLAG}|(?=\S)\X")

_NUMBER = regex.compile(
    r"(?P<sign>[-+]?)\p{Sc}?"
    r"(?P<whole>(?!0)\d{1,3}(?P<gap>[ ',]|\.(?=\d{3}[.,]))\d{3}(?:(?P=gap)\d{3})*|\d*)"
    r"(?:[.,·](?P<fraction>\d+))?(?<=\d)(?P<exponent>e[-+]?\d{1,3})?"
)


def traced_word_spans(text: str) -> list[Span]:
    """Each word or punctuation mark, in the text as given."""
    if text.isascii():
        return [found.span() for found in _WORD.finditer(text)]
    plain = plain_characters(text)
    return plain.as_given([found.span() for found in _WORD.finditer(plain.text)])


@lru_cache(maxsize=100_000)
def caseless(word: str) -> str:
    """Without its letter case, and with one encoding of its accents."""
    lower = word.replace(UNKNOWN_ALIAS, UNKNOWN).casefold()
    # Lower-casing a Turkish İ leaves its dot behind, on a letter that has one.
    return unicodedata.normalize("NFC", lower).replace("i\u0307", "i")


@lru_cache(maxsize=100_000)
def folded(word: str) -> str:
    """What a copy shares with its source: all but case, typesetting, and a break at a line's end."""
    if not word.isascii():
        word = _ANY_DASH.sub("-", _ANY_INVISIBLE.sub("", plain_characters(word).text))
    return caseless(_ANY_QUOTE.sub("'", _BREAK.sub("", word) if "-" in word else word))


def same_word(first: str, second: str) -> bool:
    return folded(first) == folded(second)


def is_symbol(word: str) -> bool:
    """An emoji, a flag, or a sign such as ✓ or ©."""
    return _SYMBOL.search(word) is not None


def number_value(word: str) -> Decimal | None:
    """None for a word that is not just one number, such as 5bn, 10:30 or eight.

    A lone comma before three digits groups them, and any other lone comma or point is a decimal mark.
    """
    found = _NUMBER.fullmatch(folded(word))
    if found is None:
        return None
    whole = "".join(filter(str.isdigit, found["whole"]))
    return Decimal(f"{found['sign']}{whole}.{found['fraction'] or ''}{found['exponent'] or ''}")
