"""Links each word of a given summary to a word of its source. Here a word is a whitespace token."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpg.model.folder import TrainedModel
from gpg.settings.schema import DecodeSettings
from gpg.text.segments import Segmented, segment
from gpg.text.words import Span, is_punctuation
from gpg.tracing.forced import TRACE_SKIP
from gpg.tracing.origins import Origins, origins_of_given
from gpg.tracing.windows import force_windows


class Links(NamedTuple):
    """For each summary word, the position of its source word. Empty if either text is blank."""

    prior: list[int]
    posterior: list[int]


class TokenTrace(NamedTuple):
    """A trace by whitespace token. Empty if either text is blank."""

    links: Links  # By the most attention, and to the likeliest source.
    support: list[float]


def link_words(model: TrainedModel, sources: Sequence[str], summaries: Sequence[str]) -> list[Links]:
    """An LSTM's links are the paper's. Any other model's are those of its trace."""
    if model.config.architecture:
        return [trace.links for trace in trace_tokens(model, sources, summaries)]
    read, given = (segment(model.tokenizer, side, token_spans) for side in (sources, summaries))
    sizes = [len(summary.spans) if source.spans else 0 for source, summary in zip(read, given, strict=True)]
    links = [np.zeros((2, size), int) for size in sizes]
    best = [np.full(size, -np.inf) for size in sizes]
    # Of a long source's windows, a word is linked in the one where it is likeliest.
    for window in force_windows(model, read, given, DecodeSettings(skip_mass=TRACE_SKIP)):
        if not window.source.spans:
            continue
        masses = window.forced.attention, window.forced.posterior()
        found = [window.columns.start + window.by_words(mass).argmax(1) for mass in masses]
        so_far, log_probs = best[window.pair][window.rows], window.log_probs()
        np.copyto(links[window.pair][:, window.rows], found, where=log_probs > so_far)
        np.maximum(so_far, log_probs, out=so_far)
    return [Links(*pair.tolist()) for pair in links]


def trace_tokens(model: TrainedModel, sources: Sequence[str], summaries: Sequence[str]) -> list[TokenTrace]:
    return [_by_token(*found) for found in origins_of_given(model, sources, summaries)]


def token_spans(text: str) -> list[Span]:
    return [token.span() for token in re.finditer(r"\S+", text)]


def _by_token(source: Segmented, summary: Segmented, origins: Origins) -> TokenTrace:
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
