"""Typed, frozen settings, as params.yaml gives them. docs/params.md explains each."""

from pathlib import Path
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

# Names become parts of paths, stage names and registry names.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Share = Annotated[float, Field(ge=0, lt=1)]
Auto = Literal["auto"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DownloadSettings(Settings):
    max_train: PositiveInt | None = None
    max_evaluation: PositiveInt | None = None


class FileSettings(Settings):
    """How to read and split a user's corpus. A column left unset is found by its usual names."""

    source_column: str | None = None
    summary_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    group_column: str | None = None


class PrepareSettings(Settings):
    vocabulary_size: Annotated[int, Field(ge=300)] = 8000
    lowercase: bool = True
    max_source: PositiveInt = 100
    max_summary: PositiveInt = 32
    embeddings: str | None = None


class EncoderSettings(Settings):
    encoder: str = "own"
    layers: PositiveInt | None = None


class ModelSettings(Settings):
    embedding_size: PositiveInt = 128
    hidden_size: Annotated[int, Field(gt=0, multiple_of=2)] = 256
    dropout: Share = 0.2
    freeze_embeddings: bool = False
    input_feeding: bool = False
    coverage: bool = False


class EditSettings(Settings):
    k: PositiveInt = 6
    relation: Literal["joint", "separable"] = "joint"
    relation_size: PositiveInt = 256
    scale: PositiveFloat = 14.0
    skip_below: Share = 0.0


class TrainSettings(Settings):
    epochs: PositiveInt = 5
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.002
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.01
    clip_norm: PositiveFloat = 2.0
    coverage_loss: NonNegativeFloat = 0.0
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
    coverage_penalty: NonNegativeFloat = 0.0
    skip_mass: Share = 0.0
    batch_size: PositiveInt = 32
    validation_pairs: PositiveInt = 2000

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.max_length}")
        return self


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


class AlignSettings(Settings):
    encoder: str = "auto"
    max_k: PositiveInt = 14
    elmo: str = "original"


class ComputeSettings(Settings):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"


class Params(Settings):
    k: PositiveInt | Auto = 6
    profile: Name = "quick"
    corpora: Annotated[list[Name], Field(min_length=1)] = ["news"]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [1]
    k_sweep: list[PositiveInt] = []
    files: dict[Name, str] = {}
    columns: dict[Name, FileSettings] = {}
    align: AlignSettings = AlignSettings()
    compute: ComputeSettings = ComputeSettings()
    profiles: dict[Name, dict[str, dict[str, Any]]]

    def of(self, corpus: str) -> Profile:
        """The chosen profile, with each section's `per_corpus` entry and the top-level choices applied."""
        sections = {name: dict(section) for name, section in self.profiles[self.profile].items()}
        for name, section in sections.items():
            place = f"params.yaml: profiles.{self.profile}.{name}.per_corpus"
            section.update(parse(_PerCorpus, {"of": section.pop("per_corpus", {})}, place).of.get(corpus, {}))
        profile = parse(Profile, sections, f"params.yaml: profiles.{self.profile}")
        chosen: dict[str, Settings] = {}
        if self.k != "auto":
            chosen["edit"] = profile.edit.model_copy(update={"k": self.k})
        if self.align.encoder not in ("auto", profile.align.encoder):
            chosen["align"] = EncoderSettings(encoder=self.align.encoder)
        return profile.model_copy(update=chosen)


class _PerCorpus(Settings):
    of: dict[str, dict[str, Any]]


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], values: Any, place: str) -> S:
    """Validates settings. A fault is one line with the path of its key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigError(f"{place}: {fault['loc']}: {fault['msg']}") from None
