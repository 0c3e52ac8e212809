"""An exported model's card. The work behind its scores goes to the store, for `evaluate` to find."""

from functools import partial

from gpg.evaluation.metrics import METRICS, WHAT_A_WORD_IS, Columns, figures_of, score_summaries
from gpg.evaluation.paper import CITATION, MODELS, does
from gpg.evaluation.record import Evaluation
from gpg.evaluation.significance import estimate
from gpg.files import read_json
from gpg.model.card import public_name, settings_list, write_card
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.store import MANIFEST
from gpg.pipeline.runs import Run
from gpg.pipeline.scoring.decode import decode, summaries_result
from gpg.pipeline.scoring.likelihood import likelihood_result, measure_likelihood
from gpg.pipeline.scoring.trials import Trial, own_pairs
from gpg.text.pairs import load_pairs, split_file
from gpg.training.prepare.prepared import Prepared

SCORES = ("rouge1", "rouge2", "rougeL", "ppl_word", "nn1", "nn2", "point_copied", "point_edited")


def card_of(plan: Plan, run: Run) -> str:
    prepared = Prepared.open(paths.PREPARED / run.corpus)
    # Those in the training's key, which cannot change while the weights stay.
    trained_with = read_json(run.folder / MANIFEST)["settings"]
    settings = {"prepare": prepared.settings.model_dump(exclude={"backbone", "embeddings"})}
    settings |= {name: trained_with[name] for name in ("model", "edit", "train") if trained_with.get(name)}
    sections = {
        "Corpus": _corpus(run, prepared),
        "Scores": _scores(Trial(plan, run, None, own_pairs(run.corpus))),
        "How it was made": _making(plan, run, prepared),
        "Settings": settings_list(settings | {"decode": dict(run.decode)}),
    }
    model = f"`{run.variant}` {does(run.variant, run.like, run.changes)}."
    model += f" `{run.like}` {MODELS[run.like]}." * (run.like != run.variant)
    introduction = f"A summarizer. {model} Its summaries can be untrue."
    return write_card(f"`{run.variant}` on `{run.corpus}`", introduction, sections)


def _corpus(run: Run, prepared: Prepared) -> str:
    citation = read_json(paths.RAW / run.corpus / "corpus.json").get("citation")
    pairs = "{train:,} training, {validation:,} validation and {test:,} test pairs".format(**prepared.pairs)
    return f"`{run.corpus}`, with {pairs}." + (f" Source: {citation}." if citation else "")


def _scores(trial: Trial) -> str:
    summaries, likelihood = summaries_result(trial), likelihood_result(trial)
    summaries.keep(partial(decode, trial))
    likelihood.keep(partial(measure_likelihood, trial))
    written = [pair.summary for pair in load_pairs(split_file(summaries.stored, "test"))]
    documents = score_summaries(trial.pairs["test"], written)[1]
    documents |= records.load(likelihood.stored / "test.json", Columns)
    scored = Evaluation(corpus="", variant="", validation={}, test=figures_of(documents), documents=documents)
    figures, lines = estimate([scored]), []
    for metric in (metric for metric in METRICS if metric.name in SCORES):
        value, low, high = figures[metric.name].with_bounds
        interval = "" if low is None else f" ({low:.2f} to {high:.2f})"
        lines.append(f"- {metric.label}: **{value:.2f}**{interval}")
    return (
        f"Of these very weights on the {len(written):,} test pairs, with the search settings below. "
        "PPL is perplexity. NN-n is the share (%) of its n-grams of words that the source lacks. "
        f"{WHAT_A_WORD_IS} Copied and Edited are shares (%) of the references' tokens. Ranges are 95% "
        "intervals, which cover the choice of test pairs and not the luck of training.\n\n" + "\n".join(lines)
    )


def _making(plan: Plan, run: Run, prepared: Prepared) -> str:
    record, settings = run.record(), prepared.settings
    if run.fine_tunes:
        start = "an earlier model of this pipeline"
    elif prepared.architecture:
        start = public_name(settings.backbone)
    elif settings.embeddings:
        start = f"an LSTM with the embeddings of {public_name(settings.embeddings)}"
    else:
        start = "an LSTM with random weights"
    parts = [
        f"The pipeline of gpg-summarizer trained it from {start}, with seed {run.seed}, in "
        f"{record['precision']}. The weights are those of step {record['best_step']:,}, which had the lowest "
        "validation loss."
    ]
    if run.k:
        aligner = public_name(plan.hub_aligner) if plan.hub_aligner else f"`{plan.profile.align.encoder}`"
        parts.append(f"In training, a token could point at {run.k} source positions. Aligner: {aligner}.")
    return " ".join([*parts, f"The method is that of {CITATION}."])
