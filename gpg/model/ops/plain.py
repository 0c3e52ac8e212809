"""The operations as they are defined, with every logit built."""

import torch
from torch import Tensor

from gpg.model.ops.decoder import Decoder, DecoderState


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor, wanted: Tensor | None = None) -> Tensor:
    log_probs = (queries @ table.T).to(table.dtype).log_softmax(-1)
    log_probs = log_probs.gather(-1, targets.expand(queries.shape[:-1])[..., None])[..., 0]
    return log_probs if wanted is None else log_probs.masked_fill(~wanted, 0)


def mixture_nll(
    queries: Tensor, log_weights: Tensor, table: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    log_probs = target_log_probs(queries, table, targets[:, None], log_weights != -torch.inf)
    return summed_nll(log_weights, log_probs), log_probs.detach()


def summed_nll(log_weights: Tensor, log_probs: Tensor) -> Tensor:
    """Of tokens whose terms have these weights and probabilities: (...,J) each."""
    padding = (log_weights == -torch.inf).all(-1)
    # A sum of nothing has no finite gradient, so padding gets terms, and then does not count.
    log_terms = (log_weights + log_probs).masked_fill(padding[..., None], 0)
    return -log_terms.logsumexp(-1).masked_fill(padding, 0).sum()


def mix_softmaxes(queries: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    return (weights[..., None] * (queries @ table.T).to(table.dtype).softmax(-1)).sum(1)


def run_decoder(decoder: Decoder, inputs: Tensor, state: DecoderState) -> tuple[Tensor, Tensor, Tensor]:
    steps = []
    for one in inputs.split(1, dim=1):
        log_attention, state = decoder.advance(one, state)
        steps.append((state.hidden, state.context, log_attention))
    hidden, context, log_attention = (torch.cat(part, dim=1) for part in zip(*steps, strict=True))
    return hidden, context, log_attention
