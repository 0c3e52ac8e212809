"""params.yaml as it is written. resolve.py works out what it comes to for a corpus."""

import logging
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt
from ruamel.yaml import YAML, YAMLError

from gpg.errors import ConfigError
from gpg.files import new_file
from gpg.settings.columns import FileSettings
from gpg.settings.schema import (
    EDITING,
    VARIANTS,
    Auto,
    ComputeSettings,
    Name,
    Settings,
    Variant,
    parse,
)

log = logging.getLogger(__name__)

FILE = "params.yaml"
# The sections of a profile that dvc.yaml lists as params.
WATCHED_SECTIONS = ("prepare", "align", "model", "edit", "train", "sweep", "decode")

# An aligner that needs no cache, or the other relation.
Ablation = Literal["own", "attention", "random", "separable"]


class AlignSettings(Settings):
    encoder: str = "auto"
    max_k: PositiveInt = 14
    elmo: str = "original"


class TrackingSettings(Settings):
    send_examples: bool = False  # Whether quoted test pairs may go to a store on another machine.


class Entry(Settings):
    """A model: one of the paper's four, with values that replace the profile's for it alone."""

    like: Variant
    model: dict[str, Any] = {}
    edit: dict[str, Any] = {}
    train: dict[str, Any] = {}
    decode: dict[str, Any] = {}


class Params(Settings):
    k: Annotated[int, Field(gt=0, strict=True)] | Auto = "auto"
    profile: Name = "quick"
    corpora: Annotated[list[Name], Field(min_length=1)] = ["news"]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [1]
    variants: Annotated[list[Variant], Field(min_length=1)] = list(VARIANTS)
    models: dict[Name, Entry] = {}
    single_seed: list[Name] = []
    k_sweep: list[PositiveInt] = []
    ablations: list[Ablation] = []
    test_sets: dict[Name, str] = {}
    systems: dict[Name, dict[Name, str]] = {}  # By name, then by corpus.
    files: dict[Name, str] = {}
    hub: dict[Name, str] = {}
    columns: dict[Name, FileSettings] = {}
    links: dict[Name, str] = {}
    start_from: str | None = None
    align: AlignSettings = AlignSettings()
    compute: ComputeSettings = ComputeSettings()
    tracking: TrackingSettings = TrackingSettings()
    profiles: dict[Name, dict[str, dict[str, Any]]]

    @property
    def names(self) -> list[str]:
        """Of the models to train, export and compare."""
        return [*self.variants, *self.models]

    @property
    def table(self) -> dict[str, Entry]:
        """Every model by name, asked for or not."""
        return {**{variant: Entry(like=variant) for variant in VARIANTS}, **self.models}

    def source(self, corpus: str) -> str | None:
        """Where the user says that this corpus is."""
        if corpus in self.hub and corpus not in self.files:
            return "hf://" + self.hub[corpus].removeprefix("hf://")
        return self.files.get(corpus)


def read_params(changes: Sequence[str] = ()) -> Params:
    """Each change is key=value, as for `dvc exp run -S`."""
    # YAML 1.2, as DVC writes it: under 1.1, 1e-5 would be a string.
    yaml = YAML(typ="safe", pure=True)
    try:
        values = yaml.load(Path(FILE))
        for change in changes:
            key, _, value = change.lstrip("+").partition("=")
            *parents, last = key.split(".")
            section = reduce(lambda section, name: section.setdefault(name, {}), parents, values)
            section[last] = yaml.load(value)
    except YAMLError as error:
        raise ConfigError(f"{FILE}: not valid YAML: {' '.join(str(error).split()):.300}") from None
    params = parse(Params, values, FILE)
    if params.profile not in params.profiles:
        raise ConfigError(
            f"{FILE}: profile: no '{params.profile}'. Choose from {', '.join(params.profiles)}."
        )
    if params.ablations and "gpg" not in params.variants:
        raise ConfigError(
            f"{FILE}: ablations: they are compared with gpg, which is not among the variants. "
            "Add it, or set ablations=[]."
        )
    _check_models(params)
    return params


def _check_models(params: Params) -> None:
    """A name becomes a folder and a row of the report, and some file systems ignore letter case."""
    taken = {*VARIANTS, *get_args(Ablation), "sweep", "ablation", "lead", "references"}
    for section in ("models", "systems"):
        for name in getattr(params, section):
            if name.lower() in taken:
                raise ConfigError(f"{FILE}: {section}.{name}: this name is taken. Choose another.")
            taken.add(name.lower())
    for name, entry in params.models.items():
        if entry.edit and entry.like not in EDITING:
            raise ConfigError(
                f"{FILE}: models.{name}.edit: {entry.like} does not edit. Remove it, or make it like gpg."
            )
    if unknown := [name for name in params.single_seed if name not in params.table]:
        raise ConfigError(f"{FILE}: single_seed: no '{unknown[0]}'. Choose from {', '.join(params.table)}.")


def add_missing_sections(profile: str) -> None:
    """DVC refuses a stage whose param is not in the file. An empty section means the same as none."""
    yaml = YAML()  # It keeps the comments and the layout.
    values = yaml.load(Path(FILE))
    if missing := [name for name in WATCHED_SECTIONS if name not in values["profiles"][profile]]:
        values["profiles"][profile].update({name: {} for name in missing})
        with new_file(Path(FILE)) as temporary:
            yaml.dump(values, temporary)
        log.info("%s: added the empty sections %s to %s, for DVC.", FILE, ", ".join(missing), profile)
