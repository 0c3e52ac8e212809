"""What the mixture needs from a head: delta(y | x_i), the result of pointing at source position i."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from gpg.model.backbones.base import Memory, Readout

Keys = tuple[Tensor, ...]  # Each (B,S,...).


class Pointer(nn.Module, ABC):
    def keys(self, memory: Memory, shortlist: int) -> Keys:
        """What decoding can compute once per document. A head may keep each edit to `shortlist` tokens."""
        return ()

    def candidate_queries(self, memory: Memory, readout: Readout, positions: Tensor) -> Tensor | None:
        """If delta is softmax(query @ table.T), the queries of these positions: (B,T,K) -> (B,T,K,E).

        Training then takes them in place of `log_terms`, which is faster. Any other head gives None.
        """
        return None

    @abstractmethod
    def log_terms(
        self,
        memory: Memory,
        readout: Readout,
        target: Tensor,
        log_weight: Tensor,
        log_rest: Tensor,
        skip_below: float,
    ) -> Tensor:
        """log_weight + log delta(target | x_i): (B,T,S). A weight of zero costs nothing.

        A term may be left out if it is surely under `skip_below` times the target's probability,
        of which `log_rest` (B,T) is the part that does not come from pointing.
        """

    @abstractmethod
    def add_to(
        self, probs: Tensor, memory: Memory, keys: Keys, readout: Readout, weight: Tensor, skip_mass: float
    ) -> None:
        """probs (B,T,V) += sum_i weight_i delta(. | x_i), with at most `skip_mass` of it misplaced."""


def add_copies(probs: Tensor, memory: Memory, weight: Tensor) -> None:
    probs.scatter_add_(-1, memory.ids[:, None].expand_as(weight), weight)
