"""The model's equations in ordinary PyTorch, every logit built: the benchmark's baseline and the tests' twin.

It shares the network's weights, its backbone and its search, and none of its heads' code.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.decoding.search import Hypothesis, beam_search
from gpg.evaluation.speed.workload import LEARNING_RATE
from gpg.model import ops
from gpg.model.backbones.base import Memory, Readout, Reorderable
from gpg.model.heads.edit import Edit
from gpg.model.heads.separable import SeparableEdit
from gpg.model.mixture import Mixture
from gpg.settings.schema import DecodeSettings, TrainSettings
from gpg.text.batches import Batch, StoredCandidates, make_batch
from gpg.text.store import TokenStore


def _gate_logit(network: Mixture, readout: Readout) -> Tensor:
    """(B,T,1); infinite where a model has one branch."""
    if network.gate is None:
        return torch.full_like(readout.state[..., :1], torch.inf if network.generates else -torch.inf)
    return network.gate(torch.cat([readout.state, readout.context], dim=-1))


def _edit_logits(
    head: Edit | SeparableEdit, table: Tensor, readout: Readout, states: Tensor, copies: Tensor
) -> Tensor:
    """For K source positions, (B,T or 1,K,H) and (B,T or 1,K,E) -> (B,T,K,V)."""
    if isinstance(head, Edit):
        relation = head.relation(head.from_state(readout.state)[:, :, None] + head.from_source(states))
    else:
        relation = head.of_state(readout.state)[:, :, None] + head.of_source(states)
    return (relation + readout.prior[:, :, None] + head.log_scale.exp() * copies) @ table.T


def plain_log_prob(network: Mixture, batch: Batch, candidates: Tensor | None = None) -> Tensor:
    """log p(y) over candidates (B,T,K), or over all positions: (B,T), zero on padding."""
    backbone, head, target = network.backbone, network.pointer, batch.target
    memory = backbone.encode(batch.source)
    readout = backbone.read(memory, F.pad(target[:, :-1], (1, 0), value=backbone.start))
    gate, real = _gate_logit(network, readout), (target != backbone.pad)[..., None]
    terms = []
    if network.generates:
        log_vocab = (readout.query @ memory.table.T).log_softmax(-1)
        terms.append(F.logsigmoid(gate) + log_vocab.gather(-1, target[..., None]))
    if head is not None:
        states, ids, log_attention = memory.states[:, None], memory.ids[:, None], readout.log_attention
        copies = memory.copies[:, None]
        if candidates is not None:
            positions, documents = (
                candidates.clamp(min=0),
                torch.arange(len(target), device=target.device)[:, None, None],
            )
            states, ids = memory.states[documents, positions], memory.ids[documents, positions]
            copies = memory.copies[documents, positions]
            log_attention = log_attention.gather(-1, positions).masked_fill(
                (candidates < 0) & real, -torch.inf
            )
        if isinstance(head, Edit | SeparableEdit):
            log_edits = _edit_logits(head, memory.table, readout, states, copies).log_softmax(-1)
            log_delta = log_edits.gather(-1, target[..., None, None].expand(*log_edits.shape[:3], 1))[..., 0]
        else:
            log_delta = (ids == target[..., None]).log()
        terms.append(F.logsigmoid(-gate) + log_attention + log_delta)
    return torch.cat(terms, dim=-1).logsumexp(-1) * real[..., 0]


def plain_step(
    network: Mixture,
    store: TokenStore,
    candidates: StoredCandidates,
    bf16: bool = False,
    log_prob: Callable[[Mixture, Batch, Tensor], Tensor] = plain_log_prob,
) -> Callable[[], None]:
    """What trains the network for one step on all of the store."""
    optimizer = torch.optim.AdamW(network.train().parameters(), LEARNING_RATE, fused=True)

    def step() -> None:
        batch = make_batch(store, np.arange(store.size), network.device)
        optimizer.zero_grad()
        with ops.using(ops.plain), torch.autocast(network.device.type, torch.bfloat16, enabled=bf16):
            loss = -log_prob(network, batch, candidates(network.backbone, batch)).sum()
        (loss / len(store.targets.values)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), TrainSettings().clip_norm)
        optimizer.step()

    return step


def plain_distribution(network: Mixture, memory: Memory, readout: Readout) -> Tensor:
    """The exact p(y) for every y: (B,T,V)."""
    head, p_gen = network.pointer, _gate_logit(network, readout).sigmoid()
    probs = p_gen * (readout.query @ memory.table.T).softmax(-1)
    attention = readout.log_attention.exp()
    if isinstance(head, Edit | SeparableEdit):
        logits = _edit_logits(head, memory.table, readout, memory.states[:, None], memory.copies[:, None])
        return probs + (1 - p_gen) * (attention[:, :, None] @ logits.softmax(-1))[:, :, 0]
    return probs.scatter_add(-1, memory.ids[:, None].expand_as(attention), (1 - p_gen) * attention)


class _State(NamedTuple):
    memory: Memory
    decoder: Reorderable

    def select(self, documents: Tensor, slots: Tensor) -> "_State":
        memory = self.memory.select(documents) if len(documents) < len(self.memory.ids) else self.memory
        return _State(memory, self.decoder.select(documents, slots))


@torch.inference_mode()
def plain_generate(network: Mixture, source: Tensor, settings: DecodeSettings) -> list[list[Hypothesis]]:
    """Searches for a batch of padded documents (B,S), with the exact sum."""
    backbone = network.backbone
    memory = backbone.encode(source)

    def step(last: Tensor, state: _State) -> tuple[Tensor, _State]:
        readout, decoder = backbone.step(state.memory, last, state.decoder)
        probs = plain_distribution(network, state.memory, readout)
        probs[..., backbone.pad] = 0
        return probs, _State(state.memory, decoder)

    start = torch.full_like(source[:, 0], backbone.start)
    return beam_search(step, _State(memory, backbone.begin(memory)), start, backbone.end, settings)
