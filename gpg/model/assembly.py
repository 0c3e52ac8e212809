"""Puts a model together. The only place that knows the variants and the backbones."""

from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt

from gpg.config import EDITING, DecodeSettings, EditSettings, ModelSettings, Settings, Variant
from gpg.data.pretrained import Architecture
from gpg.errors import ConfigError
from gpg.model.backbone import Backbone
from gpg.model.heads import Copy, Edit, Pointer
from gpg.model.lstm import LstmBackbone
from gpg.model.mixture import Mixture
from gpg.model.separable import SeparableEdit


class ModelConfig(Settings):
    variant: Variant
    vocabulary_size: PositiveInt
    max_source: PositiveInt
    model: ModelSettings
    architecture: Architecture | None = None  # Of a pretrained backbone. The LSTM has none.
    edit: EditSettings | None = None
    decode: DecodeSettings = DecodeSettings()


def _backbone(config: ModelConfig, pretrained: np.ndarray | Path | None) -> Backbone:
    if config.architecture:
        from gpg.model.transformer import TransformerBackbone  # Its import takes seconds.

        assert not isinstance(pretrained, np.ndarray)
        return TransformerBackbone(config.architecture, config.model, pretrained)
    if config.model.freeze_backbone:
        raise ConfigError(
            "model.freeze_backbone: the LSTM is not pretrained. Unset it, or set prepare.backbone."
        )
    backbone = LstmBackbone(config.vocabulary_size, config.model)
    if pretrained is not None:
        backbone.use_embeddings(torch.from_numpy(pretrained))
    return backbone


def build_model(config: ModelConfig, pretrained: np.ndarray | Path | None = None) -> Mixture:
    backbone = _backbone(config, pretrained)
    pointer: Pointer | None = None
    if config.variant == "pointer_gen":
        pointer = Copy()
    elif config.variant in EDITING:
        settings = config.edit or EditSettings()
        head = Edit if settings.relation == "joint" else SeparableEdit
        pointer = head(backbone.hidden_size, backbone.embedding_size, settings)
    return Mixture(backbone, generates=config.variant != "gpg_ptr", pointer=pointer)
