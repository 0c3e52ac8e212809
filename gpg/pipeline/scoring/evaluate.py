"""Decodes and scores every trial of a corpus, and beside them the lead baseline and `systems`."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from gpg.corpora.splitting import are_seen
from gpg.evaluation.lead import evaluate_lead
from gpg.evaluation.metrics import Columns, Measure, figures_of, score_summaries
from gpg.evaluation.record import BLANK_REFERENCES, SEEN_SOURCES, WHOLE_SET, Evaluation
from gpg.evaluation.word_kinds import by_kind, written_by_kind
from gpg.files import new_folder
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.store import Result, keep_only
from gpg.pipeline.scorable import systems_summaries
from gpg.pipeline.scoring.decode import decode, summaries_result
from gpg.pipeline.scoring.likelihood import BY_WORD, likelihood_result, measure_likelihood
from gpg.pipeline.scoring.optional_metrics import optional_metrics
from gpg.pipeline.scoring.trials import Trial, held_out_pairs, trials
from gpg.text.pairs import Pair, load_pairs, split_file
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)


def evaluate_corpus(plan: Plan) -> None:
    corpus, planned = plan.corpus, trials(plan)
    log.info("Decoding and scoring the %d models of %s.", len(plan.runs), corpus)
    decoded = [trial for trial in planned if trial.is_decoded]
    _put_in_place(paths.SUMMARIES / corpus, decoded, summaries_result, decode)
    # A further test set has no token ids, and so no perplexity.
    with_ids = [trial for trial in planned if trial.test_set is None]
    _put_in_place(paths.LIKELIHOOD / corpus, with_ids, likelihood_result, measure_likelihood)

    optional, by_test_set = optional_metrics(plan), held_out_pairs(corpus)
    slow = optional["test"]
    optional["test"] = lambda *texts: slow(*texts) | written_by_kind(*texts)
    own_test = list(Prepared.open(paths.PREPARED / corpus).text("test"))
    further = records.load(paths.intake_file("test_sets"), dict[str, list[Pair]])
    evaluations: dict[str, Evaluation] = {}
    for test_set, pairs in by_test_set.items():
        for name, rows, seen in _scored_rows(corpus, test_set, pairs["test"]):
            # The lead's length is chosen on the corpus's validation pairs, also for a further test set.
            test = [pairs["test"][row] for row in rows]
            lead = evaluate_lead(corpus, by_test_set[None]["validation"], test, optional)
            lead.ids = [pair.id for pair in test]
            if blank := len(further[test_set] if test_set else own_test) - len(pairs["test"]):
                lead.test[BLANK_REFERENCES] = blank
            if test_set:
                lead.test_set, lead.test[SEEN_SOURCES] = name, seen
            evaluations[paths.on_test_set("lead", name)] = lead
            for trial in planned:
                if trial.test_set == test_set:
                    evaluations[paths.on_test_set(trial.run.name, name)] = _evaluate(
                        trial, name, rows, optional
                    )
    for system, summaries in systems_summaries(corpus, own_test).items():
        figures, documents = score_summaries(by_test_set[None]["test"], summaries, optional["test"])
        evaluations[f"{system}.system"] = Evaluation(
            corpus=corpus, variant=system, validation={}, test=figures, documents=documents
        )
    with new_folder(paths.EVALUATION / corpus) as folder:
        for file, evaluation in evaluations.items():
            evaluation.save(folder / paths.evaluation_file(corpus, file).name)
        trainings = [(run.record()["curve"], run.record()["precision"]) for run in plan.runs]
        records.stamp(folder, records.stamp_of(paths.PREPARED / corpus), trainings)


def _put_in_place(
    folder: Path,
    planned: list[Trial],
    result_of: Callable[[Trial], Result],
    make: Callable[[Trial, Path], None],
) -> None:
    results = [result_of(trial) for trial in planned]
    for trial, result in zip(planned, results, strict=True):
        result.put_in_place(partial(make, trial))
    keep_only(folder, results)


def _scored_rows(
    corpus: str, test_set: str | None, pairs: list[Pair]
) -> Iterator[tuple[str | None, Sequence[int], int]]:
    """Each set of test rows that gets figures: its name, its rows, and how many sources training saw."""
    seen = are_seen(pairs, Prepared.open(paths.PREPARED / corpus).text("train")) if test_set else []
    if not any(seen):
        yield test_set, range(len(pairs)), 0
        return
    log.info(
        "%s: %d of %d sources are in the training pairs of %s, and are left out of its figures.",
        *(test_set, sum(seen), len(pairs), corpus),
    )
    if not all(seen):
        yield test_set, [row for row, is_seen in enumerate(seen) if not is_seen], sum(seen)
    yield f"{test_set}{WHOLE_SET}", range(len(pairs)), sum(seen)


def _evaluate(
    trial: Trial, test_set: str | None, rows: Sequence[int], optional: Mapping[str, Measure]
) -> Evaluation:
    run, columns = trial.run, {split: _measure(trial, split, optional[split]) for split in trial.pairs}
    documents = {name: [values[row] for row in rows] for name, values in columns["test"].items()}
    return Evaluation(
        corpus=run.corpus,
        variant=run.variant,
        like=None if run.like == run.variant else run.like,
        changes=run.changes,
        k=run.k,
        seed=run.seed,
        ablation=run.ablation,
        test_set=test_set,
        validation=figures_of(columns["validation"]) if "validation" in columns else {},
        test=figures_of(documents),
        documents=documents,
    )


def _measure(trial: Trial, split: str, optional: Measure) -> Columns:
    corpus, columns = trial.run.corpus, Columns()
    if trial.test_set is None:
        likelihood = paths.LIKELIHOOD / corpus / trial.name
        columns |= records.load(likelihood / f"{split}.json", Columns)
        if split == "test" and trial.is_decoded:
            columns |= by_kind(
                "nats", trial.pairs[split], records.load(likelihood / BY_WORD, list[list[float]])
            )
    if trial.is_decoded:
        written = load_pairs(split_file(paths.SUMMARIES / corpus / trial.name, split))
        columns |= score_summaries(trial.pairs[split], [pair.summary for pair in written], optional)[1]
    return columns
