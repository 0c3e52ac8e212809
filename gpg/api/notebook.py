"""Lets a result, or a list of results, show in a notebook as the explain page."""

from collections.abc import Sequence
from functools import partial

from gpg.api.streaming import Result
from gpg.tracing.page import results_frame
from gpg.tracing.words import Summary

MOST_SHOWN = 20


def shown(result: Result) -> Summary:
    """The summary keeps its source for the view. That is no field, so it is never printed or compared."""
    object.__setattr__(result.summary, "_source", result.document.given_text)
    object.__setattr__(result.summary, "_repr_html_", partial(_view, [result.summary]))
    return result.summary


class Summaries(list[Summary]):
    def _repr_html_(self) -> str | None:
        return _view(self) if self and all(hasattr(one, "_source") for one in self) else None


def _view(summaries: Sequence[Summary]) -> str:
    first = [(vars(one)["_source"], one) for one in summaries[:MOST_SHOWN]]
    return results_frame(first, left_out=len(summaries) - len(first))
