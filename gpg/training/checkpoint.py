"""All that an interrupted training needs, in one safetensors file that is replaced by one rename.

It needs no random state: data order follows from the seed and the epoch, dropout from the seed and the step.
Frozen weights are left out: the prepared data has them.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from gpg.errors import DataError, first_line
from gpg.files import new_file
from gpg.model.weights import cpu_weights, load_weights

FORMAT_VERSION = 1

Point = dict[str, float]  # A step, and what was measured at it.


@dataclass
class Progress:
    step: int = 0
    best_step: int = 0
    best_loss: float | None = None
    bad_validations: int = 0
    # The training loss since the last point of the curve.
    loss_sum: float = 0.0
    tokens: int = 0
    curve: list[Point] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)  # Why a GPU left a faster path, if it did.
    seconds: float = field(default=0.0, compare=False)  # Spent on the steps so far, over all resumptions.


def save_checkpoint(
    path: Path,
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    best: dict[str, Tensor],
    progress: Progress,
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in cpu_weights(network, learned=True).items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor.cpu() for name, tensor in state.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "progress": json.dumps(asdict(progress))}
    with new_file(path) as temporary:
        temporary.write_bytes(save(tensors, metadata))


def load_checkpoint(
    path: Path, network: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[dict[str, Tensor], Progress]:
    """Restores the network and the optimizer, and returns the best weights so far and the progress."""
    try:
        with safe_open(path, "pt") as file:
            metadata, tensors = file.metadata() or {}, file.get_tensors()
        if metadata.get("format_version") != str(FORMAT_VERSION):
            raise DataError(
                f"{path}: not a checkpoint of format {FORMAT_VERSION}. Check the path, or upgrade."
            )
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, name = key.rsplit("/", 1)
            groups.setdefault(group, {})[name] = tensor.clone()
        load_weights(network, groups.pop("model"), learned=True)
    except (SafetensorError, RuntimeError) as error:
        raise DataError(
            f"{path}: not a checkpoint of this model ({first_line(error)}). Delete it to start afresh."
        ) from None
    best = groups.pop("best", {})
    state = {int(group.removeprefix("optimizer/")): values for group, values in groups.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return best, Progress(**json.loads(metadata["progress"]))
