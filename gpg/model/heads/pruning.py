"""The fast forms of `Edit`, which spend a softmax over the vocabulary only on the positions that matter.

`keys`, `log_terms` and `add_to` are its methods, and `Pointer` says what each does.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.model import ops
from gpg.model.backbones.base import Memory, Readout
from gpg.model.heads.base import Index, Keys, chunks_of, rows_of, terms_that_count
from gpg.model.heads.lexical import listed_probs, shortlists
from gpg.model.softmax import add_softmaxes

if TYPE_CHECKING:
    from gpg.model.heads.edit import Edit

ByStep = tuple[Tensor, Tensor]  # Each step's half of the relation's first layer, and its prior.
# A position's usual edit is that for a decoder state of zero, cut down to this many tokens.
USUAL_TOKENS = 4
# A pruned position weighs at most one part of the pruned mass. Listed edits are cheap, so fewer are pruned.
PARTS, PARTS_IF_LISTED = 10, 30
# Decoding's exact sum holds the relation's layers for about this many rows at a time, or for one document.
EXACT_ROWS = {"cpu": 4096, "cuda": 65536, "meta": 65536}


def light_positions(weight: Tensor, mass: float, parts: int = PARTS) -> Tensor:
    """The lightest positions that together weigh at most `mass`, and each one part of it. Never all."""
    ordered, order = weight.sort(-1)
    light = (ordered.cumsum(-1) <= mass) & (ordered <= mass / parts)
    light[..., -1] = False
    return torch.empty_like(light).scatter_(-1, order, light)


@torch.no_grad()
def keys(head: "Edit", memory: Memory, shortlist: int) -> Keys:
    """The source's half of the first layer, each position's usual edit, and its lexical shortlist."""
    by_source = head.from_source(memory.states)
    if ops.fixed_shapes(by_source.device):
        return (by_source,)  # Nothing will be pruned or listed.
    at_zero = head.from_state(torch.zeros_like(memory.states[:1, :1]))
    queries = head.relation(at_zero + by_source) + head.log_scale.exp() * memory.copies
    found = shortlists(queries.flatten(0, 1), memory.table, shortlist or USUAL_TOKENS)
    tokens, probs, log_others = (part.unflatten(0, memory.ids.shape) for part in found)
    usual = probs[..., :USUAL_TOKENS]
    if not shortlist:
        usual = usual / usual.sum(-1, keepdim=True)
    return by_source, tokens[..., :USUAL_TOKENS], usual, tokens[..., :shortlist], log_others


def log_terms(
    head: "Edit",
    memory: Memory,
    readout: Readout,
    target: Tensor,
    log_weight: Tensor,
    log_rest: Tensor,
    skip_below: float,
) -> Tensor:
    by_source, by_step = head.from_source(memory.states), (head.from_state(readout.state), readout.prior)

    def score(rows: Index) -> Tensor:
        queries = _queries(head, memory, by_source, by_step, rows)
        return ops.target_log_probs(queries, memory.table, target[rows[:2]])

    @torch.no_grad()
    def log_ceiling(wanted: Tensor) -> Tensor:
        """An upper bound on log delta, from a softmax over the target and the pointed word alone."""
        ceiling = log_weight.new_zeros(wanted.shape)
        for rows in chunks_of(wanted.nonzero(as_tuple=True)):  # Nearly all may be wanted.
            written, pointed = target[rows[:2]], memory.ids[rows[0], rows[2]]
            gap = F.embedding(written, memory.table) - F.embedding(pointed, memory.table)
            lead = (_queries(head, memory, by_source, by_step, rows) * gap).sum(-1)
            ceiling[rows] = (F.logsigmoid(lead) * (written != pointed)).to(ceiling.dtype)
        return ceiling

    return terms_that_count(score, memory, target, log_weight, log_rest, skip_below, log_ceiling)


def add_to(
    head: "Edit",
    probs: Tensor,
    memory: Memory,
    keys: Keys,
    readout: Readout,
    weight: Tensor,
    skip_mass: float,
) -> None:
    if ops.fixed_shapes(probs.device) or not (skip_mass or keys[3].shape[-1]):
        _add_all(head, probs, memory, keys[0], readout, weight)
        return
    by_source, tokens, shares, listed, log_others = keys
    skipped = light_positions(weight, skip_mass, PARTS_IF_LISTED if listed.shape[-1] else PARTS)
    # A light position gets its usual edit, which is near what its true edit does.
    usual = ((weight * skipped)[..., None] * shares[:, None]).flatten(2)
    probs.scatter_add_(-1, tokens.flatten(1)[:, None].expand_as(usual), usual)
    rows = (~skipped).nonzero(as_tuple=True)
    queries = _queries(head, memory, by_source, (head.from_state(readout.state), readout.prior), rows)
    owners = rows[0] * weight.shape[1] + rows[1]
    if listed.shape[-1]:
        tokens = listed[rows[0], rows[2]]
        edits = weight[rows][:, None] * listed_probs(
            queries, memory.table, tokens, log_others[rows[0], rows[2]]
        )
        probs.view(-1).index_add_(0, (owners[:, None] * probs.shape[-1] + tokens).flatten(), edits.flatten())
    else:
        add_softmaxes(probs.flatten(0, 1), owners, weight[rows], queries, memory.table)


def _add_all(
    head: "Edit", probs: Tensor, memory: Memory, by_source: Tensor, readout: Readout, weight: Tensor
) -> None:
    size = max(1, EXACT_ROWS[probs.device.type] // weight[0].numel())
    for start in range(0, len(probs), size):
        some = slice(start, start + size)
        shifts = head.shifts(readout.state[some], by_source[some], memory.copies[some])
        queries = (readout.prior[some, :, None] + shifts).flatten(0, 1)
        mixed = ops.mix_softmaxes(queries, weight[some].flatten(0, 1), memory.table)
        probs[some] += mixed.unflatten(0, shifts.shape[:2])


def _queries(head: "Edit", memory: Memory, by_source: Tensor, by_step: ByStep, rows: Index) -> Tensor:
    if not torch.is_grad_enabled() and len(chunks := list(chunks_of(rows))) > 1:
        # With nothing to keep for a gradient, the relation's layers stay small and in the cache.
        return torch.cat([_queries(head, memory, by_source, by_step, chunk) for chunk in chunks])
    document, step, position = rows
    first, prior = (rows_of(part, document, step) for part in by_step)
    key, pointed = (rows_of(part, document, position) for part in (by_source, memory.copies))
    return head.relation(first + key) + prior + head.log_scale.exp() * pointed
