"""The operations for a CPU: only the rows that count, and the logits of one chunk of them at a time.

The plain form keeps a logit for every row and token until the backward pass. Here both gradients are taken
while a chunk is at hand:

- The query's, table[y] - E_p[table], is as small as the query, and is kept.
- The table's is a sum over rows, each weighted by its part in the loss. In `mixture_nll` that weight is the
  row's posterior, which is known as soon as all terms of its token are. So a chunk holds whole tokens.

That makes three products over the vocabulary, as many as the plain form. `target_log_probs` cannot know the
loss, so its backward pass forms the logits again, which is a fourth.

Shapes: R rows, N tokens, J terms of each, V vocabulary, E embedding.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.model.ops import plain
from gpg.model.ops.precision import full_precision, product_dtype
from gpg.model.products import inner_products
from gpg.model.softmax import CHUNK, add_softmaxes, logits_of, row_chunks

# In `target_log_probs`, the probabilities of this many chunks wait for the backward pass.
KEPT_CHUNKS = 2
# In a gradient no log probability counts as lower. That changes no float32 sum, and keeps out subnormal
# numbers, on which an Intel CPU's products run forty times as slowly.
FLOOR = -40.0

run_decoder = plain.run_decoder  # A CPU pays for arithmetic, and not for each operation that it starts.


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor, wanted: Tensor | None = None) -> Tensor:
    if not torch.is_grad_enabled():
        queries, table = queries.detach(), table.detach()
    shape, dtype = queries.shape[:-1], product_dtype(table)
    queries, targets = queries.flatten(0, -2).to(table.dtype), targets.expand(shape).flatten()
    with full_precision(table.device):
        if wanted is None:
            return _TargetLogProbs.apply(queries, table, targets, dtype).view(shape)
        rows = wanted.flatten().nonzero()[:, 0]
        found = _TargetLogProbs.apply(F.embedding(rows, queries), table, targets[rows], dtype)
        return found.new_zeros(len(targets)).index_put((rows,), found).view(shape)


def mixture_nll(
    queries: Tensor, log_weights: Tensor, table: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    dtype = product_dtype(table)
    with full_precision(table.device):
        return _MixtureNll.apply(queries.to(table.dtype), log_weights, table, targets, dtype)


def mix_softmaxes(queries: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    total, rows = table.new_zeros(len(queries), len(table)), weights.nonzero(as_tuple=True)
    add_softmaxes(total, rows[0], weights[rows], queries[rows], table)
    return total


class _MixtureNll(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, log_weights: Tensor, table: Tensor, targets: Tensor, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        log_probs, posteriors = torch.zeros_like(log_weights), torch.zeros_like(log_weights)
        of_queries = torch.zeros_like(queries)
        of_table = _zero_gradient(table, table.dtype) if ctx.needs_input_grad[2] else None
        table = table.to(dtype)
        # Compared so that a NaN weight is kept, and reaches the loss.
        tokens, terms = (log_weights != -torch.inf).nonzero(as_tuple=True)
        for chunk in _whole_tokens(tokens):
            rows = tokens[chunk], terms[chunk]
            asked, written = queries[rows], targets[rows[0]]
            log_softmax = _log_softmax(asked, table)
            log_probs[rows] = log_softmax.gather(1, written[:, None])[:, 0]
            shares = (log_weights[rows[0]] + log_probs[rows[0]]).log_softmax(1).gather(1, rows[1][:, None])
            posteriors[rows] = shares = shares[:, 0].exp() * (shares[:, 0] > FLOOR)
            errors = _errors_(log_softmax, written).to(dtype)
            of_queries[rows] = shares[:, None] * inner_products(errors, table.T)
            if of_table is not None:
                _add_gradient(of_table, errors, -shares, asked)
        ctx.save_for_backward(of_queries, -posteriors, of_table)
        ctx.mark_non_differentiable(log_probs)
        return plain.summed_nll(log_weights, log_probs), log_probs

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if part is None else upstream * part for part in ctx.saved_tensors), None, None


def _whole_tokens(tokens: Tensor) -> list[slice]:
    """Chunks of about the usual size, never through the middle of a token's rows: (R,), ascending."""
    firsts = tokens[:: CHUNK[tokens.device.type]].contiguous()
    starts = sorted(set(torch.searchsorted(tokens.contiguous(), firsts).tolist()))
    return [slice(start, stop) for start, stop in pairwise([*starts, len(tokens)])]


class _TargetLogProbs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, table: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
        log_probs = table.new_empty(len(queries))
        slope = torch.empty_like(queries) if any(ctx.needs_input_grad) else None
        kept: list[Tensor] = []
        table = table.to(dtype)
        for rows in row_chunks(queries):
            chunk = _log_softmax(queries[rows], table)
            log_probs[rows] = chunk.gather(1, targets[rows, None])[:, 0]
            if slope is None:
                continue
            errors = _errors_(chunk, targets[rows]).to(dtype)
            slope[rows] = -inner_products(errors, table.T)
            if ctx.needs_input_grad[1] and len(kept) < KEPT_CHUNKS:
                kept.append(errors)
        ctx.save_for_backward(queries, table, targets, slope, *kept)
        return log_probs

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        queries, table, targets, slope, *kept = ctx.saved_tensors
        gradient = None
        if ctx.needs_input_grad[1]:
            gradient = _zero_gradient(table, upstream.dtype)
            for index, rows in enumerate(row_chunks(queries)):
                if index < len(kept):
                    errors = kept[index]
                else:
                    errors = _errors_(_log_softmax(queries[rows], table), targets[rows]).to(table.dtype)
                _add_gradient(gradient, errors, upstream[rows], queries[rows])
        return upstream[:, None] * slope, gradient, None, None


def _log_softmax(queries: Tensor, table: Tensor) -> Tensor:
    logits = logits_of(queries, table)
    return torch.log_softmax(logits, 1, out=logits)


def _errors_(log_probs: Tensor, targets: Tensor) -> Tensor:
    """The probabilities, less 1 at each target.

    Subtracting before any product lets a sure target's gradient vanish in bf16 too. Otherwise its row's
    rounding error would remain, and Adam follows a steady gradient however small it is.
    """
    errors = log_probs.clamp_(min=FLOOR).exp_()
    errors[torch.arange(len(targets), device=targets.device), targets] -= 1
    return errors


def _zero_gradient(table: Tensor, dtype: torch.dtype) -> Tensor:
    """Laid out by column, as the products that are added to it are."""
    return table.new_zeros(table.shape[::-1], dtype=dtype).T


def _add_gradient(gradient: Tensor, errors: Tensor, weights: Tensor, queries: Tensor) -> None:
    """Of the table (V,E), from rows with these errors (R,V) and these weights on their log p (R,)."""
    weighted = (weights[:, None] * queries).to(errors.dtype)
    gradient -= inner_products(weighted.T, errors.T).T
