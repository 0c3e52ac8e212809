"""Teacher forcing: runs a model on summaries that are already written, to see how each came about.

The model's results are by piece. A `Window` gives them by word, for one stretch of a source.

Shapes: T summary pieces, S source pieces, J summary words, I source words.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpg.decoding.generate import padded
from gpg.model.batch_sizes import rows_to_score
from gpg.model.fallback import safely
from gpg.model.mixture import Likelihood, Mixture
from gpg.model.shortlist import shortlisted
from gpg.text.batches import Batch, by_length
from gpg.text.segments import Segmented
from gpg.text.store import Rows

Pieces = Sequence[Sequence[int]]

# Tracing a summary leaves out terms under this share of a token's probability.
TRACE_SKIP = 3e-3
# Pairs of a step and a source position in a CPU's batch, which bounds memory.
BATCH_ROWS = 100_000


class TeacherForcedScores(NamedTuple):
    """One pair, without padding."""

    log_probs: np.ndarray  # (T,)
    attention: np.ndarray  # (T,S)
    pointing: np.ndarray  # (T,S), the posterior of pointing at each position
    # A transformer's cross-attention heads: (T,S,heads). The last position is the source's end token, and
    # also has what went to the source's prompt. An LSTM has no heads.
    heads: np.ndarray

    def posterior(self) -> np.ndarray:
        """a_i [p_gen p_vocab(y) + (1 - p_gen) delta(y | x_i)] / p(y): (T,S)."""
        return self.attention * (1 - self.pointing.sum(-1, keepdims=True)) + self.pointing


class Window(NamedTuple):
    pair: int
    rows: slice  # Its words of the summary,
    columns: slice  # and of the source.
    summary: Segmented
    source: Segmented
    forced: TeacherForcedScores  # Both sides close with the end token.

    def log_probs(self) -> np.ndarray:
        """Of each summary word: (J,)."""
        return sum_by_word(self.forced.log_probs, self.summary, 0)

    def by_words(self, values: np.ndarray) -> np.ndarray:
        """The mean over a summary word's pieces, of the sum over a source word's: (T,S,...) -> (J,I,...)."""
        return sum_by_word(mean_by_word(values, self.summary), self.source, 1)


@torch.inference_mode()
def force(
    network: Mixture,
    sources: Pieces,
    targets: Pieces,
    pointing: float = 0.0,
    skip_below: float = TRACE_SKIP,
    shortlist: int = 0,
) -> Iterator[tuple[int, TeacherForcedScores]]:
    """Each pair's index and result, shortest source first. No source or target may be empty."""
    if not sources:
        return
    lengths = np.array([len(source) for source in sources])
    size = max(1, rows_to_score(network, BATCH_ROWS) // (int(lengths.max()) * max(map(len, targets))))
    short = shortlisted(network, shortlist, pointing)

    def chosen(side: Pieces, rows: Rows) -> Tensor:
        return padded(network, [side[row] for row in rows])

    def scores_of(rows: Rows) -> list[TeacherForcedScores]:
        batch = Batch(rows, chosen(sources, rows), chosen(targets, rows))
        found = short.likelihood(batch, pointing) if short else network(batch, None, skip_below, pointing)
        parts = found.log_prob(), found.log_attention.exp(), found.pointing()
        log_probs, attention, pointed = (part.float().cpu().numpy() for part in parts)
        scores = []
        for index, row in enumerate(rows.tolist()):
            real = index, slice(len(targets[row])), slice(len(sources[row]))
            heads = _heads(found, index, len(targets[row]), len(sources[row]))
            scores.append(TeacherForcedScores(log_probs[real[:2]], attention[real], pointed[real], heads))
        return scores

    for batch_rows in by_length(lengths, np.arange(len(sources)), size):
        for rows, scores in safely(scores_of, batch_rows, network.device):
            yield from zip(rows.tolist(), scores, strict=True)


def _heads(found: Likelihood, index: int, steps: int, positions: int) -> np.ndarray:
    if not found.heads:
        return np.zeros((steps, positions, 0), np.float32)
    padded_steps, padded_positions = found.log_attention.shape[1:]
    heads = torch.cat([layer[index, :, -padded_steps:][:, :steps] for layer in found.heads]).float()
    prompt, source = heads[..., :-padded_positions], heads[..., -padded_positions:][..., :positions]
    source[..., -1] += prompt.sum(-1)
    return source.permute(1, 2, 0).contiguous().cpu().numpy()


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
