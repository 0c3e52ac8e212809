"""Keeps each piece's lexical shortlist, so that a search makes it only when a source first has the piece.

Which edits are likely depends on the word, and hardly on the words around it. So an LSTM's list is made from
the piece read alone, which spares a softmax over the vocabulary for each source position.
"""

from threading import Lock

import torch
from torch import Tensor

from gpg.model import ops
from gpg.model.backbones.base import Memory
from gpg.model.heads.base import Keys
from gpg.model.heads.edit import Edit
from gpg.model.mixture import Mixture


class PieceKeys:
    """For one network, whose weights must no longer change. Threads may share it."""

    def __init__(self, network: Mixture) -> None:
        self.network, self._lock = network, Lock()
        # By the lists' size, with a row for each piece. The first says whether its list is made.
        self._tables: dict[int, list[Tensor]] = {}

    def __call__(self, memory: Memory, shortlist: int) -> Keys:
        """As `Mixture.keys`."""
        network, head, vocabulary = self.network, self.network.pointer, len(memory.table)
        is_listed = shortlist and not ops.fixed_shapes(network.device)
        if not (is_listed and isinstance(head, Edit) and head.shifts_prior):
            return network.keys(memory, shortlist)
        new = memory.ids.unique()
        with self._lock:
            if tables := self._tables.get(shortlist):
                new = new[~tables[0][new]]
            if len(new):
                lists = head.keys(network.backbone.encode(new[:, None]), shortlist)[1:]
                rows = [torch.ones_like(new, dtype=torch.bool), *(part[:, 0] for part in lists)]
                tables = tables or [part.new_zeros(vocabulary, *part.shape[1:]) for part in rows]
                for table, part in zip(tables, rows, strict=True):
                    table[new] = part
                self._tables[shortlist] = tables
        return head.from_source(memory.states), *(table[memory.ids] for table in self._tables[shortlist][1:])
