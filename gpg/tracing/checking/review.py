"""The page for a reviewer: the riskiest summaries first, and each sentence beside its passage."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gpg.text.display import environment
from gpg.text.words import Span
from gpg.tracing.checking.results import Checked, Sentence, verdict_of

FEW = 5  # Of more summaries only the first is open, so that the list gives an overview.
SOURCE_SHOWN, COLUMN_SHOWN = 20_000, 80  # Characters.
NO_VERDICT = "no verdict"
# A sign for each, so that none is told by colour alone.
SIGNS = {"unsupported": "✗", "unsure": "?", NO_VERDICT: "–", "supported": "✓"}


class Stretch(NamedTuple):
    text: str
    marked: bool


class Line(NamedTuple):
    """A sentence beside its passage."""

    verdict: str
    sentence: Sentence
    text: list[Stretch]
    passages: list[list[Stretch]]
    edits: list[tuple[str, str, str]]  # Each source word, the summary's word, and their relation.


class Entry(NamedTuple):
    """One summary. It keeps only what the page shows, since all are held until they can be sorted."""

    number: int
    id: str | None
    risk: float | None
    verdict: str
    columns: list[tuple[str, str]]
    lines: list[Line]
    preview: list[Stretch]  # Its riskiest sentence.
    source: str


def stretches(text: str, whole: Span, marked: Sequence[Span]) -> list[Stretch]:
    """That part of the text, cut around the marked spans, which are in order."""
    parts: list[Stretch] = []
    done = whole[0]
    for start, end in marked:
        if done <= start and end <= whole[1]:
            parts += Stretch(text[done:start], False), Stretch(text[start:end], True)
            done = end
    return [*parts, Stretch(text[done : whole[1]], False)]


def lines(source: str, result: Checked) -> list[Line]:
    edited = [word for word in result.words if word.relation]
    return [
        Line(
            one.verdict or NO_VERDICT,
            one,
            stretches(result.summary, one.summary_span, one.doubted),
            [stretches(source, span, one.differing) for span in one.source_spans],
            [
                (source[slice(*word.source_span)], word.text, str(word.relation))
                for word in edited
                if word.source_span and one.summary_span[0] <= word.summary_span[0] < one.summary_span[1]
            ],
        )
        for one in result.sentences
    ]


def entry(number: int, source: str, result: Checked, columns: Mapping[str, Any]) -> Entry:
    shown = [
        (name, _cut(str(value), COLUMN_SHOWN)) for name, value in columns.items() if value not in (None, "")
    ]
    verdict = verdict_of(result.risk) or NO_VERDICT
    own = lines(source, result)
    preview = own[result.sentences.index(result.riskiest())].text
    return Entry(number, result.id, result.risk, verdict, shown, own, preview, _cut(source, SOURCE_SHOWN))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + " …"


def review_page(entries: Iterable[Entry], inline: bool = False, most: int | None = None) -> str:
    """One file that needs no other. A summary with no verdict comes first, since nothing has read it."""
    ordered = sorted(entries, key=lambda one: -(2 if one.risk is None else one.risk))
    return (
        environment(__package__, html=True)
        .get_template("review.html.j2")
        .render(
            entries=ordered[:most],
            counts=Counter(one.verdict for one in ordered[:most]),
            signs=SIGNS,
            open_at_first=FEW if len(ordered) <= FEW else 1,
            inline=inline,
            left_out=len(ordered) - len(ordered[:most]),
        )
    )
