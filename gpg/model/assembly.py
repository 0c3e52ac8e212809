"""Puts a model together. The only place that knows what a variant's name means."""

import numpy as np
import torch
from pydantic import PositiveInt

from gpg.config import EDITING, DecodeSettings, EditSettings, ModelSettings, Settings, Variant
from gpg.model.heads import Copy, Edit, Pointer
from gpg.model.lstm import LstmBackbone
from gpg.model.mixture import Mixture
from gpg.model.separable import SeparableEdit


class ModelConfig(Settings):
    variant: Variant
    vocabulary_size: PositiveInt
    max_source: PositiveInt
    model: ModelSettings
    edit: EditSettings | None = None
    decode: DecodeSettings = DecodeSettings()


def build_model(config: ModelConfig, embeddings: np.ndarray | None = None) -> Mixture:
    backbone = LstmBackbone(config.vocabulary_size, config.model)
    if embeddings is not None:
        backbone.use_embeddings(torch.from_numpy(embeddings))
    pointer: Pointer | None = None
    if config.variant == "pointer_gen":
        pointer = Copy()
    elif config.variant in EDITING:
        settings = config.edit or EditSettings()
        head = Edit if settings.relation == "joint" else SeparableEdit
        pointer = head(backbone.hidden_size, backbone.embedding_size, settings)
    return Mixture(backbone, generates=config.variant != "gpg_ptr", pointer=pointer)
