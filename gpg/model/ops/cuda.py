"""The operations for a GPU: no shape depends on the data, and nothing is read from the device.

A target's probability is sigmoid(its logit - log sum exp of all other logits). Only that sum needs a kernel,
and its gradients are those of attention with the table as keys and values. A sure target's gradient then
vanishes with the sigmoid's, and is never the difference of two rounded numbers.

Rows that do not count stay in the tensors. They are moved to the end, and the kernels stop before them.

Shapes: R rows, N tokens, J terms of each, V vocabulary, E embedding.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.model.ops import kernels, plain, recurrence
from gpg.model.ops.precision import full_precision, product_dtype

run_decoder = recurrence.run_decoder


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor, wanted: Tensor | None = None) -> Tensor:
    if wanted is None:
        wanted = queries.new_ones(queries.shape[:-1], dtype=torch.bool)
    dtype = product_dtype(table)
    with full_precision(table.device):
        queries = queries.to(table.dtype)
        own = (queries * F.embedding(targets, table)).sum(-1)
        others = _log_sums(queries, table, targets.expand_as(wanted), wanted, dtype)
        return F.logsigmoid(own - others).masked_fill(~wanted, 0)


def mixture_nll(
    queries: Tensor, log_weights: Tensor, table: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    log_probs = target_log_probs(queries, table, targets[:, None], log_weights != -torch.inf)
    return plain.summed_nll(log_weights, log_probs), log_probs.detach()


def mix_softmaxes(queries: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    dtype = product_dtype(table)
    with full_precision(table.device):
        queries, table = queries.to(dtype), table.to(dtype)
        nothing = torch.full_like(weights, -1, dtype=torch.long)
        offsets = weights.log() - _log_sums(queries, table, nothing, weights != 0, dtype)
        return kernels.sum_of_exps(queries, table, offsets)


def _log_sums(queries: Tensor, table: Tensor, left_out: Tensor, wanted: Tensor, dtype: torch.dtype) -> Tensor:
    """log sum exp of each wanted row's logits, but for that of one token. Other rows get finite numbers."""
    if not torch.is_grad_enabled():
        queries, table = queries.detach(), table.detach()
    flat = _LogSums.apply(queries.flatten(0, -2), table, left_out.flatten(), wanted.flatten(), dtype)
    return flat.view(wanted.shape)


class _LogSums(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, table: Tensor, left_out: Tensor, wanted: Tensor, dtype: torch.dtype
    ) -> Tensor:
        # Wanted rows fill the places from the front, and the others from the back.
        places = torch.where(wanted, wanted.cumsum(0) - 1, len(wanted) - (~wanted).cumsum(0))
        count = wanted.sum(dtype=torch.int32)
        rows = _moved(queries.to(dtype), places), table.to(dtype), _moved(left_out.int(), places), count
        if not any(ctx.needs_input_grad):
            return kernels.log_sums(*rows)[places]
        log_sums, means = kernels.log_sums_and_means(*rows)
        ctx.save_for_backward(places, log_sums, means, *rows)
        return log_sums[places]

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        places, log_sums, means, *rows = ctx.saved_tensors
        of_table = None
        if ctx.needs_input_grad[1]:
            of_table = kernels.table_gradient(*rows, log_sums, _moved(upstream, places))
        return upstream[:, None] * means[places], of_table, None, None, None


def _moved(rows: Tensor, places: Tensor) -> Tensor:
    return rows.new_empty(rows.shape).index_copy_(0, places, rows)
