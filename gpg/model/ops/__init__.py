"""The operations that hold nearly all of the work, and the one place that chooses their form.

- `plain` is each definition in a few lines, with every logit built. Tests hold the other forms to it.
- `cpu` computes only the rows that count, a chunk at a time. It is ordinary PyTorch and needs little memory,
  so it is also what a GPU falls back on.
- `cuda` has shapes that do not depend on the data and never reads from the device, so that a CUDA graph can
  replay it. Its kernels keep no logits in memory.

Shapes: N tokens, J terms of each, V vocabulary, E embedding.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import torch
from torch import Tensor

from gpg.model.ops import cpu
from gpg.model.ops import plain as plain
from gpg.model.ops.decoder import Decoder, DecoderState
from gpg.settings.schema import Kernels

OLDEST_CARD = (8, 0)  # Before the A100 there is no bf16 or TF32, and the kernels would be slow.

_forced: ModuleType | None = None


def form_on(device: torch.device) -> ModuleType:
    if _forced:
        return _forced
    if device.type == "cpu" or is_too_old(device):
        return cpu
    from gpg.model.ops import cuda  # Imported late, so that a CPU starts sooner.

    return cuda


def is_too_old(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device) < OLDEST_CARD


def use(form: ModuleType | None) -> None:
    """From now on this process runs that form on every device. None lets the device choose."""
    global _forced
    _forced = form


def choose(setting: Kernels) -> None:
    """Applies `compute.kernels` to this process."""
    if setting == "plain":
        use(cpu)


@contextmanager
def using(form: ModuleType | None) -> Iterator[None]:
    before = _forced
    use(form)
    try:
        yield
    finally:
        use(before)


def fixed_shapes(device: torch.device) -> bool:
    """Whether the form there computes every term, where another would pick out those that matter."""
    return form_on(device) is not cpu


def target_log_probs(queries: Tensor, table: Tensor, targets: Tensor, wanted: Tensor | None = None) -> Tensor:
    """log softmax(queries @ table.T)[targets], or 0 where not wanted: (...,E), (V,E), (...) -> (...)."""
    return form_on(table.device).target_log_probs(queries, table, targets, wanted)


def mixture_nll(
    queries: Tensor, log_weights: Tensor, table: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    """-log sum_j weight_j softmax(query_j @ table.T)[target], summed over the tokens.

    It takes (N,J,E), (N,J), (V,E) and (N,), and a token with no weight is padding. It also gives each term's
    `target_log_probs` (N,J), with no gradient.
    """
    return form_on(table.device).mixture_nll(queries, log_weights, table, targets)


def mix_softmaxes(queries: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    """sum_j weight_j softmax(query_j @ table.T), with no gradient: (N,J,E), (N,J), (V,E) -> (N,V)."""
    with torch.no_grad():
        return form_on(table.device).mix_softmaxes(queries, weights, table)


def run_decoder(decoder: Decoder, inputs: Tensor, state: DecoderState) -> tuple[Tensor, Tensor, Tensor]:
    """`decoder.advance` over all steps (B,T,I): each one's hidden state, context and log attention."""
    return form_on(inputs.device).run_decoder(decoder, inputs, state)
