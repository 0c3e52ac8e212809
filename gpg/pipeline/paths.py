"""Where stages read and write, as dvc.yaml names it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from gpg.files import checkout, located

INTAKE, START = Path("data/intake"), Path("data/start")
# Each of these holds one folder or file for each corpus.
RAW, SURVEY, CHECKS = Path("data/raw"), Path("data/survey"), Path("data/checks")
PREPARED, ALIGNMENT = Path("data/prepared"), Path("data/alignment")
TRAINING, SUMMARIES = Path("runs/training"), Path("runs/summaries")
LIKELIHOOD, EVALUATION, ANALYSIS = Path("runs/likelihood"), Path("runs/evaluation"), Path("runs/analysis")
MODELS, REPORTS = Path("models"), Path("reports")
STUDIES = REPORTS / "studies"

ModelUser = Literal["prepare", "align", "evaluate"]  # The stages that load pretrained models.


def named(name: str) -> Path:
    """A path that params.yaml gives."""
    return Path(located(name)).expanduser()


def store() -> Path:
    """Finished results, checkpoints and alignment shards. They outlive experiments."""
    return checkout() / ".store"


def checkpoints() -> Path:
    return store() / "checkpoints"


def outputs(corpora: Iterable[str], profile: str) -> list[Path]:
    """Every folder that a stage replaces."""
    roots = RAW, CHECKS, PREPARED, ALIGNMENT, TRAINING, SUMMARIES, LIKELIHOOD, EVALUATION, MODELS
    return [INTAKE, START, REPORTS / profile, *(root / corpus for root in roots for corpus in corpora)]


def intake_file(
    name: Literal["start", "evaluate", "test_sets", "systems", "links", "hashes", "code", "entries"],
) -> Path:
    return INTAKE / f"{name}.json"


def models_file(stage: ModelUser) -> Path:
    return INTAKE / "models" / f"{stage}.json"


def source_file(corpus: str) -> Path:
    return INTAKE / "corpora" / f"{corpus}.json"


def survey_file(corpus: str) -> Path:
    return SURVEY / f"{corpus}.json"


def on_test_set(name: str, test_set: str | None) -> str:
    """The name of a system's outputs on a further test set. No other name has a dot."""
    return f"{name}.on.{test_set}" if test_set else name


def words_file(summaries: Path, split: str) -> Path:
    return summaries / f"{split}.words.json"


def evaluation_file(corpus: str, name: str) -> Path:
    return EVALUATION / corpus / f"{name}.json"


def examples_file(corpus: str) -> Path:
    return ANALYSIS / f"{corpus}.examples.jsonl"


def analysis_file(corpus: str) -> Path:
    return ANALYSIS / f"{corpus}.json"
