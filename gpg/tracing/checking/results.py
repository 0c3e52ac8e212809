"""A checked summary: its trace, and a verdict on each sentence."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gpg.text.words import Span
from gpg.tracing.words import Summary

Verdict = Literal["supported", "unsure", "unsupported"]

UNSURE_FROM, UNSUPPORTED_FROM = 0.25, 0.5


def verdict_of(risk: float | None) -> Verdict | None:
    if risk is None:
        return None
    return "unsupported" if risk > UNSUPPORTED_FROM else "unsure" if risk > UNSURE_FROM else "supported"


@dataclass(frozen=True)
class Sentence:
    """`risk` and `verdict` are None where no verdict can be given. The first reason then says why."""

    summary_span: Span
    source_spans: tuple[Span, ...]  # The source's sentences that it rests on, in source order.
    risk: float | None  # From 0 to 1. It ranks sentences, and is no probability.
    verdict: Verdict | None
    reasons: tuple[str, ...]
    # For display: the words that the reasons name, in the summary and in the source.
    doubted: tuple[Span, ...] = field(default=(), repr=False)
    differing: tuple[Span, ...] = field(default=(), repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {
            "summary_span": list(self.summary_span),
            "source_spans": [list(span) for span in self.source_spans],
            "risk": self.risk,
            "verdict": self.verdict,
            "reasons": list(self.reasons),
        }


@dataclass(frozen=True)
class Checked(Summary):
    risk: float | None = None  # That of its riskiest sentence.
    sentences: tuple[Sentence, ...] = ()  # A check gives at least one, even for a blank summary.

    def riskiest(self) -> Sentence:
        return max(self.sentences, key=lambda one: one.risk or 0)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"risk": self.risk, "sentences": [one.as_dict() for one in self.sentences]}
