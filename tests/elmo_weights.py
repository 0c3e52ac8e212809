"""Random ELMo models in AllenNLP's official format."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gpg.training.align.elmo.options import Options

_OFFICIAL_CNN = {
    "characters": 16,
    "filters": [(1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024)],
}
SMALL: dict[str, Any] = {"cell": 1024, "projection": 128, "highways": 1, **_OFFICIAL_CNN}
ORIGINAL: dict[str, Any] = {"cell": 4096, "projection": 512, "highways": 2, **_OFFICIAL_CNN}


def write_elmo(
    folder: Path,
    *,
    cell: int = 32,
    projection: int = 8,
    characters: int = 4,
    filters: Sequence[tuple[int, int]] = ((1, 4), (2, 4), (5, 8)),
    highways: int = 2,
    activation: str = "relu",
    cell_clip: float | None = 3,
    projection_clip: float | None = 3,
    seed: int = 0,
) -> Path:
    """Writes options.json and weights.hdf5, tiny unless given SMALL or ORIGINAL, and returns the folder."""
    options = {
        "lstm": {
            "use_skip_connections": True,
            "projection_dim": projection,
            "cell_clip": cell_clip,
            "proj_clip": projection_clip,
            "dim": cell,
            "n_layers": 2,
        },
        "char_cnn": {
            "activation": activation,
            "filters": filters,
            "n_highway": highways,
            "embedding": {"dim": characters},
            "n_characters": 262,
            "max_characters_per_token": 50,
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "options.json").write_text(json.dumps(options))
    generator = np.random.default_rng(seed)
    with h5py.File(folder / "weights.hdf5", "w") as file:
        for name, shape in Options.model_validate(options).shapes().items():
            file[name] = generator.standard_normal(shape, dtype=np.float32) * _scale(name, shape)
    return folder


def _scale(name: str, shape: tuple[int, ...]) -> float:
    """Large enough that both clips fire, and small enough that the LSTM does not amplify rounding errors."""
    if name == "char_embed" or len(shape) == 1:
        return 1.0
    gain = {"W_P_0": 4.0, "W_0": 0.4}.get(name.rpartition("/")[2], 1.0)
    return gain / math.sqrt(math.prod(shape[:-1]))
