"""One update of the weights, on one device or shared among several."""

import math

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor

from gpg.model.backbones.base import Candidates
from gpg.model.device import choose_device
from gpg.model.mixture import Mixture
from gpg.settings.schema import ComputeSettings, Kernels, Precision, TrainSettings
from gpg.text.store import Rows, TokenStore
from gpg.training.gradients import Gradients
from gpg.training.objective import Objective


def choose_precision(compute: ComputeSettings) -> Precision:
    if compute.precision != "auto":
        return compute.precision
    on_gpu = choose_device(compute.device).type == "cuda"
    return "bf16" if on_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"


def make_accelerator(compute: ComputeSettings) -> Accelerator:
    on_cpu, bf16 = choose_device(compute.device).type == "cpu", choose_precision(compute) == "bf16"
    return Accelerator(cpu=on_cpu, mixed_precision="bf16" if bf16 else "no")


class Updater:
    def __init__(
        self,
        network: Mixture,
        settings: TrainSettings,
        accelerator: Accelerator,
        candidates: Candidates | None = None,
        skip_below: float = 0.0,
        kernels: Kernels = "auto",
    ) -> None:
        self.settings, self.accelerator = settings, accelerator
        network.to(accelerator.device)
        if accelerator.num_processes > 1:
            broadcast([weight.data for weight in network.parameters()])
        objective = Objective(
            network, settings, candidates, skip_below, accelerator.mixed_precision == "bf16"
        )
        pairs = math.ceil(settings.batch_size / accelerator.num_processes)
        self.gradients, self.learned = Gradients(objective, pairs, kernels == "plain"), objective.learned()
        pretrained = set(network.backbone.pretrained())
        share = (settings.backbone_rate or settings.learning_rate) / settings.learning_rate
        groups = [
            {"params": [weight for weight in self.learned if weight not in pretrained], "share": 1.0},
            {"params": [weight for weight in self.learned if weight in pretrained], "share": share},
        ]
        self.optimizer = torch.optim.AdamW(
            groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    def __call__(self, store: TokenStore, rows: Rows, learning_rate: float) -> tuple[Tensor, int]:
        """Returns the negative log-likelihood of the whole batch, still on the device, and its tokens.

        If a gradient is not finite, it returns NaN, and the weights are no longer of use.
        """
        accelerator = self.accelerator
        tokens = int((store.targets.starts[rows + 1] - store.targets.starts[rows]).sum())
        mine = rows[accelerator.process_index :: accelerator.num_processes]
        if len(mine):
            nll = self.gradients(store, mine, tokens)
        else:
            self.gradients.clear()
            nll = self.learned[0].new_zeros(())
        if accelerator.num_processes > 1:
            nll = self._sum_over_processes(nll, replayed=len(mine) > 0 and self.gradients.path == "graphs")
        norm = torch.nn.utils.clip_grad_norm_(self.learned, self.settings.clip_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["share"]
        self.optimizer.step()
        return nll + 0 * norm, tokens

    def _sum_over_processes(self, nll: Tensor, replayed: bool) -> Tensor:
        """Sums the gradients too, in one exchange after the backward pass.

        DistributedDataParallel exchanges them during that pass, which a process could then not replay as a
        graph, nor begin again on a safer path.
        """
        weights, zero, one = self.learned, nll.new_zeros(1), nll.new_ones(1)
        gradients = [zero.expand(w.numel()) if w.grad is None else w.grad.flatten() for w in weights]
        have = torch.cat([zero if weight.grad is None else one for weight in weights])
        parts = [*gradients, have, nll[None]]
        *gradients, have, nll = self.accelerator.reduce(torch.cat(parts), "sum").split(list(map(len, parts)))
        # A weight that no process used gets no gradient, or it would decay. Asking the device is a wait, and
        # a graph need not ask: it uses the same weights for every batch.
        used = [weight.grad is not None for weight in weights]
        if not replayed and not all(used):
            used = (have > 0).tolist()
        for weight, gradient, is_used in zip(weights, gradients, used, strict=True):
            weight.grad = gradient.view_as(weight) if is_used else None
        return nll[0]
