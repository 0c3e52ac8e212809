"""Each run's exact likelihood of the references, as a result in the store."""

from pathlib import Path

from gpg.evaluation.likelihood import score_references
from gpg.files import path_hash, value_hash
from gpg.pipeline import paths, records
from gpg.pipeline.results.store import Result
from gpg.pipeline.scoring.trials import Trial
from gpg.training.prepare.prepared import Prepared


def likelihood_result(trial: Trial) -> Result:
    folder = paths.PREPARED / trial.run.corpus
    ids = {file.name: path_hash(file) for split in trial.pairs for file in folder.glob(f"{split}.*")}
    inputs = {"model": path_hash(trial.run.model_folder), "references": value_hash(ids)}
    place = paths.LIKELIHOOD / trial.run.corpus / trial.name
    return Result("likelihood", trial.run.label, place, {}, inputs, trial.code(__name__))


def measure_likelihood(trial: Trial, out: Path) -> None:
    """Writes each split's values by document."""
    network, prepared = trial.load_model().network, Prepared.open(paths.PREPARED / trial.run.corpus)
    for split in trial.pairs:
        label = f"{trial.run.label} {split}"
        columns = score_references(network, prepared.tokens(split), *prepared.held_out(split), label)
        records.save(out / f"{split}.json", columns)
