"""Gathers an experiment's evaluations and settings for the report."""

import logging

from gpg.evaluation.analysis import Analysis
from gpg.evaluation.examples import load_examples
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.report import CorpusFacts, write_report
from gpg.files import read_json
from gpg.pipeline import paths, records
from gpg.pipeline.publishing.figures_for_dvc import write_metrics, write_plots
from gpg.pipeline.records import Experiment
from gpg.pipeline.runs import Run
from gpg.settings.resolve import Resolved
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)


def report_all() -> None:
    experiment = records.load(paths.intake_file("experiment"), Experiment)
    results: list[Evaluation] = []
    sweep: list[Evaluation] = []
    runs: list[Run] = []
    facts, analyses, settings = {}, {}, {}
    for corpus in experiment.corpora:
        own = records.load(paths.settings_file(corpus, "runs"), list[Run])
        swept = {paths.evaluation_file(corpus, run.name) for run in own if run.role == "sweep"}
        for file in sorted((paths.EVALUATION / corpus).iterdir()):
            (sweep if file in swept else results).append(Evaluation.load(file))
        settings[corpus] = records.load(paths.settings_file(corpus, "all"), Resolved)
        facts[corpus] = _facts(corpus, settings[corpus], own)
        analyses[corpus] = Analysis.load(paths.analysis_file(corpus))
        runs += own
    examples = [one for corpus in experiment.corpora for one in load_examples(paths.examples_file(corpus))]
    folder = paths.REPORTS / experiment.profile
    write_report(folder, experiment.profile, results, sweep, facts, analyses, examples)
    records.save(folder / "settings.json", settings)
    write_metrics(runs, results)
    write_plots(runs, sweep)
    log.info("Open %s", folder / "index.html")


def _facts(corpus: str, resolved: Resolved, runs: list[Run]) -> CorpusFacts:
    raw, profile = read_json(paths.RAW / corpus / "corpus.json"), resolved.values
    return CorpusFacts(
        **Prepared.open(paths.PREPARED / corpus).pairs,
        backbone=profile.prepare.backbone,
        aligner=profile.align.encoder,
        sweep_budget=profile.sweep.budget,
        official=raw["written"] == raw["official_counts"],
        precision=" and ".join(sorted({run.record()["precision"] for run in runs})),
        bertscore=profile.evaluate.bertscore,
        notices=tuple(resolved.notices),
        pointing_bonus=profile.train.pointing_bonus,
    )
