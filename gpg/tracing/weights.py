"""What a model on a pretrained backbone has learned about tracing, as tracer/ in its folder holds it."""

from pathlib import Path
from typing import NamedTuple, Self

from pydantic import PositiveInt

from gpg.files import read_json, write_json
from gpg.model.backbones.pretrained import Pretrained, load_any
from gpg.settings.schema import Settings, parse

SETTINGS, ALIGNER = "tracer.json", "aligner"


class HeadWeights(Settings):
    """One weight for each cross-attention head as a word is written, then one for each as it is read."""

    link: list[float]  # For attention on a source word, as a sign that the word came from there.
    no_source: list[float]  # For attention on no word at all, as a sign that the word has no source.
    bias: float  # Towards no source.


class AlignerScale(Settings):
    """Encoders differ in the cosine that means "alike", so each is measured on the teaching pairs."""

    name: str
    layer: PositiveInt
    unrelated: float  # The usual cosine of a word with the nearest word of an unrelated text,
    equal: float  # and with itself in its own source.


class Aligner(NamedTuple):
    encoder: Pretrained
    scale: AlignerScale


class _Stored(Settings):
    heads: HeadWeights
    aligner: AlignerScale | None


class TracerWeights(NamedTuple):
    heads: HeadWeights
    aligner: Aligner | None

    def save(self, folder: Path) -> None:
        stored = _Stored(heads=self.heads, aligner=self.aligner.scale if self.aligner else None)
        write_json(folder / SETTINGS, stored.model_dump())
        for part in self.aligner.encoder if self.aligner else ():
            part.save_pretrained(folder / ALIGNER)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = parse(_Stored, read_json(folder / SETTINGS), str(folder / SETTINGS))
        if stored.aligner is None:
            return cls(stored.heads, None)
        return cls(stored.heads, Aligner(load_any(str(folder / ALIGNER), str(folder)), stored.aligner))
