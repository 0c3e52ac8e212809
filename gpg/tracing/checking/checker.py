"""Gives each sentence of a traced summary a risk, a verdict and reasons.

An entailment model reads the sentence beside the passage that the trace points to. Rules add what it tends
to miss. The constants were set on the halves of the data that docs/checking.md does not report.
"""

# ruff: noqa: SIM905

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from gpg.text.english import is_content
from gpg.text.traced_words import folded
from gpg.text.words import Span, is_punctuation
from gpg.tracing.checking.findings import Finding, Kind, find
from gpg.tracing.checking.language import unknown_language
from gpg.tracing.checking.passages import Link, Source, summary_spans
from gpg.tracing.checking.results import Checked, Sentence, verdict_of
from gpg.tracing.words import Summary, Word

# For each kind of finding: what a word of that kind adds to the entailment model's log-odds against a
# sentence, and how many such words count.
WEIGHTS: dict[Kind, tuple[float, int]] = {
    "change": (6.0, 1),
    "lone_negation": (5.0, 1),
    "stray_number": (5.0, 1),
    "stray_name": (3.5, 1),
    "new_particular": (3.5, 2),
    "new_word": (0.15, 8),
}
# Times the share of a sentence's neighbouring words that are no neighbours in the source.
NEW_PAIRS_WEIGHT = 6.0
# The sum at which the risk is a half, and the rise in it that makes the odds e times as high.
# At this middle, a tenth of the tuning half's unmarked sentences are false alarms.
MIDDLE, SCALE = 6.4, 2.5
BLANK = "no verdict: the summary is blank"

# A chat model's opening, such as "Sure! Here is a summary of the article in 80 words:", has no other words.
_ABOUT_THE_SUMMARY = frozenset(
    """sure certainly okay summary summarized summarised summarize article passage text news story
    document given provided following above below brief concise short key main points word words
    less fewer""".split()
)


class Judge(Protocol):
    """What a check needs of an entailment model."""

    languages: Sequence[str]

    def doubts(self, pairs: Sequence[tuple[str, str]]) -> list[float]: ...


class _Claim(NamedTuple):
    """A sentence, with all that is known of it before the entailment model reads it."""

    span: Span
    rests_on: tuple[Span, ...]
    findings: list[Finding]
    passage: str = ""  # Empty where the model is not needed.
    plain_risk: float = 0.0  # The risk in that case.
    remark: str = ""
    new_pairs: float = 0.0


def check(source_text: str, traced: Summary, judge: Judge | str) -> Checked:
    """`judge` is the entailment model, or the reason that there is none."""
    spans = summary_spans(traced.summary)
    if not (spans and traced.words):  # A risk of 0 would pass any gate, though the summarizer has failed.
        blank = _sentence(_Claim((0, len(traced.summary)), (), []), None, BLANK)
        return Checked(**vars(traced), risk=None, sentences=(blank,))
    source, summary = Source(source_text), traced.summary
    fault = judge if isinstance(judge, str) else language_fault(source_text, summary, judge.languages)
    in_english = not language_fault(source_text, summary, ["en"])
    starts = [word.summary_span[0] for word in traced.words]
    claims = [
        _claim(
            source, summary, span, traced.words[slice(*(bisect_left(starts, at) for at in span))], in_english
        )
        for span in spans
    ]
    if fault or isinstance(judge, str):
        sentences = [_sentence(claim, None, f"no verdict: {fault}") for claim in claims]
        return Checked(**vars(traced), risk=None, sentences=tuple(sentences))

    asked = [claim for claim in claims if claim.passage]
    doubts = judge.doubts([(claim.passage, summary[slice(*claim.span)]) for claim in asked])
    doubt_at = {claim.span: doubt for claim, doubt in zip(asked, doubts, strict=True)}
    sentences = [_judged(claim, doubt_at.get(claim.span)) for claim in claims]
    risk = max(one.risk or 0.0 for one in sentences)
    return Checked(**vars(traced), risk=risk, sentences=tuple(sentences))


def language_fault(source: str, summary: str, known: Collection[str]) -> str | None:
    for name, text in [("source", source), ("summary", summary)]:
        if language := unknown_language(text, known):
            return f"the entailment model does not know the language of the {name} ({language})"
    return None


def _claim(source: Source, summary: str, span: Span, words: Sequence[Word], in_english: bool) -> _Claim:
    texts = [word.text for word in words]
    if _claims_nothing(texts):
        return _Claim(span, (), [], remark="it claims nothing of the source")
    if not source.words:
        return _Claim(span, (), [], plain_risk=1.0, remark="the source is blank")
    votes = source.votes(texts, [word.source_span and Link(word.source_span, word.support) for word in words])
    is_copy = source.has_sentence(texts)
    main = source.main_sentences(votes)
    findings = find(source, summary, words, main) if in_english and not is_copy else []
    named = [source.sentence_of[source.place(one.source_span)] for one in findings if one.source_span]
    rests_on = tuple(source.sentences[one] for one in sorted({*main, *named}))
    if is_copy:
        return _Claim(span, rests_on, [], remark="it stands in the source word for word")
    return _Claim(span, rests_on, findings, source.passage(votes), new_pairs=source.share_of_new_pairs(texts))


def _claims_nothing(texts: Sequence[str]) -> bool:
    if all(map(is_punctuation, texts)):
        return True
    keys = [folded(text) for text in texts]
    content = [
        key
        for key, after in zip(keys, [*keys[1:], ""], strict=True)
        if is_content(key) and not (key.isdigit() and after in ("words", "-"))
    ]
    return bool(content) and _ABOUT_THE_SUMMARY.issuperset(content) and keys[-1] in (":", "!", "*")


def _judged(claim: _Claim, doubt: float | None) -> Sentence:
    if doubt is None:
        return _sentence(claim, claim.plain_risk, claim.remark)
    found = Counter(one.kind for one in claim.findings for _ in one.summary_spans)
    total = doubt + sum(weight * min(found[kind], most) for kind, (weight, most) in WEIGHTS.items())
    total += NEW_PAIRS_WEIGHT * claim.new_pairs
    risk = 0.5 + 0.5 * math.tanh((total - MIDDLE) / SCALE / 2)  # The logistic function, safe from overflow.
    if verdict_of(risk) == "supported":
        return _sentence(claim._replace(findings=[]), risk, "the source bears it out" * (doubt <= 0))
    if doubt > 0:
        return _sentence(claim, risk, "the source does not bear it out")
    return _sentence(claim, risk, "its wording is far from the source's" * (not claim.findings))


def _sentence(claim: _Claim, risk: float | None, remark: str) -> Sentence:
    found = list(dict.fromkeys(one.reason for one in claim.findings))
    reasons = [remark, *found] if risk is None else [*found, remark]
    return Sentence(
        claim.span,
        claim.rests_on,
        risk,
        verdict_of(risk),
        tuple(filter(None, reasons)),
        doubted=tuple(sorted({span for one in claim.findings for span in one.summary_spans})),
        differing=tuple(sorted({one.source_span for one in claim.findings if one.source_span})),
    )
