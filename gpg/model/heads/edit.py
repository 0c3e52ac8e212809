"""The paper's edit: point at a source word, and write it or another that a relation leads to."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gpg.model import ops
from gpg.model.backbones.base import Memory, Readout
from gpg.model.heads.base import Keys, Pointer
from gpg.model.heads.lexical import listed_probs, shortlists
from gpg.model.heads.relation import Relation
from gpg.model.softmax import add_softmaxes, row_chunks
from gpg.settings.schema import EditSettings

Index = tuple[Tensor, ...]  # Documents, steps and source positions of R rows.
ByStep = tuple[Tensor, Tensor]  # Each step's half of the relation's first layer, and its prior.
# A position's usual edit is that for a decoder state of zero, cut down to this many tokens.
USUAL_TOKENS = 4
# Roughly the log-odds of a copy against an edit. It only orders the work.
COPY_LEAD = 7.0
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


class Edit(Pointer):
    """delta = softmax((r(d, h_i) + s W[x_i]) W^T): one softmax over the vocabulary per step and position."""

    def __init__(self, hidden_size: int, embedding_size: int, settings: EditSettings) -> None:
        super().__init__()
        # The first layer over [d; h] is split, so that each half is computed once, not once per pair.
        self.from_state = nn.Linear(hidden_size, settings.relation_size)
        self.from_source = nn.Linear(hidden_size, settings.relation_size, bias=False)
        self.relation = Relation(settings.relation_size, embedding_size)
        self.log_scale = nn.Parameter(torch.tensor(math.log(settings.scale)))

    @torch.no_grad()
    def keys(self, memory: Memory, shortlist: int) -> Keys:
        """The source's half of the first layer, each position's usual edit, and its lexical shortlist."""
        keys = self.from_source(memory.states)
        if ops.fixed_shapes(keys.device):
            return (keys,)  # Nothing will be pruned or listed.
        queries = self.relation(self.from_state.bias + keys) + self.log_scale.exp() * memory.copies
        found = shortlists(queries.flatten(0, 1), memory.table, shortlist or USUAL_TOKENS)
        tokens, probs, log_others = (part.unflatten(0, memory.ids.shape) for part in found)
        usual = probs[..., :USUAL_TOKENS]
        if not shortlist:
            usual = usual / usual.sum(-1, keepdim=True)
        return keys, tokens[..., :USUAL_TOKENS], usual, tokens[..., :shortlist], log_others

    def _by_step(self, readout: Readout) -> ByStep:
        return self.from_state(readout.state), readout.prior

    def _queries(self, memory: Memory, keys: Tensor, by_step: ByStep, rows: Index) -> Tensor:
        document, step, position = rows
        if not torch.is_grad_enabled() and len(chunks := row_chunks(document)) > 1:
            # With nothing to keep for a gradient, the relation's layers stay small and in the cache.
            parts = ((document[chunk], step[chunk], position[chunk]) for chunk in chunks)
            return torch.cat([self._queries(memory, keys, by_step, part) for part in parts])
        # Flat lookups: their backward pass is faster than that of indexing, and repeatable.
        first, prior = (F.embedding(document * part.shape[1] + step, part.flatten(0, 1)) for part in by_step)
        key, pointed = (
            F.embedding(document * part.shape[1] + position, part.flatten(0, 1))
            for part in (keys, memory.copies)
        )
        return self.relation(first + key) + prior + self.log_scale.exp() * pointed

    def shifts(self, state: Tensor, keys: Tensor, copies: Tensor, positions: Tensor | None = None) -> Tensor:
        """r(d, h_i) + s W[x_i], which pointing adds to the prior, at all positions or at these: (B,T,J,E)."""
        if positions is None:
            keys, copies = keys[:, None], copies[:, None]
        else:
            flat = positions + keys.shape[1] * torch.arange(len(keys), device=keys.device)[:, None, None]
            keys, copies = (F.embedding(flat, part.flatten(0, 1)) for part in (keys, copies))
        return self.relation(self.from_state(state)[:, :, None] + keys) + self.log_scale.exp() * copies

    def candidate_queries(self, memory: Memory, readout: Readout, positions: Tensor) -> Tensor | None:
        if type(self).log_terms is not Edit.log_terms:
            return None  # A subclass that scores in its own way must be trained in that way.
        shifts = self.shifts(readout.state, self.from_source(memory.states), memory.copies, positions)
        return readout.prior[:, :, None] + shifts

    def log_terms(
        self,
        memory: Memory,
        readout: Readout,
        target: Tensor,
        log_weight: Tensor,
        log_rest: Tensor,
        skip_below: float,
    ) -> Tensor:
        keys, by_step = self.from_source(memory.states), self._by_step(readout)

        def fill(terms: Tensor, wanted: Tensor) -> Tensor:
            rows = wanted.nonzero(as_tuple=True)
            queries = self._queries(memory, keys, by_step, rows)
            log_edit = ops.target_log_probs(queries, memory.table, target[rows[:2]])
            return terms.index_put(rows, log_weight[rows] + log_edit)

        # Compared so that a NaN weight is kept, and reaches the loss.
        wanted, terms = log_weight != -torch.inf, torch.full_like(log_weight, -torch.inf)
        if skip_below:
            # First the most promising term: the heaviest copy of the target, or else the heaviest position.
            promise = log_weight.detach() + COPY_LEAD * (target[..., None] == memory.ids[:, None])
            best = wanted & torch.zeros_like(wanted).scatter_(-1, promise.argmax(-1, keepdim=True), True)
            terms = fill(terms, best)
            floor = torch.logaddexp(log_rest, terms.amax(-1)).detach()[..., None] + math.log(skip_below)
            # An edit's probability is at most 1, so most terms are ruled out by their weight alone.
            wanted = wanted & ~best & (log_weight > floor)
            wanted &= log_weight + self._log_ceiling(memory, keys, by_step, target, wanted) > floor
        return fill(terms, wanted)

    @torch.no_grad()
    def _log_ceiling(
        self, memory: Memory, keys: Tensor, by_step: ByStep, target: Tensor, wanted: Tensor
    ) -> Tensor:
        """An upper bound on log delta, from a softmax over the target and the pointed word alone."""
        rows = wanted.nonzero(as_tuple=True)
        written, pointed = target[rows[:2]], memory.ids[rows[0], rows[2]]
        queries = self._queries(memory, keys, by_step, rows)
        lead = (queries * (memory.table[written] - memory.table[pointed])).sum(-1)
        return lead.new_zeros(wanted.shape).index_put(rows, F.logsigmoid(lead) * (written != pointed))

    def add_to(
        self, probs: Tensor, memory: Memory, keys: Keys, readout: Readout, weight: Tensor, skip_mass: float
    ) -> None:
        if ops.fixed_shapes(probs.device) or not (skip_mass or keys[3].shape[-1]):
            self._add_all(probs, memory, keys[0], readout, weight)
        else:
            self._add_heavy(probs, memory, keys, readout, weight, skip_mass)

    def _add_all(self, probs: Tensor, memory: Memory, keys: Tensor, readout: Readout, weight: Tensor) -> None:
        size = max(1, EXACT_ROWS[probs.device.type] // weight[0].numel())
        for start in range(0, len(probs), size):
            some = slice(start, start + size)
            shifts = self.shifts(readout.state[some], keys[some], memory.copies[some])
            queries = (readout.prior[some, :, None] + shifts).flatten(0, 1)
            mixed = ops.mix_softmaxes(queries, weight[some].flatten(0, 1), memory.table)
            probs[some] += mixed.unflatten(0, shifts.shape[:2])

    def _add_heavy(
        self, probs: Tensor, memory: Memory, keys: Keys, readout: Readout, weight: Tensor, skip_mass: float
    ) -> None:
        by_source, tokens, shares, listed, log_others = keys
        skipped = light_positions(weight, skip_mass, PARTS_IF_LISTED if listed.shape[-1] else PARTS)
        # A light position gets its usual edit, which is near what its true edit does.
        usual = ((weight * skipped)[..., None] * shares[:, None]).flatten(2)
        probs.scatter_add_(-1, tokens.flatten(1)[:, None].expand_as(usual), usual)
        rows = (~skipped).nonzero(as_tuple=True)
        queries = self._queries(memory, by_source, self._by_step(readout), rows)
        owners = rows[0] * weight.shape[1] + rows[1]
        if listed.shape[-1]:
            tokens = listed[rows[0], rows[2]]
            edits = weight[rows][:, None] * listed_probs(
                queries, memory.table, tokens, log_others[rows[0], rows[2]]
            )
            probs.view(-1).index_add_(
                0, (owners[:, None] * probs.shape[-1] + tokens).flatten(), edits.flatten()
            )
        else:
            add_softmaxes(probs.flatten(0, 1), owners, weight[rows], queries, memory.table)
