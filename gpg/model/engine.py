"""A wrapped summarizer's weights in int8, which CTranslate2 searches several times as fast as PyTorch.

The engine gives no attention, so it can write but not trace. Its rounding can change a summary's wording.

Nor is its beam search quite the library's. Where a piece is forbidden, as the end is before the minimum
length, the engine shares that piece's probability among the others. So a summary that wanted to end goes on
at no cost. Flan-T5 often wants to end early, and in the engine it adds sentences that it makes up. Only a
family that was measured to keep to its library's length and ROUGE is run here: see tools/wrapping.py.
"""

import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch

from gpg.files import read_json
from gpg.model.architecture import Architecture
from gpg.model.assembly import ModelConfig
from gpg.settings.schema import DecodeSettings

FAMILIES = ("bart",)
WEIGHT_TYPE = "int8"


class Engine:
    def __init__(self, folder: Path, architecture: Architecture) -> None:
        self.folder, self.architecture = folder.absolute(), architecture

    @staticmethod
    def suits(config: ModelConfig) -> bool:
        """Whether the engine's summaries keep to the library's. If not, our own search writes them."""
        if not (config.architecture and config.generation):
            return False
        theirs = config.architecture.config
        # The converter would give the decoder as many heads as the encoder has, and say nothing.
        same_heads = theirs.get("encoder_attention_heads") == theirs.get("decoder_attention_heads")
        # The engine stops as soon as a beam's worth of hypotheses have ended.
        stops_alike = config.generation.early_stopping is True or config.decode.beam_size == 1
        return theirs["model_type"] in FAMILIES and same_heads and stops_alike

    @classmethod
    def convert(cls, config: ModelConfig, folder: Path) -> Self | None:
        """Converts the model that the config names. None for one that the engine does not suit."""
        architecture = config.architecture
        if not (architecture and cls.suits(config)):
            return None
        from ctranslate2.converters import TransformersConverter

        class Converter(TransformersConverter):
            def load_model(self, *arguments: Any, **options: Any) -> Any:
                model = super().load_model(*arguments, **options)
                # The converter reads these, but transformers fixes them by family and no longer saves them.
                model.config.normalize_before, model.config.normalize_embedding = False, True
                return model

        Converter(architecture.name).convert(str(folder), quantization=WEIGHT_TYPE)
        return cls(folder, architecture)

    def save(self, folder: Path) -> None:
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile)

    def read_now(self) -> None:
        """Its files are otherwise read at the first search. After this, the folder may go."""
        _ = self._translator, self._names

    def write(
        self, sources: Sequence[Sequence[int]], settings: DecodeSettings, n_best: int = 1
    ) -> list[list[tuple[list[int], float]]]:
        """The best summaries of each closed source: their pieces, without prompt or end token, and scores."""
        names, architecture = self._names, self.architecture
        forced = [names[piece] for piece in architecture.target_prompt[1:]]
        results = self._translator.translate_batch(
            [[names[piece] for piece in (*architecture.source_prompt, *source)] for source in sources],
            target_prefix=[forced] * len(sources) if forced else None,
            beam_size=settings.beam_size,
            length_penalty=settings.length_penalty,
            no_repeat_ngram_size=settings.no_repeat_ngram,
            min_decoding_length=len(forced) + settings.min_length,
            max_decoding_length=len(forced) + settings.max_length,
            suppress_sequences=[[names[architecture.pad]]],
            max_input_length=0,
            num_hypotheses=n_best,
            return_scores=True,
        )
        return [
            [
                ([self._ids[name] for name in written[len(forced) :]], score)
                for written, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for result in results
        ]

    @cached_property
    def _translator(self) -> Any:
        import ctranslate2

        return ctranslate2.Translator(str(self.folder), "cpu", intra_threads=torch.get_num_threads())

    @cached_property
    def _names(self) -> list[str]:
        """The engine takes and gives pieces by name."""
        return read_json(self.folder / "shared_vocabulary.json")

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: piece for piece, name in reversed(list(enumerate(self._names)))}
