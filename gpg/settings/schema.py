"""Typed, frozen settings of each stage. docs/params.md explains each."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from gpg.errors import ConfigError

Variant = Literal["seq2seq", "pointer_gen", "gpg", "gpg_ptr"]
VARIANTS: tuple[Variant, ...] = get_args(Variant)
EDITING: tuple[Variant, ...] = ("gpg", "gpg_ptr")
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ELMO_ALIGNERS = ("elmo", "allennlp")
UNCACHED_ALIGNERS = ("own", "attention", "random")

# Names become parts of paths, stage names and registry names.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Share = Annotated[float, Field(ge=0, lt=1)]
Auto = Literal["auto"]
Precision = Literal["fp32", "bf16"]
Kernels = Literal["auto", "plain"]
LSTM = "lstm"  # As prepare.backbone names it.


class Settings(BaseModel):
    # A command uses few of them, so each builds its validator when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class DownloadSettings(Settings):
    max_train: PositiveInt | None = None
    max_evaluation: PositiveInt | None = None


class PrepareSettings(Settings):
    vocabulary_size: Annotated[int, Field(ge=300)] = 8000
    lowercase: bool = True
    max_source: Annotated[int, Field(gt=0, lt=2**15)] = 100
    max_summary: PositiveInt = 32
    embeddings: str | None = None
    backbone: str = LSTM


class EncoderSettings(Settings):
    encoder: str = ENGLISH
    layers: PositiveInt | None = None


class ModelSettings(Settings):
    embedding_size: PositiveInt = 128
    hidden_size: Annotated[int, Field(gt=0, multiple_of=2)] = 256
    dropout: Share = 0.2
    freeze_embeddings: bool = False
    freeze_backbone: bool = False
    input_feeding: bool = False
    coverage: bool = False


class EditSettings(Settings):
    k: PositiveInt = 6
    relation: Name = "joint"  # A head: joint, or a file of gpg/model/heads.
    relation_size: PositiveInt = 256
    scale: PositiveFloat = 14.0
    skip_below: Share = 0.0


class TrainSettings(Settings):
    epochs: PositiveInt = 5
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.002
    backbone_rate: PositiveFloat | None = None
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.01
    clip_norm: PositiveFloat = 2.0
    coverage_loss: NonNegativeFloat = 0.0
    pointing_bonus: NonNegativeFloat = 0.0
    validate_every: PositiveInt | None = None
    validation_pairs: PositiveInt = 2000
    patience: PositiveInt = 3


class SweepSettings(Settings):
    budget: Annotated[float, Field(gt=0, le=1)] = 1.0


class DecodeSettings(Settings):
    beam_size: PositiveInt = 4
    min_length: PositiveInt = 1
    max_length: PositiveInt = 32
    length_penalty: float = 1.0
    no_repeat_ngram: NonNegativeInt = 0
    no_repeat_words: bool = False
    whole_words: bool = False
    english_articles: bool = False
    coverage_penalty: NonNegativeFloat = 0.0
    skip_mass: Share = 0.0
    shortlist: NonNegativeInt = 0
    pointing: float = 0.0
    source_only: bool = False
    batch_size: PositiveInt = 32

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.max_length}")
        return self

    @property
    def pointing_odds(self) -> float:
        """What is added to the gate's log-odds of pointing."""
        return math.inf if self.source_only else self.pointing


class EvaluateSettings(Settings):
    bertscore: str | None = None  # The encoder. None leaves the metric out.
    bertscore_layer: PositiveInt | None = None
    faithfulness: str | None = None  # The entailment model. None leaves the metric out.
    faithfulness_share: Annotated[float, Field(gt=0, le=1)] = 1.0  # Of the test pairs.


def fit_lengths(decode: dict[str, Any], chosen: Collection[str]) -> dict[str, Any]:
    """Where the user has chosen one of min_length and max_length, the other moves out of its way."""
    shortest, longest = decode.get("min_length"), decode.get("max_length")
    if isinstance(shortest, int) and isinstance(longest, int) and shortest > longest > 0:
        if "min_length" not in chosen:
            return decode | {"min_length": longest}
        if "max_length" not in chosen:
            return decode | {"max_length": shortest}
    return decode


class ComputeSettings(Settings):
    """Where the work runs. Only the precision decides which result it is."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    kernels: Kernels = "auto"
    jobs: PositiveInt | Auto = "auto"
    processes: PositiveInt = 1
    accelerate_config: str | None = None


class Profile(Settings):
    """One section per stage, as it holds for one corpus."""

    download: DownloadSettings = DownloadSettings()
    prepare: PrepareSettings = PrepareSettings()
    align: EncoderSettings = EncoderSettings()
    model: ModelSettings = ModelSettings()
    edit: EditSettings = EditSettings()
    train: TrainSettings = TrainSettings()
    sweep: SweepSettings = SweepSettings()
    decode: DecodeSettings = DecodeSettings()
    evaluate: EvaluateSettings = EvaluateSettings()


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], values: Any, file: str, key: str = "") -> S:
    """Validates the settings that stand under `key` in `file`. A fault is one line with its key's path."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise ConfigError(f"{file}: {_describe(kind, error, key)}") from None


def _describe(kind: type[BaseModel], error: ValidationError, key: str) -> str:
    faults = error.errors()
    first = faults[0]
    # The alternatives of a union each report a fault, under their own type's name.
    alike = [fault for fault in faults if fault["loc"][:-1] == first["loc"][:-1]]
    union = str(first["loc"][-1:]).startswith(("('constrained-", "('literal["))
    steps = [str(step) for step in first["loc"][: -1 if union else None] if step != "[key]"]
    path = ".".join([key, *steps] if key else steps) or "the top level"
    if first["type"] == "extra_forbidden":
        schema = kind.model_json_schema()
        known = {
            name
            for part in [schema, *schema.get("$defs", {}).values()]
            for name in part.get("properties", ())
        }
        close = get_close_matches(steps[-1].lower(), known - {steps[-1]}, n=1)
        return f"{path}: unknown key. " + (f"Did you mean '{close[0]}'?" if close else "Remove it.")
    if first["type"] == "missing":
        return f"{path}: missing. Add it."
    if first["type"] == "value_error":
        return f"{path}: {first['msg'].removeprefix('Value error, ')}. Change one of them."
    if first["type"] == "string_pattern_mismatch":
        return f"{path}: got {first['input']!r:.60}; a name has only letters, digits, - and _. Rename it."
    wanted = " or ".join(
        fault["msg"].partition(" should ")[2] or fault["msg"] for fault in (alike if union else [first])
    )
    return f"{path}: got {first['input']!r:.60}; it should {wanted}."
