"""Where a sentence ends: at final punctuation, at a line break, or at a mark such as <n>."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

import regex

# Letter case cannot tell an abbreviation from a sentence's end: corpora and models write in lower case.
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|mt|jr|sr|gov|sen|rep|rev|gen|col|lt|sgt|capt|inc|corp|co|ltd|bros|vs"
    "|jan|feb|aug|sep|sept|oct|nov|dec"
)
_FULL_STOP = rf"\.(?<!(?<![\w'’])(?:\p{{Lu}}|\p{{Ll}}|(?i:{_ABBREVIATIONS}))\.|\.\.)"
# Which way a quote points depends on the language, so any quote before a space closes.
# Tokenised corpora put a space before a closing quote.
_CLOSERS = r"[\p{Quotation_Mark}\p{Pe}\p{Cf}]*(?: (?:''?|[”»)]))*"
# Unicode's Sentence_Terminal property. Outside ASCII, such a character needs no space after it.
_TERMINAL = r"(?![.．])\p{Sentence_Terminal}"
_UNSPACED_END = rf"(?:(?![!?]){_TERMINAL}|．(?![\d\p{{Latin}}]))+[\p{{Pe}}\p{{Pf}}]*"
_SENTENCE_END = regex.compile(rf"(?:{_FULL_STOP}|{_TERMINAL}){_CLOSERS}(?=\s|$)|{_UNSPACED_END}")
_LINE = regex.compile(r"[^\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+")
_WRAP = regex.compile(r"(?<=\S)[ \t]*+\r?\n(?=[ \t]*+\S)")
_TAG = regex.compile(r"<[nq]>|</?[stST]>")


def _marks(text: str) -> Iterator[tuple[int, int]]:
    """The tags that stand between sentences. Those of code and HTML, as in List<T> or <q>a</q>, do not."""
    if "<" not in text:
        return
    opens_with_mark = _TAG.match(text.lstrip()) is not None
    quotes, strikes = "</q>" in text, "<s>" in text
    for found in _TAG.finditer(text):
        tag, (start, end) = found[0], found.span()
        alone = not (text[max(start - 1, 0) : start] + text[end : end + 1]).strip()
        if tag in ("<n>", "<q>"):
            is_mark = tag == "<n>" or not quotes
        else:
            is_mark = opens_with_mark or (alone and tag.islower()) or (tag == "</s>" and not strikes)
        if is_mark:
            yield start, end


def _between_marks(text: str) -> list[tuple[int, int]]:
    edges = [0, *(edge for mark in _marks(text) for edge in mark), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _lines_between_marks(text: str) -> list[tuple[int, str]]:
    """The lines that `marks_to_lines` joins, each with its start in the text."""
    spans = _between_marks(text)
    if len(spans) == 1:
        return [(0, text)]
    pieces = ((end, text[start:end].lstrip()) for start, end in spans)
    return [(end - len(piece), piece.rstrip()) for end, piece in pieces if piece]


def marks_to_lines(text: str) -> str:
    """Turns <t> </t>, <s> </s>, <q> and <n> into line breaks. A text with no mark is returned as it is."""
    if "<" not in text:
        return text
    return "\n".join(line for _, line in _lines_between_marks(text))


def span_with_marks(text: str) -> Callable[[tuple[int, int]], tuple[int, int]]:
    """A function from a word's span in `marks_to_lines(text)` to its span in `text`."""
    lines = _lines_between_marks(text)
    starts = list(accumulate((len(line) + 1 for _, line in lines), initial=0))

    def moved(offset: int) -> int:
        line = bisect_right(starts, offset) - 1
        return lines[line][0] + offset - starts[line]

    return lambda span: (moved(span[0]), moved(span[1]))


def tokens_with_marks(text: str) -> list[int]:
    """For each whitespace token of `marks_to_lines(text)`, its position among those of `text`."""
    moved, ends = span_with_marks(text), [token.end() for token in re.finditer(r"\S+", text)]
    return [bisect_right(ends, moved(token.span())[0]) for token in re.finditer(r"\S+", marks_to_lines(text))]


def unwrapped(text: str) -> str:
    """Turns each line break inside a paragraph into a space, so that every character keeps its place."""
    return _WRAP.sub(lambda found: " " * len(found[0]), text)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The character offsets of each sentence, without the spaces and marks around it."""
    spans = []
    for marked in _between_marks(text):
        for line in _LINE.finditer(text, *marked):
            start = line.start()
            for end in (*(start + found.end() for found in _SENTENCE_END.finditer(line[0])), line.end()):
                piece = text[start:end]
                if piece.strip():
                    spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
                start = end
    return spans


def sentences(text: str) -> list[str]:
    """Splits at line breaks, marks and final punctuation, but not after an initial or an abbreviation."""
    return [text[start:end] for start, end in sentence_spans(text)]


def summary_sentences(text: str) -> list[str]:
    """A summary of several lines or marked sentences has one sentence in each. Any other is split."""
    lines = [line.strip() for line in marks_to_lines(text).split("\n") if line.strip()]
    return lines if len(lines) > 1 else sentences(text)
