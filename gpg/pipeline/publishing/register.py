"""Brings MLflow up to date with the pipeline's outputs, which can fill an empty store."""

import logging
import os
from functools import cache, partial
from pathlib import Path

from gpg.evaluation.analysis import ALIGNER_ALONE, CHOSEN_AS, Analysis, Example, load_examples, precisions
from gpg.evaluation.paper import ABLATED, does
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.plots import COLOURS
from gpg.evaluation.report.report import files_for_viewer
from gpg.evaluation.significance import Figures
from gpg.files import checkout
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.publishing.users_files import own_report
from gpg.pipeline.runs import Run
from gpg.pipeline.training.live import flat, open_run
from gpg.settings.params import Params
from gpg.text.pairs import load_pairs, split_file
from gpg.tracking import attachments
from gpg.tracking.registry import own_files, register
from gpg.tracking.runs import Tracker, TrackingError, tracking
from gpg.training.prepare.prepared import Prepared

log = logging.getLogger(__name__)

# The figures that a registered version carries.
SCORES = ("rouge1", "rouge2", "rougeL", "bertscore", "unsupported", "ppl_word")


def register_all(params: Params) -> list[str]:
    """Returns the address of each corpus's runs.

    MLflow holds no result of its own, so after a fault of its store the next run catches up.
    """
    try:
        with tracking(checkout()) as tracker:
            for corpus in params.corpora:
                _register_corpus(tracker, Plan(corpus))
            pages = tracker.runs_pages()
            return [pages[f"{corpus}-{params.profile}"] for corpus in params.corpora]
    except TrackingError as error:
        fault = f"Registration failed; the models and the report are safe. {error}"
        if "DVC_EXP_NAME" not in os.environ:
            raise TrackingError(fault) from None
        log.error("error: %s", fault)  # DVC would discard an experiment whose last stage fails.
        return []


def _register_corpus(tracker: Tracker, plan: Plan) -> None:
    corpus, profile, seed = plan.corpus, plan.params.profile, plan.params.seeds[0]
    versions = []
    prepared, examples = Prepared.open(paths.PREPARED / corpus), load_examples(paths.examples_file(corpus))
    links = {name: precisions(one) for name, one in Analysis.load(paths.analysis_file(corpus)).links.items()}
    report = own_report(paths.REPORTS / profile)
    for_viewer = cache(partial(files_for_viewer, report))
    main_ids: dict[str, str] = {}  # By the run's name.
    for run in sorted(plan.runs, key=lambda run: run.role != "main"):
        record, evaluation = run.record(), Evaluation.load(paths.evaluation_file(corpus, run.name))
        # A record of the first release has no times, and its run keeps those that MLflow has.
        started = record["ended"] - record["seconds"] if "seconds" in record else None
        as_trained = run.model_copy(update={"precision": record["precision"]})
        run_id = open_run(tracker, profile, as_trained, record["key"], started)
        if run.role == "main":
            main_ids[run.name] = run_id
            tracker.nest(run_id, None)
        elif run_id not in main_ids.values():
            # The UI lists the newest run first, so a side study is folded under the model that it varies.
            tracker.nest(run_id, main_ids.get(f"gpg-{seed}") or next(iter(main_ids.values())))
        figures = {f"validation_{name}": value for name, value in evaluation.validation.items()}
        figures |= {f"test_{name}": value for name, value in evaluation.test.items()}
        is_exported = run in plan.exported.values()
        figures |= _alignment_figures(links, run.variant) if is_exported else {}
        with tracker.lasting(run_id, record.get("seconds")):
            tracker.log_curve(run_id, record["curve"])
            # Search settings are tags: they can change without a new training, and params cannot.
            tags = {} if run.role == "sweep" else flat("decode", run.decode.model_dump())
            tracker.log_figures(run_id, figures | {"best_step": record["best_step"]}, tags)
            colour = COLOURS.get(run.variant if run.role == "main" else "references")  # That one is grey.
            attachments.describe_run(tracker, run_id, describe(run), colour)
            attachments.log_corpus(tracker, run_id, corpus, prepared.folder, prepared.hash, prepared.pairs)
            may_quote = plan.params.tracking.send_examples or attachments.stay_here(tracker, run_id)
            if may_quote and (run.role == "main" or (run.role == "ablation" and run.side_study)):
                attachments.log_examples(tracker, run_id, _example_rows(run, examples, is_exported))
            if run.role == "main":
                files = for_viewer(may_quote)
                attachments.log_report(tracker, run_id, files, left_out=report.keys() - files.keys())
            if is_exported:
                versions.append(_register_model(tracker, run, run_id, profile, figures))
    log.info("Registered in MLflow: %s.", ", ".join(versions))


def describe(run: Run) -> str:
    if run.role == "main":
        model = f"`{run.variant}` {does(run.variant, run.like, run.changes)}."
        return (
            f"A main run. {model} Artifacts has the report, `report/index.html`, which compares the models."
        )
    if run.role == "ablation":
        return (
            f"An ablation: the main `gpg` of this seed, except that {ABLATED[str(run.ablation)]}. "
            "A main run's report compares the two, under Ablations."
        )
    part = f"`gpg` with k = {run.k}" if run.k else "the baseline, which has no k"
    return (
        f"Part of the sweep over k, the number of source positions that a token may point at in training. "
        f"This is {part}, trained for {run.budget:.0%} of a main run's steps. Compare its `test_ppl_word` "
        "with the sweep's other runs, as `report/k.png` of a main run does. "
        "It writes no summaries, so it has no ROUGE and no registered model."
    )


def _alignment_figures(links: dict[str, dict[str, Figures]], variant: str) -> dict[str, float]:
    """The model's own, and beside them those of the aligner alone."""
    figures: dict[str, float] = {}
    for name, by_system in links.items():
        for system, prefix in [(variant, f"links_{name}"), (ALIGNER_ALONE, f"links_{name}_aligner")]:
            figures |= {f"{prefix}_{metric}": one.value for metric, one in by_system.get(system, {}).items()}
    return figures


def _example_rows(run: Run, examples: list[Example], is_exported: bool) -> list[dict[str, object]]:
    """Only the exported models' words have been traced."""
    written = list(load_pairs(split_file(paths.SUMMARIES / run.corpus / run.name, "test")))
    rows: list[dict[str, object]] = []
    for one in examples:
        rows.append({"id": one.id, "summary": written[one.row].summary, "reference": one.reference})
        if is_exported:
            words = [(word.mode, word.text, origin) for _, word, origin in one.marked(run.variant)]
            edited = (f"{origin} → {text}" for mode, text, origin in words if mode == "edited")
            generated = (text for mode, text, _ in words if mode == "generated")
            rows[-1] |= {"edited words": "; ".join(edited), "words with no source": " ".join(generated)}
        rows[-1] |= {"source": one.source, "why this pair": CHOSEN_AS[one.reason]}
    return rows


def _register_model(tracker: Tracker, run: Run, run_id: str, profile: str, figures: dict[str, float]) -> str:
    name, in_workspace = f"{run.corpus}-{profile}-{run.variant}", Path.cwd().resolve() == checkout()
    with own_files(paths.MODELS / run.corpus / run.variant) as folder:
        number = register(tracker, name, folder, run_id, in_workspace)
    of_model = f"A summarizer of {run.corpus}, from the {profile} profile. "
    of_model += f"{run.variant} {does(run.variant, run.like, run.changes)}."
    scores = {key: value for key, value in figures.items() if key.partition("_")[2] in SCORES}
    attachments.describe_version(tracker, name, number, of_model, scores)
    return f"{name}/{number}"
