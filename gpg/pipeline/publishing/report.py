"""Gathers an experiment's evaluations and settings for the report, and for DVC's own tables and plots."""

import logging
from collections.abc import Iterable, Sequence
from statistics import fmean

from gpg.errors import DataError
from gpg.evaluation.analysis import Analysis, load_examples
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.report import report_files
from gpg.evaluation.report.sheets import to_csv
from gpg.evaluation.study import BASELINE, CorpusFacts, Study
from gpg.files import read_json, write_files, write_json
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan, headline_model
from gpg.pipeline.publishing.users_files import new_report
from gpg.pipeline.runs import Run
from gpg.settings.params import Params, read_params
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)

FOR_DVC = {"val_rouge1": "rouge1", "val_ppl": "ppl_piece", "val_edited": "point_edited"}


def report_all() -> None:
    params = read_params()
    plans = {corpus: Plan(corpus) for corpus in params.corpora}
    studies = list(map(_study, plans.values()))
    examples = [one for corpus in plans for one in load_examples(paths.examples_file(corpus))]
    folder = paths.REPORTS / params.profile
    with new_report(folder) as new:
        write_files(new, report_files(params.profile, studies, examples))
        records.save(new / "settings.json", {corpus: plan.resolved for corpus, plan in plans.items()})
    write_json(paths.REPORTS / "metrics.json", _metrics_for_dvc(params, studies))
    write_files(paths.REPORTS / "plots", _plots_for_dvc(plans.values(), studies))
    log.info("Wrote %s.", folder / "index.html")


def _study(plan: Plan) -> Study:
    corpus, raw = plan.corpus, read_json(paths.RAW / plan.corpus / "corpus.json")
    found = {file.stem: Evaluation.load(file) for file in sorted((paths.EVALUATION / corpus).glob("*.json"))}
    if missing := sorted({"lead", *(run.name for run in plan.runs)} - found.keys()):
        raise DataError(f"{paths.evaluation_file(corpus, missing[0])}: not there. Run the evaluate stage.")
    sweep = [found.pop(run.name) for run in plan.runs if run.role == "sweep"]
    facts = CorpusFacts(
        **Prepared.open(paths.PREPARED / corpus).pairs | {"test": found["lead"].size},
        official=raw["written"] == raw["official_counts"],
        settings=plan.resolved.values,
        precision=" and ".join(sorted({run.record()["precision"] for run in plan.runs})),
        notices=tuple(plan.resolved.notices),
    )
    return Study(corpus, facts, list(found.values()), sweep, Analysis.load(paths.analysis_file(corpus)))


def _metrics_for_dvc(params: Params, studies: Sequence[Study]) -> dict[str, float]:
    """Validation figures only, so that choosing among experiments never looks at test data."""

    def mean(model: str, column: str) -> float:
        runs = (run for study in studies for run in study.runs[model])
        return round(fmean(run.validation[FOR_DVC[column]] for run in runs), 2)

    others = [name for name in params.names if name in (BASELINE, *params.models)]
    metrics = {
        f"{name}_{column}": mean(name, column) for name in others for column in ("val_rouge1", "val_ppl")
    }
    return metrics | {column: mean(headline_model(params), column) for column in FOR_DVC}


def _plots_for_dvc(plans: Iterable[Plan], studies: Sequence[Study]) -> dict[str, bytes]:
    main: list[Run] = [run for plan in plans for run in plan.runs if run.role == "main"]
    points = [(f"{run.corpus} {run.name}", point) for run in main for point in run.record()["curve"]]
    files = {}
    for loss in ("train_loss", "validation_loss"):
        rows = [(model, point["step"], point[loss]) for model, point in points if loss in point]
        files[f"{loss}.csv"] = to_csv(("model", "step", loss), sorted(rows))
    rows = [
        (f"{run.corpus} {run.variant}", k, run.test["ppl_word"])
        for study in studies
        for k, point in study.sweep_runs.items()
        for run in filter(None, [point, study.sweep_baseline])  # The baseline has no k, so its line is level.
    ]
    return files | {"k.csv": to_csv(("model", "k", "ppl_word"), sorted(rows))}
