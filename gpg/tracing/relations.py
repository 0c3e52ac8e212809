"""The kind of an edit: another form of the source word, another number, another name, or any other word."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Literal

import regex

from gpg.text.english import CALENDAR, FUNCTION_WORDS, NUMBER_WORDS, PEOPLES, lemmas
from gpg.text.segments import Words
from gpg.text.traced_words import folded, number_value
from gpg.text.words import Span

Relation = Literal["form", "number", "name", "other"]

# Endings that make one word of another, as in closure, approval or quickly; and a people of a place.
_ENDING = regex.compile(
    r"(?:[ai]?t?ion|ment|ure|al|ance|ence|[ae]nt|ity|ness|ly|er|or|ive|ic|ical|ist|ism|ful|ous|able|ing|ed|e|y)$"
)
_NOUN_ENDINGS = [
    *[("ate", "ation"), ("t", "tion"), ("d", "sion"), ("de", "sion"), ("t", "ssion"), ("ce", "ction")],
    *[("fy", "fication"), ("w", "wth"), ("ive", "ival")],
]
_PEOPLE_ENDING = regex.compile(r"(?:ian|an|(?<=a)n|ese|ish|i)s?$")
_PLACE_ENDING = regex.compile(r"(?:a|ia|e|o|y|ey|on|en|ain|ium)?")
_SHORTEST_STEM = 4
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_WITH_UNIT = regex.compile(r"(?P<number>.*\d)(?P<unit>\p{L}+)")
_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}

_ABBREVIATION = regex.compile(r"\p{Lu}{2,6}")
_CAPITALISED = r"\p{Lu}[\p{Ll}'’]++"
_BETWEEN = r"(?:[\s-]++(?:(?:of|for|and|the|on|in|to|&)\s++){0,2})"
_SENTENCE_START = regex.compile(r"(?:^|[.!?:\n])\W*$")


def relation(word: str, source: str, span: Span) -> Relation:
    """Of a summary's word to the other word that stands at this span of the source."""
    original = source[slice(*span)]
    if same_form(word, original) or _same_stem(word, original) or _spells_out(word, source, span[0]):
        return "form"
    if value(word) is not None and value(original) is not None:
        return "number"
    # Late and Sz are parts of LaTeX and Szeged, and no names. But Simon is as much a name as Simone.
    is_part = folded(word) in folded(original) and (len(word) < len(original) - 1 or lemmas(folded(word)))
    return "name" if looks_like_name(word) and is_name(source, span) and not is_part else "other"


def value(word: str) -> Decimal | str | None:
    """What a number, a day or a month stands for, however it is written. None for any other word."""
    key = folded(word)
    if key in CALENDAR:  # Without a capital, these three are more often verbs.
        return None if word in ("may", "march", "mar") else CALENDAR[key]
    if not any(character.isdigit() or character == "#" for character in key):
        return NUMBER_WORDS.get(key)
    if (found := _WITH_UNIT.fullmatch(key)) and (number := number_value(found["number"])) is not None:
        return number * _SCALES[found["unit"]] if found["unit"] in _SCALES else number
    number = number_value(key)
    if number is not None:
        return number
    return None if key[0].isalpha() else key  # 10:30 is a value, and B12 is not.


def same_form(first: str, second: str) -> bool:
    if not forms(first).isdisjoint(forms(second)):
        return True
    return any(made(*pair) for made in (_noun_of, _of_place) for pair in [(first, second), (second, first)])


def _same_stem(*words: str) -> bool:
    """Efficiency and efficient, LLM and LLMs, José and Jose. Simon and Simone are two names."""
    singular = (word.removesuffix("s") if word[:-1].isupper() else word for word in words)
    keys = [_ACCENT.sub("", unicodedata.normalize("NFD", folded(word))) for word in singular]
    are_names = all(word.istitle() and not lemmas(folded(word)) for word in words)
    return len(set(keys if are_names else map(stem_of, keys))) == 1


@lru_cache(maxsize=100_000)
def stem_of(word: str) -> str:
    import snowballstemmer  # It loads every language, and only an edit needs it.

    return snowballstemmer.stemmer("english").stemWord(word)


def _noun_of(noun: str, verb: str) -> bool:
    """Where the two share no stem: relocation and relocates, expansion and expands."""
    nouns = lemmas(folded(noun))
    return any(
        lemma.removesuffix(verb_end) + noun_end in nouns
        for lemma in lemmas(folded(verb))
        for verb_end, noun_end in _NOUN_ENDINGS
        if lemma.endswith(verb_end) and len(lemma) - len(verb_end) >= 3
    )


@lru_cache(maxsize=100_000)
def forms(word: str) -> frozenset[Decimal | str]:
    """Keys that a word shares with its other forms: its value, or its lemmas and their stems."""
    if (number := value(word)) is not None:
        return frozenset([number, folded(word)])
    key = folded(word)
    known = lemmas(key)
    stems = {_ENDING.sub("", lemma) for lemma in known}
    plain = {key, *known, *(stem for stem in stems if len(stem) >= _SHORTEST_STEM)}
    if not known and len(key) > _SHORTEST_STEM:
        plain.add(key.removesuffix("s"))
    return frozenset(plain)


def _of_place(people: str, place: str) -> bool:
    """British and Britain, but not Austrian and Australia."""
    people, place = folded(people), folded(place)
    if PEOPLES.get(people) == place or (people == f"{place}s" and _PEOPLE_ENDING.search(place)):
        return True
    if len(place) >= _SHORTEST_STEM and place.endswith("a") and people in (f"{place}n", f"{place}ns"):
        return True
    stem = _PEOPLE_ENDING.sub("", people)
    if stem == people or len(stem) < _SHORTEST_STEM or not place.startswith(stem):
        return False
    return _PLACE_ENDING.fullmatch(place, len(stem)) is not None


def looks_like_name(word: str) -> bool:
    return word[0].isupper() and len(word) > 1 and folded(word) not in FUNCTION_WORDS and value(word) is None


def is_name(text: str, span: Span) -> bool:
    """A capital marks a name, unless it opens a sentence with a word of the dictionary."""
    word, before = text[slice(*span)], text[max(span[0] - 8, 0) : span[0]]
    return looks_like_name(word) and not (_SENTENCE_START.search(before) and lemmas(folded(word)))


def _full_name(abbreviation: str) -> str | None:
    """A pattern for the words of which these are the initials."""
    if not _ABBREVIATION.fullmatch(abbreviation):
        return None
    return r"\b" + _BETWEEN.join(f"(?={letter}){_CAPITALISED}" for letter in abbreviation)


def _spells_out(abbreviation: str, source: str, start: int) -> bool:
    pattern = _full_name(abbreviation)
    return pattern is not None and regex.match(pattern, source, pos=start) is not None


def abbreviations(summary: Words, source: Words) -> Iterator[tuple[int, int]]:
    """Each summary word that the source only spells out, with the first word of its full name, by number."""
    patterns = {row: pattern for row, word in enumerate(summary.words()) if (pattern := _full_name(word))}
    if not patterns:
        return
    words, present = summary.words(), set(source.words())
    columns = {start: column for column, (start, _) in enumerate(source.spans)}
    for row, pattern in patterns.items():
        found = None if words[row] in present else regex.search(pattern, source.text)
        if found and found.start() in columns:
            yield row, columns[found.start()]
