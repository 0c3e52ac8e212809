"""Checks summaries in the order of their documents, as each is traced."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import torch

from gpg.api.documents import Document, checked
from gpg.api.model import Model
from gpg.api.streaming import Result, each_traced
from gpg.errors import DataError
from gpg.text.sentences import span_with_marks
from gpg.tracing.checking.checker import BLANK, Judge, check
from gpg.tracing.checking.entailment import DEFAULT_MODEL, Entailment
from gpg.tracing.checking.results import Checked

log = logging.getLogger(__name__)

ENTAILMENT_VARIABLE = "GPG_ENTAILMENT"


class CheckResult(NamedTuple):
    document: Document
    summary: Checked


def checks(
    model: Model, documents: Iterable[Document], entailment: str | None = None
) -> Iterator[CheckResult]:
    """The entailment model is loaded after the first trace, so that bad input costs no download."""
    judge: Judge | str | None = None
    unjudged: Counter[str] = Counter()
    for document, traced in each_traced(model, documents):
        judge = judge or _judge(entailment, model.network.device)
        result = check(document.text, traced.result, judge)
        if result.risk is None and not isinstance(judge, str):
            unjudged[result.sentences[0].reasons[0]] += 1
        yield CheckResult(document, _as_given(document, result))
    for reason, count in unjudged.items():
        advice = "Check the summaries' column." if reason == BLANK else "Give an entailment model that does."
        log.warning("check: %s text(s) got %s. %s", f"{count:,}", reason, advice)


def checks_of_own(model: Model, written: list[Result]) -> Iterator[CheckResult]:
    """For summaries that the model wrote. Each is traced again, against the whole of its source."""
    documents = [checked("check", one.given_text, one.id, own.summary) for one, own in written]
    for (_, own), (document, result) in zip(written, checks(model, documents), strict=True):
        result = replace(result, truncated=own.truncated, score=own.score, alternatives=own.alternatives)
        yield CheckResult(document, result)


def _judge(name: str | None, device: torch.device) -> Judge | str:
    try:
        return _loaded(name or os.environ.get(ENTAILMENT_VARIABLE) or DEFAULT_MODEL, device)
    except DataError as error:
        log.warning("%s Until then, no sentence gets a verdict.", error)
        return "the entailment model could not be loaded"


@lru_cache(maxsize=1)
def _loaded(name: str, device: torch.device) -> Entailment:
    return Entailment(name, device, "check")


def _as_given(document: Document, result: Checked) -> Checked:
    in_source, in_summary = (
        span_with_marks(document.given_text),
        span_with_marks(document.given_summary or ""),
    )
    sentences = tuple(
        replace(
            one,
            summary_span=in_summary(one.summary_span),
            source_spans=tuple(map(in_source, one.source_spans)),
            doubted=tuple(map(in_summary, one.doubted)),
            differing=tuple(map(in_source, one.differing)),
        )
        for one in result.sentences
    )
    return replace(Checked(**vars(document.as_given(result))), sentences=sentences)
