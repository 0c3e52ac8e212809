"""The engine: CTranslate2, which searches a wrapped model's int8 weights several times as fast as PyTorch.

The engine gives no attention, so it can write but not trace. Its rounding can change a summary's wording.

Nor is its beam search quite the library's. Where a piece is forbidden, as the end is before the minimum
length, the engine shares that piece's probability among the others. So a summary that wanted to end goes on
at no cost. Flan-T5 often wants to end early, and in the engine it adds sentences that it makes up. Only a
family that was measured to keep to its library's length and ROUGE is run here: see tools/wrapping.py.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from gpg.decoding.search import Hypothesis
from gpg.decoding.searcher import Finish, Search, Searcher, T, WrappedSearcher
from gpg.files import read_json
from gpg.model.architecture import Architecture
from gpg.model.assembly import ModelConfig
from gpg.model.device import cpu_has_bf16
from gpg.model.folder import TrainedModel

FAMILIES = ("bart",)
WEIGHT_TYPE = "int8"


def suits_engine(config: ModelConfig) -> bool:
    """Whether the engine's summaries keep to the library's. If not, our own search writes them."""
    assert config.architecture and config.generation
    theirs = config.architecture.config
    # The converter would give the decoder as many heads as the encoder has, and say nothing.
    same_heads = theirs.get("encoder_attention_heads") == theirs.get("decoder_attention_heads")
    # The engine stops as soon as a beam's worth of hypotheses have ended.
    stops_alike = config.generation.early_stopping is True or config.decode.beam_size == 1
    return theirs["model_type"] in FAMILIES and same_heads and stops_alike


def convert_for_engine(name: str, folder: Path) -> Path:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_model(self, *arguments: Any, **options: Any) -> Any:
            model = super().load_model(*arguments, **options)
            # The converter reads these, but transformers fixes them by family and no longer saves them.
            model.config.normalize_before, model.config.normalize_embedding = False, True
            return model

    return Path(Converter(name).convert(str(folder), quantization=WEIGHT_TYPE))


class EngineSearcher(WrappedSearcher):
    def __init__(self, model: TrainedModel, architecture: Architecture, folder: Path) -> None:
        super().__init__(model, architecture)
        self.folder = folder

    def read_files(self) -> None:
        """They are otherwise read at the first search."""
        _ = self._translator, self._names

    def search(
        self, texts: Sequence[str], search: Search, finish: Finish[T], label: str | None = None
    ) -> list[T]:
        if search.exact or search.wishes:
            return Searcher(self.model).search(texts, search, finish, label)
        # What the engine wrote in int8 is traced in bf16, where that is quicker.
        with torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bf16()):
            return super().search(texts, search, finish, label)

    def _run(self, work: Callable[[T], None], batches: Sequence[T]) -> None:
        for batch in batches:  # The engine uses every core for one.
            work(batch)

    def _search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        names, architecture, settings = self._names, self.architecture, search.settings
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
            num_hypotheses=search.n_best,
            return_scores=True,
        )
        return [
            [
                Hypothesis([self._ids[name] for name in written[len(forced) :]], score)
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
