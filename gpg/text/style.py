"""The letter case of a corpus's summaries, for a model that writes in lower case.

A word gets its case in two steps. Its *spelling* is what it has inside a sentence: "NATO", "Oslo" or "mill".
The *style* then says whether an ordinary word, one that is spelled in lower case, gets a capital where it
stands: at the start, after a colon, or as in Title Case nearly everywhere.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, mode
from typing import Literal, NamedTuple, Self

import regex

from gpg.files import read_manifest, write_manifest
from gpg.settings.schema import Settings
from gpg.text.pairs import Pair
from gpg.text.segments import Words
from gpg.text.sentences import sentences
from gpg.text.words import Span, is_punctuation, word_spans

FILE, FORMAT_VERSION = "style.json", 1
Case = Literal["sentence", "title", "lower", "upper"]
START, INITIAL = "^", "initial"  # Two places: before the first word, and after the "U." of "U.S.".
# A word or a place is learned from this many cases or more.
ENOUGH = 3
# The marks and spaces before a word. After some of them, it may have a capital whatever it is.
_GAP = regex.compile(r"(?r)\W{0,8}")
_OPENING = regex.compile(r"[.?!:…].* |[\"“‘\n]")
_INNER_WORD = regex.compile(r"(?<=[\w,;] )\w+")
# A formula, or a command or an accent with the rest of its word.
_TEX = regex.compile(r"""\$(?!\s)[^$]+(?<!\s)\$(?!\d)|(?:\\[\p{L}"'`^~=.][\w{}]*)+""")
_GREEK = regex.compile(r"[\p{Greek}\N{MICRO SIGN}]")
_ENCLOSING = regex.compile(r"[\p{Quotation_Mark}()\[\]{}$]")


class _Word(NamedTuple):
    number: int  # Among the text's words and marks.
    text: str
    gap: str  # The marks and spaces since the last word.
    place: str  # The same, as far as a style depends on it.
    opens_compound: bool  # As the "in" of "in-context" does.
    tex: Span | None  # The TeX that it is part of, in which another case is another thing.


def _composed(text: str, span: Span) -> str:
    return unicodedata.normalize("NFC", text[slice(*span)])


def opens_sentence(text: str, span: Span) -> bool:
    gap = _GAP.match(text, 0, span[0])
    return gap.start() == 0 or _OPENING.search(gap[0]) is not None


def _words(text: str, spans: Sequence[Span]) -> Iterator[_Word]:
    done, last, code = 0, "", [found.span() for found in _TEX.finditer(text)]
    for number, (start, end) in enumerate(spans):
        word = _composed(text, (start, end))
        if not is_punctuation(word):
            gap = text[done:start]
            place, tex = _place(last, gap), next((one for one in code if one[0] <= start < one[1]), None)
            yield _Word(number, word, gap, place, place == " " and text.startswith("-", end), tex)
            done, last = end, word


def _as_in_source(source: str, summary: Words, word: _Word, origin: Span | None) -> str | None:
    """A word of TeX as the source spells it in the same TeX, and if it can, at the place that was copied."""
    if not word.tex:
        return None
    tex, offset = summary.text[slice(*word.tex)], summary.spans[word.number][0] - word.tex[0]
    starts = [found.start() + offset for found in regex.finditer(regex.escape(tex), source, regex.IGNORECASE)]
    start = origin[0] if origin and origin[0] in starts else next(iter(starts), None)
    return None if start is None else source[start : start + len(word.text)]


def _place(last: str, gap: str) -> str:
    if not last:
        return START
    if gap == "." and len(last) == 1:
        return INITIAL
    if gap.startswith(". ") and len(sentences(f"{last}. next")) == 1:  # After an abbreviation.
        return " "
    return regex.sub(r"\s+", " ", _ENCLOSING.sub("", gap)) if " " in gap else gap


def _mostly(cases: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """For each key that has enough cases, whether most are true."""
    by_key = defaultdict(list)
    for key, case in cases:
        by_key[key].append(case)
    return {key: fmean(found) > 0.5 for key, found in sorted(by_key.items()) if len(found) >= ENOUGH}


def _is_title(words: Sequence[_Word]) -> bool:
    """Short words say little, since Title Case leaves many of them alone."""
    capitals = [word.text[0].isupper() for word in words if word.place == " " and len(word.text) > 3]
    return bool(capitals) and fmean(capitals) > 0.75


class Style(Settings):
    case: Case
    ordinary: frozenset[str]  # The words that sources mostly spell in lower case.
    small: frozenset[str]  # Those that Title Case leaves alone, such as "of".
    # By place: whether an ordinary word gets a capital there, and whether a small one does.
    capital: dict[str, bool]
    small_capital: dict[str, bool]

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> Self | None:
        """The style of most of the summaries. A lower-cased corpus has none to teach."""
        texts = [pair.summary for pair in pairs]
        if fmean(text != text.lower() for pair in pairs for text in (pair.source, pair.summary)) < 0.25:
            return None
        forms = Counter(form for pair in pairs for form in _INNER_WORD.findall(pair.source))
        usual = {form.lower(): form for form, _ in reversed(forms.most_common())}
        ordinary = frozenset(form for form in usual.values() if form.islower())

        summaries = [list(_words(text, word_spans(text))) for text in texts]
        in_title_case = fmean(map(_is_title, summaries)) > 0.5
        typical = (words for words in summaries if _is_title(words) == in_title_case)
        seen = [(w.place, w.text.lower(), w.text[0].isupper()) for words in typical for w in words]
        seen = [(place, word, capital) for place, word, capital in seen if word in ordinary]
        by_word = _mostly((word, capital) for place, word, capital in seen if place == " ")
        small = frozenset(word for word, capital in by_word.items() if in_title_case and not capital)
        case: Case = "title" if in_title_case else "sentence"
        if fmean(map(str.isupper, texts)) > 0.9:
            case = "upper"
        elif fmean(map(str.islower, texts)) > 0.9:
            case = "lower"
        return cls(
            case=case,
            ordinary=ordinary,
            small=small,
            capital=_mostly((place, capital) for place, word, capital in seen if word not in small),
            small_capital=_mostly((place, capital) for place, word, capital in seen if word in small),
        )

    def save(self, folder: Path) -> None:
        in_order = {"ordinary": sorted(self.ordinary), "small": sorted(self.small)}
        write_manifest(folder / FILE, FORMAT_VERSION, self.model_dump() | in_order)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        return cls(**read_manifest(folder / FILE, FORMAT_VERSION)) if (folder / FILE).exists() else None

    def apply(
        self, source: Words, summary: Words, copied_from: Sequence[Span | None], names: Mapping[str, str]
    ) -> list[str]:
        """The summary's words in this style. `names` has the corpus's spellings, by their lower case."""
        cased = summary.words()
        if self.case in ("lower", "upper"):
            return [word.lower() if self.case == "lower" else word.upper() for word in cased]
        in_source: dict[str, list[Span]] = defaultdict(list)
        for span in source.spans:
            in_source[_composed(source.text, span).lower()].append(span)
        # Among other letters a Greek one is a symbol, and its capital is another.
        greek = 0 if source.text.isascii() else len(_GREEK.findall(source.text))
        in_greek = greek and 2 * greek > sum(map(str.isalpha, source.text))
        for word in _words(summary.text, summary.spans):
            origin = copied_from[word.number]
            if spelled := _as_in_source(source.text, summary, word, origin):
                cased[word.number] = spelled
                continue
            lower = _composed(source.text, origin).lower() if origin else word.text
            inner = [span for span in in_source[lower] if not opens_sentence(source.text, span)]
            # The very word that was copied says most, then the same word elsewhere, then the corpus.
            if inner:
                spans = [origin] if origin and origin in inner else inner
                spelled = mode(_composed(source.text, span) for span in spans)
            elif lower in self.ordinary:
                spelled = lower
            else:  # A word that only opens sentences, and that the corpus does not know, may be a name.
                as_found = _composed(source.text, in_source[lower][0]) if in_source[lower] else lower
                spelled = names.get(lower, as_found)
            is_symbol = word.tex or (_GREEK.match(spelled) and not in_greek)
            if spelled.islower() and not is_symbol and self._gets_capital(spelled, word):
                spelled = spelled[0].title() + spelled[1:]
            if word.gap.endswith(("'", "’")) and spelled in ("S", "T", "D", "M"):  # As in Mia's and don't.
                spelled = spelled.lower()
            elif word.place == INITIAL and len(spelled) == 1:
                spelled = spelled.upper() if cased[word.number - 2].isupper() else spelled.lower()
            cased[word.number] = spelled
        return cased

    def _gets_capital(self, spelled: str, word: _Word) -> bool:
        place = word.place
        if spelled in self.small and not word.opens_compound:
            return self.small_capital.get(place, place == START)
        return self.capital.get(place, place == START or (self.case == "title" and place.endswith(" ")))
