"""Updates two models on two paths, alone or under a launcher, and saves their weights and losses."""

import sys
from itertools import product

import numpy as np
import torch
import toy
from safetensors.torch import save_file

from gpg.model import ops
from gpg.model.ops import cuda
from gpg.settings.schema import ComputeSettings, TrainSettings
from gpg.training.update import Updater, make_accelerator

draw = np.random.default_rng(0).integers
store = toy.store_of(*([draw(2, 40, draw(1, 12)).tolist() for _ in range(9)] for _ in range(2)))
accelerator = make_accelerator(ComputeSettings(device="cpu"))
result = {"processes": torch.tensor(accelerator.num_processes)}
for variant, form in product(("gpg", "gpg_ptr"), (ops.cpu, cuda)):
    ops.use(form)
    network = toy.random_network(variant).double()
    update = Updater(network, TrainSettings(batch_size=5), accelerator, toy.by_embedding(3))
    # Five pairs do not halve, and one pair leaves a process with none.
    losses = [update(store, np.array(rows), 0.01)[0].item() for rows in ([0, 1, 2, 3, 4], [5], [6, 7, 8, 0])]
    assert update.gradients.path == ("plain" if form is ops.cpu else "graphs")
    label = f"{variant}.{update.gradients.path}"
    result |= {f"{label}.{name}": weight for name, weight in network.state_dict().items()}
    result[f"{label}.losses"] = torch.tensor(losses)
if accelerator.is_main_process:
    save_file(result, sys.argv[1])
accelerator.end_training()
