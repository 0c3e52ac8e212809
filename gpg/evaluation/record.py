"""What evaluating one system on one corpus leaves on disk, for the report and for MLflow."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from gpg.files import read_manifest, write_manifest

FORMAT_VERSION = 1


class Evaluation(BaseModel):
    corpus: str
    variant: str  # One of the four models, or "lead".
    k: int | None = None  # Only where training used candidates.
    seed: int | None = None
    # Figures by the column names of results.csv. One that does not apply to this system is absent.
    validation: dict[str, float]
    test: dict[str, float]
    # One value per test document, in order: rouge1, rouge2, rougeL, nll, pieces, words, and the
    # numerators and denominators of the shares: novel1..3 and ngrams1..3, copied and edited (posterior
    # mass, summed over the `pieces - 1` tokens before the end token).
    documents: dict[str, list[float]] = {}

    def save(self, path: Path) -> None:
        write_manifest(path, FORMAT_VERSION, self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_manifest(path, FORMAT_VERSION))
