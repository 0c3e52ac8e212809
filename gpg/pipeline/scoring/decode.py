"""Each trial's summaries, as a result in the store."""

from functools import partial
from pathlib import Path

from gpg.files import path_hash, value_hash
from gpg.inference.notices import give_notices
from gpg.inference.writing import Search, write
from gpg.pipeline import paths, records
from gpg.pipeline.results.store import Result, keep_only
from gpg.pipeline.scoring.trials import Trial, trials
from gpg.settings.schema import DecodeSettings
from gpg.text.pairs import Pair, split_file, write_pairs
from gpg.tracing.words import save_written


def summaries_result(trial: Trial, settings: DecodeSettings) -> Result:
    sources = {split: [(pair.id, pair.source) for pair in pairs] for split, pairs in trial.pairs.items()}
    inputs = {"model": path_hash(trial.model_folder), "sources": value_hash(sources)}
    place = paths.SUMMARIES / trial.run.corpus / trial.name
    return Result("summaries", trial.run.label, place, dict(settings), inputs, trial.code(__name__))


def decode_corpus(corpus: str) -> None:
    settings, results = records.load(paths.settings_file(corpus, "decode"), DecodeSettings), []
    for trial in trials(corpus):
        if trial.is_decoded:
            results.append(summaries_result(trial, settings))
            results[-1].put_in_place(partial(_decode, trial, settings))
    keep_only(paths.SUMMARIES / corpus, results)


def _decode(trial: Trial, settings: DecodeSettings, out: Path) -> None:
    """Every split gets the same search, so a validation figure speaks for the test figure."""
    model = trial.load_model()
    for split, pairs in trial.pairs.items():
        texts = [pair.source for pair in pairs]
        written = write(model, texts, Search(settings), f"{trial.run.label} {trial.test_set or split}")
        give_notices(model, texts, written, settings)
        summarized = zip(pairs, written, strict=True)
        write_pairs(
            split_file(out, split), (Pair(p.id, p.source, one.result.summary) for p, one in summarized)
        )
        save_written(paths.words_file(out, split), written)
