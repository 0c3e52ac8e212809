"""Turns a Hugging Face summarizer into a model folder that traces. Its weights stay as they are."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch

from gpg.api.model import Model
from gpg.corpora.revisions import resolved_revision
from gpg.decoding.engine import convert_for_engine, suits_engine
from gpg.decoding.wrapped_settings import search_settings
from gpg.errors import ConfigError, DataError
from gpg.files import read_json
from gpg.model.architecture import Architecture
from gpg.model.assembly import ModelConfig, build_model
from gpg.model.backbones.pretrained import (
    Pretrained,
    borrow_tokenizer,
    generation_settings,
    load_any,
    load_backbone,
)
from gpg.model.blank import WithoutRandomWeights
from gpg.model.card import public_name, settings_list, write_card
from gpg.model.fallback import check_forms
from gpg.model.folder import CONFIG, ENGINE, TRACER, TrainedModel, check_replaceable
from gpg.settings.schema import ModelSettings
from gpg.text.pairs import Pair
from gpg.tracing.teaching import teach

log = logging.getLogger(__name__)

# Of a model that states no limit.
USUAL_POSITIONS = 512
OWN_PAIRS = "its maker's own corpus"  # What a card calls them, since it names no file.


def wrap(
    name: str,
    folder: Path,
    pairs: Sequence[Pair],
    aligner: str | None,
    device: torch.device,
    corpus: str = OWN_PAIRS,
) -> None:
    """`name` is a Hugging Face name or folder. An aligner that cannot be had is done without.

    `corpus` is what the card calls the source of the pairs.
    """
    check_target(folder)
    model = _as_ours(name)
    check_forms(model.network.to(device), model.config.vocabulary_size)
    aligner = _available(aligner)
    weights = teach(Model(model).tracer, pairs, aligner)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".wrapping") as scratch:
        tracer = Path(scratch, TRACER)
        weights.save(tracer)
        engine = convert_for_engine(name, Path(scratch, ENGINE)) if suits_engine(model.config) else None
        card = _card(name, model.config, f"{len(pairs):,} pairs of {corpus}", aligner, engine is not None)
        model._replace(tracer=tracer, engine=engine, card=card).save(folder)


def _card(name: str, config: ModelConfig, pairs: str, aligner: str | None, has_engine: bool) -> str:
    revision = resolved_revision(name)
    made = [
        f"`gpgsum wrap` took the weights of {public_name(name)}{f', commit {revision},' if revision else ''} "
        "as they are. Their own card has their training data, licence and limits.",
        f"Only the tracer, which finds each word's source, was taught here: on a sample of {pairs}, "
        + (f"with {public_name(aligner)} as its aligner." if aligner else "from spelling alone."),
    ]
    if has_engine:
        made.append("On a CPU it searches with a copy of the weights in int8, unless `--exact` is given.")
    sections = {
        "How it was made": " ".join(made),
        "Scores": "None were measured. `gpgsum summarize` and `gpgsum score` give them on your own pairs.",
        "Settings": settings_list(
            {"input": {"max_source": config.max_source}, "decode": dict(config.decode)}
        ),
    }
    introduction = "A Hugging Face summarizer that also traces the words of its summaries to their sources."
    return write_card(f"Wrapped from {public_name(name)}", introduction, sections)


def check_target(folder: Path) -> None:
    """Only an empty folder may be replaced, or one that holds an earlier wrapped model and nothing else."""
    check_replaceable(folder)
    if (folder / CONFIG).exists() and not read_json(folder / CONFIG).get("generation"):
        raise ConfigError(f"{folder}: already exists, and is no wrapped model. Give a new folder.")


def _as_ours(name: str) -> TrainedModel:
    backbone, architecture = load_backbone(name, "wrap")
    tokenizer = borrow_tokenizer(backbone, keep_spacing=True)
    decode, generation = search_settings(generation_settings(name, backbone), architecture)
    config = ModelConfig(
        variant="seq2seq",
        vocabulary_size=len(tokenizer),
        max_source=_most_source(backbone, architecture),
        model=ModelSettings(freeze_backbone=True),
        architecture=architecture,
        decode=decode,
        generation=generation,
    )
    with WithoutRandomWeights():
        network = build_model(config, dict(backbone.model.named_parameters()))
    return TrainedModel(config, tokenizer, network.eval())


def _most_source(backbone: Pretrained, architecture: Architecture) -> int:
    if architecture.most_source:
        return architecture.most_source
    # A tokenizer with no limit gives a huge number.
    stated = backbone.tokenizer.model_max_length
    positions = stated if stated < 2**15 else architecture.config.get("n_positions", USUAL_POSITIONS)
    return positions - len(architecture.source_prompt) - 1


def _available(aligner: str | None) -> str | None:
    try:
        if aligner:
            load_any(aligner, "the aligner")
    except DataError:
        log.warning(
            "Cannot load the aligner %s, so tracing learns from spelling alone and finds fewer edits. "
            "Wrap again with a network to mend that.",
            aligner,
        )
        return None
    return aligner
