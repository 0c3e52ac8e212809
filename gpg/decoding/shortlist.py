"""The next token's distribution from one softmax over the vocabulary, where edits start from the generator.

An edit is then p_vocab(y) exp(shift_i . W[y]) / Z_i. The shift is applied to a shortlist of pieces and
taken as zero for the rest. That has no bound on its error, but is exact if every piece is on the list.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from gpg.config import DecodeSettings
from gpg.model.backbone import Memory, Readout
from gpg.model.heads import Edit, Keys, light_positions
from gpg.model.mixture import Mixture
from gpg.model.softmax import largest


class Shortlisted(NamedTuple):
    """Stands in for the network in the search."""

    network: Mixture
    edit: Edit
    size: int

    def keys(self, memory: Memory) -> Keys:
        return (self.edit.from_source(memory.states),)

    def distribution(
        self, memory: Memory, keys: Keys, readout: Readout, skip_mass: float, pointing: float
    ) -> Tensor:
        log_gen, log_not_gen = self.network.log_gate(readout, pointing)
        weight = (log_not_gen[..., None] + readout.log_attention).exp()
        probs = readout.query @ memory.table.T
        torch.softmax(probs, -1, out=probs)

        # Pieces that are pointed at make the list, however unlikely the generator finds them.
        ranking = probs.scatter_add(-1, memory.ids[:, None].expand_as(weight), weight)
        _, listed = largest(ranking, min(self.size, probs.shape[-1]))
        on_list = probs.gather(-1, listed)
        off_list = probs.scatter_(-1, listed, 0).sum(-1, keepdim=True)

        shares, positions = _heavy(readout.log_attention, light_positions(weight, skip_mass))
        shifts = self.edit.shifts(memory, keys[0], readout, positions) @ memory.table[listed].mT
        # Each position's edit, over the list and one entry for all other pieces: (B,T,J,size+1).
        unshifted = torch.cat([on_list, off_list], dim=-1).clamp(min=torch.finfo(probs.dtype).tiny)
        edits = (unshifted.log()[:, :, None] + F.pad(shifts, (0, 1))).softmax(-1)
        mixed = log_not_gen.exp()[..., None] * (shares[..., None] * edits).sum(2)
        if self.network.generates:
            mixed += log_gen.exp()[..., None] * unshifted
        return probs.mul_(mixed[..., -1:] / unshifted[..., -1:]).scatter_(-1, listed, mixed[..., :-1])


def _heavy(log_attention: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
    """The attention shared out among the positions that are not light, and those positions: (B,T,J) each."""
    kept, positions = log_attention.masked_fill(light, -torch.inf).topk(int((~light).sum(-1).max()))
    return kept.softmax(-1), positions


def scorer(network: Mixture, settings: DecodeSettings) -> Mixture | Shortlisted:
    """What gives the search its distributions."""
    size, pointer = settings.shortlist, network.pointer
    if size and network.backbone.edits_from_query and isinstance(pointer, Edit) and not settings.source_only:
        return Shortlisted(network, pointer, size)
    return network
