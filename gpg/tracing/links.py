"""Links each word of a given summary to a word of its source. Here a word is a whitespace token."""

import re
from typing import NamedTuple

import numpy as np

from gpg.text.segments import Segmented
from gpg.text.words import Span, is_punctuation
from gpg.tracing.words import Origins


class Links(NamedTuple):
    """For each summary word, the position of its source word. Empty if either text is blank."""

    prior: list[int]
    posterior: list[int]


class TokenTrace(NamedTuple):
    """A trace by whitespace token. Empty if either text is blank."""

    links: Links  # By the most attention, and to the likeliest source.
    support: list[float]


def token_spans(text: str) -> list[Span]:
    return [token.span() for token in re.finditer(r"\S+", text)]


def by_token(source: Segmented, summary: Segmented, origins: Origins) -> TokenTrace:
    """A token of several words, such as "Mr." or "one-on-one", has the trace of its longest."""
    if not (source.spans and summary.spans):
        return TokenTrace(Links([], []), [])
    (first, last), (source_first, source_last) = _tokens_of(summary), _tokens_of(source)
    ranks = [0.5 if is_punctuation(word) else len(word) for word in summary.words()]
    trace = TokenTrace(Links([], []), [])
    for token in range(len(token_spans(summary.text))):
        words = range(last.searchsorted(token), first.searchsorted(token, "right"))
        # A token of invisible characters has no word, and goes with the word before it.
        word = max(words, key=ranks.__getitem__, default=max(words.stop - 1, 0))
        # A number such as 18 600 has several tokens, which are linked in order.
        place, offset = origins.place[word], max(token - first[word], 0)
        trace.links.posterior.append(int(min(source_first[place] + offset, source_last[place])))
        trace.links.prior.append(int(np.bincount(source_first, origins.attention[word]).argmax()))
        trace.support.append(float(origins.support[word]))
    return trace


def _tokens_of(text: Segmented) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last whitespace token of each word."""
    token_ends = [end for _, end in token_spans(text.text)][:-1]
    starts, lasts = [start for start, _ in text.spans], [end - 1 for _, end in text.spans]
    return np.searchsorted(token_ends, starts, "right"), np.searchsorted(token_ends, lasts, "right")
