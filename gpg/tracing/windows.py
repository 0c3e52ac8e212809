"""Runs a model on pairs of any length, and gives what it did by word and not by piece.

A source longer than the model reads is taken in windows that overlap a little, and the whole summary is
forced against each of them. So memory depends on the window and not on the text.

Shapes: J summary words, I source words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from gpg.model.folder import TrainedModel
from gpg.settings.schema import DecodeSettings
from gpg.text.segments import Segmented
from gpg.tracing.forced import TRACE_SKIP, Forced, force
from gpg.tracing.progress import progress

# A longer summary is forced in parts, each as if it were a summary of its own.
SUMMARY_WINDOW = 512


class Window(NamedTuple):
    pair: int
    rows: slice  # Its words of the summary,
    columns: slice  # and of the source.
    summary: Segmented
    source: Segmented
    forced: Forced  # Both sides close with the end token.

    def log_probs(self) -> np.ndarray:
        """Of each summary word: (J,)."""
        return sum_by_word(self.forced.log_probs, self.summary, 0)

    def by_words(self, values: np.ndarray) -> np.ndarray:
        """The mean over a summary word's pieces, of the sum over a source word's: (T,S,...) -> (J,I,...)."""
        return sum_by_word(mean_by_word(values, self.summary), self.source, 1)


def force_windows(
    model: TrainedModel,
    sources: Sequence[Segmented],
    summaries: Sequence[Segmented],
    settings: DecodeSettings,
) -> Iterator[Window]:
    """In no fixed order. A pair with a blank side has none."""
    architecture, most = model.config.architecture, model.config.max_source
    longest = min(SUMMARY_WINDOW, (architecture and architecture.most_summary) or SUMMARY_WINDOW)
    places = [
        (pair, rows, columns, summary_part, source_part)
        for pair, (source, summary) in enumerate(zip(sources, summaries, strict=True))
        if source.spans and summary.spans
        for rows, summary_part in summary.windows(longest)
        for columns, source_part in source.windows(most, most // 8)
    ]
    read = [model.tokenizer.closed(source.ids) for *_, source in places]
    written = [model.tokenizer.closed(summary.ids) for *_, summary, _ in places]
    skip = TRACE_SKIP if settings.skip_mass else 0
    results = force(model.network, read, written, settings.pointing_odds, skip, settings.shortlist)
    most_of_one_pair = max(Counter(pair for pair, *_ in places).values(), default=0)
    for index, forced in progress(results, "trace", len(places), most_of_one_pair):
        yield Window(*places[index], forced)


def sum_by_word(values: np.ndarray, text: Segmented, axis: int) -> np.ndarray:
    """Sums each word's pieces along an axis."""
    sizes = text.stop - text.first
    words = np.repeat(np.arange(len(sizes)), sizes)
    pieces = np.arange(len(words)) + (text.stop - sizes.cumsum())[words]
    chosen = torch.from_numpy(values).index_select(axis, torch.from_numpy(pieces))
    sums = chosen.new_zeros(*values.shape[:axis], len(sizes), *values.shape[axis + 1 :])
    return sums.index_add_(axis, torch.from_numpy(words), chosen).numpy()


def mean_by_word(values: np.ndarray, text: Segmented) -> np.ndarray:
    """Averages each word's pieces along the first axis."""
    sums = sum_by_word(values, text, 0)
    sums /= (text.stop - text.first).astype(sums.dtype).reshape(-1, *[1] * (sums.ndim - 1))
    return sums
