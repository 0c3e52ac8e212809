"""Lets a result, or a list of results, show in a notebook as the page of a trace or of a check."""

import html
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from gpg.api.documents import Document
from gpg.tracing import page
from gpg.tracing.checking.results import Checked
from gpg.tracing.checking.review import Entry, review_page
from gpg.tracing.explanation import without_attention
from gpg.tracing.words import Summary

MOST_SHOWN = 20

S = TypeVar("S", bound=Summary)


def shown(result: tuple[Document, S]) -> S:
    """The summary keeps its source for the view. That is no field, so it is never printed or compared."""
    document, summary = result
    object.__setattr__(summary, "_source", document.given_text)
    object.__setattr__(summary, "_repr_html_", partial(_view, [summary]))
    return summary


class Summaries(list[S]):
    def _repr_html_(self) -> str | None:
        return _view(self) if self and all(hasattr(one, "_source") for one in self) else None


def _view(summaries: Sequence[Summary]) -> str:
    """In a frame, which keeps the page apart from the notebook's own."""
    checked = [(number, one) for number, one in enumerate(summaries, 1) if isinstance(one, Checked)]
    if len(checked) == len(summaries):
        entries = [Entry(number, vars(one)["_source"], one, {}) for number, one in checked]
        title, content = "Summaries to review", review_page(entries, inline=True, most=MOST_SHOWN)
    else:
        first, title = list(map(_explained, summaries[:MOST_SHOWN])), "Where each word came from"
        content = page.explanation_page(first, inline=True, left_out=len(summaries) - len(first))
    style = "width:100%;height:26rem;border:0"
    return f'<iframe title="{title}" style="{style}" srcdoc="{html.escape(content)}"></iframe>'


def _explained(result: Summary) -> page.Document:
    accounts = [
        page.Account(f"Rank {rank}" * bool(result.alternatives), without_attention(one), one.unmet or ())
        for rank, one in enumerate([result, *result.alternatives], 1)
    ]
    return page.Document(vars(result)["_source"], accounts, result.id, result.truncated)
