"""Each run's exact likelihood of the references, as a result in the store."""

from pathlib import Path

import numpy as np

from gpg.evaluation.likelihood import nats_by_word, score_references
from gpg.files import path_hash, value_hash
from gpg.pipeline import paths, records
from gpg.pipeline.results.store import Result
from gpg.pipeline.scoring.trials import Trial
from gpg.text.reading import pieces_read
from gpg.text.store import Ragged, TokenStore
from gpg.training.prepare.prepared import Prepared

BY_WORD = "test.words.json"


def likelihood_result(trial: Trial) -> Result:
    folder = paths.PREPARED / trial.run.corpus
    ids = {file.name: path_hash(file) for split in trial.pairs for file in folder.glob(f"{split}.*")}
    inputs = {"model": path_hash(trial.run.model_folder), "references": value_hash(ids)}
    place = paths.LIKELIHOOD / trial.run.corpus / trial.name
    return Result("likelihood", trial.run.label, place, {"with": BY_WORD}, inputs, trial.code(__name__))


def measure_likelihood(trial: Trial, out: Path) -> None:
    """Writes each split's values by document, and the nats of each word of the test references."""
    model, prepared = trial.load_model(), Prepared.open(paths.PREPARED / trial.run.corpus)
    tokenizer = model.tokenizer
    for split, pairs in trial.pairs.items():
        # Not the prepared ids, which have rare pieces that the model has since lost.
        sources = [pieces_read(tokenizer, pair.source, model.config.max_source) for pair in pairs]
        targets = [pieces_read(tokenizer, pair.summary) for pair in pairs]
        store, rows = TokenStore(Ragged.of(sources), Ragged.of(targets), prepared.pad), np.arange(len(pairs))
        scored = score_references(model.network, store, rows, pairs, f"{trial.run.label} {split}")
        records.save(out / f"{split}.json", scored.columns)
        if split == "test":
            texts, spelled = (pair.summary for pair in pairs), (tokenizer.words(ids[:-1]) for ids in targets)
            records.save(out / BY_WORD, list(map(nats_by_word, texts, spelled, scored.nats)))
