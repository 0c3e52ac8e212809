"""Gives each sentence of a summary a risk, a verdict and reasons.

An entailment model reads the sentence beside its passage, and wording that the source lacks adds risk. The
constants were set on the halves of the data that docs/checking.md does not report.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpg.text.english import is_content
from gpg.text.sentences import sentence_spans
from gpg.text.traced_words import folded
from gpg.tracing.checking.claims import Claim, claims
from gpg.tracing.checking.corrections import corrections
from gpg.tracing.checking.entailment import Entailment, unknown_language
from gpg.tracing.checking.particulars import lacking
from gpg.tracing.checking.passages import Source, typed, word_pairs, words_of
from gpg.tracing.checking.results import Reason, Sentence, verdict_of

# Added to the entailment model's log-odds against a sentence: for a confirmed correction, for each of two
# particulars and of eight words that the source lacks, and times the share of word pairs that it lacks.
CORRECTION, PARTICULAR, WORD, PAIRS = 6.0, 3.5, 0.15, 6.0
# The sum at which the risk is a half, and the rise in it that makes the odds e times as high.
# At this middle, a tenth of the tuning half's unmarked sentences are false alarms.
MIDDLE, SCALE = 5.5, 2.5
DOUBT = Reason("the source does not bear it out, as the entailment model reads it", "not entailed")


@dataclass
class _Case:
    """A sentence on its way to a verdict."""

    source: Source
    claim: Claim
    in_english: bool
    fault: str | None  # Why it can have no verdict.
    doubt: float = 0.0
    correction: Reason | None = None

    def plain_result(self) -> tuple[float | None, list[Reason]] | None:
        """Its risk and its reason, if they do not rest on the entailment model."""
        if self.fault or not math.isfinite(self.doubt):
            return None, [Reason(f"no verdict: {self.fault or 'the entailment model gave no number'}")]
        if not self.claim.text:
            return 0.0, [Reason("it claims nothing of the source")]
        if tuple(map(folded, words_of(self.claim.text))) in self.source.wordings:
            return 0.0, [Reason("it stands in the source word for word")]
        return None if self.source.sentences else (1.0, [Reason("the source is blank")])


def check(pairs: Sequence[tuple[str, str]], judge: Entailment | str) -> list[tuple[Sentence, ...]]:
    """For sources and their summaries. `judge` is the entailment model, or the reason that there is none."""
    rows = [_cases(source, summary, judge) for source, summary in pairs]
    if not isinstance(judge, str):
        asked = [case for row in rows for case in row if not case.plain_result()]
        doubts = judge.doubts([case.source.question(case.claim.text) for case in asked])
        tried = []
        for case, doubt in zip(asked, doubts, strict=True):
            case.doubt = doubt
            tried += [(case, *one) for one in corrections(case.source, case.claim.text)] if doubt > 0 else []
        doubts = judge.doubts([(case.source.question(case.claim.text)[0], text) for case, text, _ in tried])
        for (case, _, reason), doubt in zip(tried, doubts, strict=True):
            case.correction = case.correction or (reason if doubt < 0 else None)
    return [tuple(map(_sentence, row)) for row in rows]


def _cases(source_text: str, summary: str, judge: Entailment | str) -> list[_Case]:
    source, own = Source(source_text), list(claims(summary)) or [Claim((0, len(summary)), "")]
    texts = {"source": source_text, "summary": typed(" ".join(one.text for one in own))}
    fault = judge if isinstance(judge, str) else None
    for name, text in texts.items():
        if not isinstance(judge, str) and (language := unknown_language(text, judge.languages)):
            fault = fault or f"the entailment model does not know the language of the {name} ({language})"
    if not texts["summary"]:  # A risk of 0 would pass any gate, though the summarizer has failed.
        fault = "the summary claims nothing" if sentence_spans(summary) else "the summary is blank"
    in_english = not any(unknown_language(text, ["en"]) for text in texts.values())
    return [_Case(source, claim, in_english, fault) for claim in own]


def _sentence(case: _Case) -> Sentence:
    risk, reasons = case.plain_result() or _judged(case)
    shown = set(case.source.main_sentences(case.claim.text))
    if named := case.correction and case.correction.source_span:
        shown.update(span for span in case.source.sentences if span[0] <= named[0] < span[1])
    return Sentence(case.claim.span, tuple(sorted(shown)), risk, verdict_of(risk), tuple(reasons))


def _judged(case: _Case) -> tuple[float, list[Reason]]:
    source, text = case.source, case.claim.text
    new = [one for one in lacking(text, source) if case.in_english or one.is_figure]
    words = [word for word in words_of(text) if is_content(word) and not source.sentences_with(word)]
    pairs = [] if case.claim.is_fragment else word_pairs(text)
    # The model lets €40 pass for $40, so its trust counts for nothing beside a figure that the source lacks.
    total = max(case.doubt, MIDDLE - 2) if any(one.is_figure for one in new) else case.doubt
    total += CORRECTION * bool(case.correction) + PARTICULAR * min(len(new), 2)
    total += WORD * min(len(words), 8) * case.in_english
    total += PAIRS * sum(pair not in source.pairs for pair in pairs) / max(len(pairs), 1)
    risk = 0.5 + 0.5 * math.tanh((total - MIDDLE) / SCALE / 2)  # The logistic function, safe from overflow.
    if verdict_of(risk) == "supported":
        return risk, [Reason("the source bears it out")] * (case.doubt <= 0)
    reasons = [case.correction] if case.correction else []
    if new := [one for one in new if not reasons or one.span[0] not in range(*reasons[0].spans[0])]:
        listed, spans = ", ".join({f'"{one.text}"': 0 for one in new}), tuple(one.span for one in new)
        reasons.append(Reason(f"the source does not have {listed}", f"new {new[0].kind}", spans))
    reasons += [DOUBT] * (case.doubt > 0)
    return risk, reasons or [Reason("its wording is far from the source's", "new wording")]
