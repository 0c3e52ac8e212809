"""A lexical shortlist: each source position's few likely edits, so that an edit needs no full softmax.

An edit's probability lies on few tokens, and which they are depends little on the decoder's state. So each
position gets one softmax over the vocabulary before the search starts, for a state of zero, and its likeliest
tokens are listed. During the search, only those get their true logits. An LSTM's search does this once for
each piece, not each position: see gpg/decoding/piece_keys.py.

The thousands of other tokens are each too unlikely to be chosen, but together they still take a share, which
must not go to the list. It is known for the state of zero, and is scaled by how the logits of an even sample
of the vocabulary have moved since. This has no bound on its error. It is exact if every token is listed.

Shapes: R rows, L listed tokens, V vocabulary, E embedding.
"""

import warnings
from typing import NamedTuple

import torch
from torch import Tensor

from gpg.model.products import inner_products
from gpg.model.softmax import largest, softmax_of

SAMPLED_TOKENS = 64
CACHED_ROWS = 128  # The logits of so many rows stay in a CPU's cache.

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)


class Shortlists(NamedTuple):
    tokens: Tensor  # (R,L), likeliest first
    probs: Tensor  # (R,L), for a state of zero
    log_others: Tensor  # (R,): log sum exp of the other tokens' logits, less `_log_mean_exp`


def shortlists(queries: Tensor, table: Tensor, size: int) -> Shortlists:
    """From each position's query for a state of zero: (R,E)."""
    parts = []
    for some in queries.split(CACHED_ROWS):
        probs = softmax_of(some, table)
        listed, tokens = largest(probs, min(size, len(table)))
        parts.append((tokens, listed, probs.scatter_(1, tokens, 0).sum(1)))
    tokens, listed, others = (torch.cat(part) for part in zip(*parts, strict=True))
    log_normaliser = (queries * table[tokens[:, 0]]).sum(1) - listed[:, 0].log()
    return Shortlists(tokens, listed, others.log() + log_normaliser - _log_mean_exp(queries, table))


def listed_probs(queries: Tensor, table: Tensor, tokens: Tensor, log_others: Tensor) -> Tensor:
    """softmax(queries @ table.T) at each row's listed tokens: (R,E), (V,E), (R,L), (R,) -> (R,L)."""
    starts = torch.arange(len(tokens) + 1, device=tokens.device) * tokens.shape[1]
    zeros, shape = queries.new_zeros(tokens.numel()), (len(tokens), len(table))
    wanted = torch.sparse_csr_tensor(starts, tokens.flatten(), zeros, shape, check_invariants=False)
    listed = torch.sparse.sampled_addmm(wanted, queries, table.T).values().view(tokens.shape)
    others = log_others + _log_mean_exp(queries, table)
    return torch.cat([listed, others[:, None]], dim=1).softmax(1)[:, :-1]


def _log_mean_exp(queries: Tensor, table: Tensor) -> Tensor:
    """Of each row's logits, if they are normally distributed as those of the sample are."""
    logits = inner_products(queries, table[:: max(1, len(table) // SAMPLED_TOKENS)].contiguous())
    mean = logits.mean(1)
    return mean + (logits.square().mean(1) - mean.square()) / 2
