"""Loads Hugging Face models by name or folder: an encoder to align with, or a backbone to train or wrap."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from gpg.errors import ConfigError, DataError, first_line
from gpg.files import located
from gpg.model.architecture import Architecture
from gpg.settings.schema import PrepareSettings
from gpg.text.tokenizer.borrowed import BorrowedTokenizer, Special

FAMILIES = "Choose a model of the T5, mT5, BART or Pegasus family."


class Pretrained(NamedTuple):
    """The library's own objects. The model is frozen."""

    tokenizer: Any
    model: Any

    def encoder(self) -> "Pretrained":
        return self._replace(model=self.model.get_encoder()) if self.model.config.is_encoder_decoder else self


def quiet_transformers() -> Any:
    """The library, with no progress bars in our own processes. It takes seconds to import, so few do."""
    import transformers

    if os.environ.get("TRANSFORMERS_VERBOSITY") == "error":  # As gpg.startup sets it.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
    return transformers


def _load(name: str, setting: str, kind: str) -> Pretrained:
    from safetensors import SafetensorError

    transformers = quiet_transformers()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(located(name))
        model = getattr(transformers, kind).from_pretrained(located(name), dtype="float32")
    except (OSError, ValueError, SafetensorError) as error:
        raise DataError(
            f"{setting}: cannot load '{name}' ({first_line(error)}). "
            "Check the name and the network, or give a local folder."
        ) from None
    return Pretrained(tokenizer, model.eval().requires_grad_(False))


def load_any(name: str, setting: str) -> Pretrained:
    """A model of any kind, without a task's head. `setting` is the param or argument that named it."""
    return _load(name, setting, "AutoModel")


def load_encoder(name: str, setting: str) -> Pretrained:
    return load_any(name, setting).encoder()


def load_backbone(name: str, setting: str) -> tuple[Pretrained, Architecture]:
    """Refuses an encoder-decoder that our heads and our search would run wrongly."""
    theirs, model = loaded = _load(name, setting, "AutoModelForSeq2SeqLM")
    config, table = model.config, model.get_output_embeddings().weight
    if fault := _family_fault(loaded):
        raise ConfigError(f"{setting}: '{name}' {fault}. {FAMILIES}")
    *source_prompt, last = theirs(summarization_task(config).get("prefix", "").strip())["input_ids"] or [None]
    starts = model.generation_config.decoder_start_token_id, model.generation_config.forced_bos_token_id
    scale = config.hidden_size**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0
    pad, end = theirs.pad_token_id, theirs.eos_token_id
    if None in (pad, end, starts[0]) or pad == end or last != end or not _writes_by_table(model, scale):
        raise ConfigError(
            f"{setting}: '{name}' does not end its texts or form its logits as T5 and BART do. {FAMILIES}"
        )
    return loaded, Architecture(
        name=name,
        config=json.loads(config.to_json_string()),
        tied=table is model.get_input_embeddings().weight,
        output_scale=scale,
        source_prompt=source_prompt,
        target_prompt=[token for token in starts if token is not None],
        pad=pad,
        end=end,
    )


def summarization_task(config: Any) -> dict[str, Any]:
    """The prefix and the search settings that a model's makers give for summarizing."""
    return (getattr(config, "task_specific_params", None) or {}).get("summarization", {})


def borrow_tokenizer(backbone: Pretrained, keep_spacing: bool = False) -> BorrowedTokenizer:
    theirs = backbone.tokenizer
    special = Special(
        pad=theirs.pad_token_id,
        end=theirs.eos_token_id,
        unknown=theirs.unk_token_id,
        silent=theirs.all_special_ids,
        size=len(backbone.model.get_output_embeddings().weight),
    )
    return BorrowedTokenizer.adapt(theirs.backend_tokenizer, special, keep_spacing)


def fetch_backbone(settings: PrepareSettings, weights: Path) -> tuple[BorrowedTokenizer, Architecture]:
    """Writes the backbone's weights to a file, so that training is tied to those and needs no network."""
    from safetensors.torch import save

    backbone, architecture = load_backbone(settings.backbone, "prepare.backbone")
    most = architecture.most_source
    if most is not None and settings.max_source > most:
        raise ConfigError(f"prepare.max_source: {settings.backbone} reads {most} pieces at most. Lower it.")
    weights.write_bytes(save(dict(backbone.model.named_parameters())))
    return borrow_tokenizer(backbone), architecture


def _family_fault(backbone: Pretrained) -> str | None:
    config = backbone.model.config
    if hasattr(backbone.tokenizer, "src_lang"):
        return "needs language codes, as mBART, M2M100 and NLLB do, and there is no setting for them"
    if config.model_type == "led":
        return "is an LED, whose global attention is not supported"
    if not hasattr(backbone.tokenizer, "backend_tokenizer"):
        return f"has a tokenizer ({type(backbone.tokenizer).__name__}) that gives no character offsets"
    return None


def _writes_by_table(model: Any, scale: float) -> bool:
    """Whether the logits are just the last state times the table, which is all that the heads know."""
    import torch

    ids = torch.arange(4)[None]
    output = model(input_ids=ids, decoder_input_ids=ids, output_hidden_states=True)
    logits = model.get_output_embeddings()(scale * output.decoder_hidden_states[-1])
    return torch.allclose(logits, output.logits, atol=1e-3)
