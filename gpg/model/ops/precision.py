"""Autocast, on any device: `meta` has none."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def product_dtype(like: Tensor) -> torch.dtype:
    """The type in which a matrix product with this tensor would now run."""
    device = like.device.type
    mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if mixed and like.dtype != torch.float64 else like.dtype


def full_precision(device: torch.device) -> AbstractContextManager:
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    return torch.autocast(device.type, enabled=False)
