"""What a transformer's attention says of a word's source.

A few cross-attention heads look at the word that is being copied or reworded, and most look elsewhere. So
each head gets a weight, in a linear model that chooses among the source's words and "no source".

Shapes: J summary words, I source words, F features (each head twice).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gpg.settings.schema import Settings
from gpg.tracing.forced import Window, mean_by_word

# The penalty on squared weights. With few labelled words it grows, so that they count for little.
PENALTY, ENOUGH_WORDS = 0.01, 2000
# Without weights, a source word is as likely as none when it has this share of the attention.
EVEN_SHARE = 0.1


class HeadWeights(Settings):
    """One weight for each cross-attention head as a word is written, then one for each as it is read."""

    link: list[float]  # For attention on a source word, as a sign that the word came from there.
    no_source: list[float]  # For attention on no word at all, as a sign that the word has no source.
    bias: float  # Towards no source.


class Features(NamedTuple):
    """Square roots of attention, at the steps that write a word and at those that then read it."""

    on_words: np.ndarray  # (J,I,F)
    elsewhere: np.ndarray  # (J,F), on the prompt and the end token


def features(window: Window) -> Features:
    steps = window.forced.heads, window.forced.heads[1:]
    on_words = np.concatenate([window.by_words(heads) for heads in steps], axis=-1)
    elsewhere = np.concatenate([mean_by_word(heads[:, -1], window.summary) for heads in steps], axis=-1)
    return Features(np.sqrt(on_words, out=on_words), np.sqrt(elsewhere))


def log_odds(window: Window, weights: HeadWeights | None) -> np.ndarray:
    """Of each source word against no source: (J,I). Without weights, by the model's own attention."""
    if weights is None:
        with np.errstate(divide="ignore"):
            return 2 * np.log(window.by_words(window.forced.attention) / EVEN_SHARE)
    found = features(window)
    link, no_source = (np.array(part, np.float32) for part in (weights.link, weights.no_source))
    return found.on_words @ link - (found.elsewhere @ no_source + weights.bias)[:, None]


def fit_heads(examples: Sequence[Features], labels: Sequence[np.ndarray]) -> HeadWeights:
    """Logistic regression. A label (J,I+1) marks a word's right choices, of which the last is no source."""
    on_words = torch.from_numpy(
        np.concatenate([one.on_words.reshape(-1, one.elsewhere.shape[1]) for one in examples])
    )
    elsewhere = torch.from_numpy(np.concatenate([one.elsewhere for one in examples]))
    real = _stacked([np.ones_like(label[:, :-1]) for label in labels])
    none = _stacked([label[:, -1:] for label in labels])
    right = torch.cat([_stacked([label[:, :-1] for label in labels]), none], dim=1)

    link, no_source, bias = (torch.zeros(size, requires_grad=True) for size in (*[on_words.shape[1]] * 2, 1))
    optimizer = torch.optim.LBFGS([link, no_source, bias], max_iter=50, line_search_fn="strong_wolfe")
    penalty = PENALTY * max(1, ENOUGH_WORDS / len(right))

    def loss() -> Tensor:
        optimizer.zero_grad()
        of_words = torch.full(real.shape, -torch.inf).masked_scatter(real, on_words @ link)
        scores = torch.cat([of_words, (elsewhere @ no_source + bias)[:, None]], dim=1)
        surprise = scores.logsumexp(1) - scores.masked_fill(~right, -torch.inf).logsumexp(1)
        value = surprise.mean() + penalty * (link @ link + no_source @ no_source + bias @ bias / 100)
        value.backward()
        return value

    optimizer.step(loss)
    return HeadWeights(link=link.tolist(), no_source=no_source.tolist(), bias=bias.item())


def _stacked(masks: Sequence[np.ndarray]) -> Tensor:
    """One below another, padded on the right."""
    return pad_sequence([row for mask in masks for row in torch.from_numpy(mask)], batch_first=True)
