"""Where a model runs."""

import torch

from gpg.errors import ConfigError


def choose_device(name: str = "auto") -> torch.device:
    """A GPU where there is one, unless `name` is "cpu" or "cuda"."""
    if name == "cuda" and not torch.cuda.is_available():
        raise ConfigError("compute.device is cuda, but PyTorch finds no GPU. Set it to auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
