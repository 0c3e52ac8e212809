"""The options file of an ELMo model, and the arrays that it promises in the weights file."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from gpg.errors import DataError

CHARACTERS = 261  # The 256 bytes and five marks.
WORD_LENGTH = 50  # In characters, with the marks and padding.


class LstmOptions(BaseModel, frozen=True):
    dim: PositiveInt
    projection_dim: PositiveInt
    cell_clip: NonNegativeFloat | None
    proj_clip: NonNegativeFloat | None
    n_layers: Literal[2]
    use_skip_connections: Literal[True]


class EmbeddingOptions(BaseModel, frozen=True):
    dim: PositiveInt


class CnnOptions(BaseModel, frozen=True):
    activation: Literal["relu", "tanh"]
    embedding: EmbeddingOptions
    # Each is a width and the number of filters that have it.
    filters: Annotated[
        list[tuple[Annotated[int, Field(gt=0, le=WORD_LENGTH)], PositiveInt]], Field(min_length=1)
    ]
    n_highway: NonNegativeInt
    max_characters_per_token: Literal[50]


class Options(BaseModel, frozen=True):
    """The keys are AllenNLP's. Other keys describe ELMo's training, and are ignored."""

    lstm: LstmOptions
    char_cnn: CnnOptions

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each array in the weights file."""
        cnn, cell, projection = self.char_cnn, self.lstm.dim, self.lstm.projection_dim
        features = sum(count for _, count in cnn.filters)
        shapes: dict[str, tuple[int, ...]] = {"char_embed": (CHARACTERS, cnn.embedding.dim)}
        for index, (width, count) in enumerate(cnn.filters):
            shapes[f"CNN/W_cnn_{index}"] = (1, width, cnn.embedding.dim, count)
            shapes[f"CNN/b_cnn_{index}"] = (count,)
        for index in range(cnn.n_highway):
            for part in ("carry", "transform"):
                shapes[f"CNN_high_{index}/W_{part}"] = (features, features)
                shapes[f"CNN_high_{index}/b_{part}"] = (features,)
        shapes["CNN_proj/W_proj"] = (features, projection)
        shapes["CNN_proj/b_proj"] = (projection,)
        for layer in range(self.lstm.n_layers):
            for group in lstm_groups(layer):
                shapes[f"{group}/W_0"] = (2 * projection, 4 * cell)
                shapes[f"{group}/B"] = (4 * cell,)
                shapes[f"{group}/W_P_0"] = (cell, projection)
        return shapes


def lstm_groups(layer: int) -> list[str]:
    """Where the weights file keeps a layer's forward and backward LSTM."""
    return [f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell" for direction in (0, 1)]


def read_options(path: Path, origin: str | None = None) -> Options:
    """A fault names `origin`, if the file is a copy of that."""
    try:
        return Options.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc'])) or 'top level'}: {first['msg']}"
    except ValueError as error:
        fault = f"not valid JSON ({error})"
    except OSError as error:
        fault = str(error.strerror)
    raise DataError(f"{origin or path}: {fault}. Use the options file that came with the ELMo weights.")
