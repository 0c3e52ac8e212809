"""A network's tensors by name, each once, however many modules share it."""

from collections.abc import Mapping

from torch import Tensor, nn


def _named(network: nn.Module, learned: bool) -> dict[str, Tensor]:
    return {
        name: weight for name, weight in network.named_parameters() if weight.requires_grad or not learned
    }


def cpu_weights(network: nn.Module, learned: bool = False) -> dict[str, Tensor]:
    """Copies of all weights, or of those that learn."""
    return {name: weight.detach().to("cpu", copy=True) for name, weight in _named(network, learned).items()}


def load_weights(network: nn.Module, weights: Mapping[str, Tensor], learned: bool = False) -> None:
    """Takes what `cpu_weights` gave. As in PyTorch, weights that do not fit are a RuntimeError."""
    foreign = network.load_state_dict(weights, strict=False).unexpected_keys
    if wrong := [*foreign, *sorted(_named(network, learned).keys() - weights.keys())]:
        raise RuntimeError(f"{len(wrong)} weights are unknown or missing, such as {wrong[0]}")
