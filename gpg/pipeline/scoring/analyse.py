"""Studies a corpus's exported models: alignment, edits, the dial, examples."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from operator import sub
from typing import get_args

from gpg.api.model import Model
from gpg.corpora.links import LinkedPair
from gpg.decoding.searcher import Search
from gpg.evaluation.alignment import measure_links
from gpg.evaluation.analysis import (
    Analysis,
    Dial,
    DialPoint,
    Example,
    ExampleSummary,
    choose_rows,
    examples_as_lines,
)
from gpg.evaluation.edits import analyse_edits, edited_words
from gpg.evaluation.metrics import score_summaries
from gpg.evaluation.record import Evaluation
from gpg.files import new_file
from gpg.model import ops
from gpg.model.device import choose_device
from gpg.pipeline import paths, records
from gpg.pipeline.plan import Plan
from gpg.pipeline.runs import Run
from gpg.pipeline.scoring.trials import own_pairs
from gpg.text.pairs import Pair
from gpg.text.store import fixed_subset
from gpg.tracing.words import DecodedSummary, Mode, load_written

log = logging.getLogger(__name__)

DIAL_DOCUMENTS = 48
DIAL_SETTINGS = (-4.0, -2.0, 0.0, 2.0, None)  # None is source_only.


def analyse_corpus(plan: Plan) -> None:
    corpus, runs, analysis = plan.corpus, plan.exported, Analysis(seed=plan.params.seeds[0])
    log.info("Analysing where the words of %s's summaries come from.", corpus)
    ops.choose(plan.params.compute.kernels)
    device, pairs = choose_device(plan.params.compute.device), own_pairs(corpus)
    models = {name: Model.load(paths.MODELS / corpus / name, device) for name in runs}
    for name, linked in records.load(paths.intake_file("links"), dict[str, list[LinkedPair]]).items():
        analysis.links[name] = measure_links(linked, models, plan.hub_aligner, device)
    edited: list[int] = []
    for name in _models_like(runs, "gpg", "gpg_ptr"):
        written = _traced(runs[name], models[name], "test", dict(enumerate(pairs["test"])))
        analysis.edits.append(analyse_edits(name, models[name], pairs["test"], written))
        edited = edited or [row for row, one in enumerate(written) if edited_words(one)]
    for name in _models_like(runs, "gpg", "pointer_gen"):
        analysis.dials.append(_turn_dial(runs[name], models[name], pairs["validation"]))
    analysis.save(paths.analysis_file(corpus))
    with new_file(paths.examples_file(corpus)) as file:
        file.write_bytes(examples_as_lines(_examples(plan, models, pairs["test"], edited)))


def _models_like(runs: Mapping[str, Run], *wanted: str) -> list[str]:
    """The first of these models of the paper that the run has, and the user's own that are like any."""
    own = [name for name, run in runs.items() if name != run.like and run.like in wanted]
    return [variant for variant in wanted if variant in runs][:1] + own


def _traced(run: Run, model: Model, split: str, pairs: Mapping[int, Pair]) -> list[DecodedSummary]:
    """Its summaries of these rows. They may have been written before the model's tracer was taught."""
    written = load_written(paths.words_file(paths.SUMMARIES / run.corpus / run.name, split))
    return model.retrace([pair.source for pair in pairs.values()], [written[row] for row in pairs])


def _turn_dial(run: Run, model: Model, validation: list[Pair]) -> Dial:
    """ROUGE and novelty at several settings, from generating to pointing."""
    by_row = {row: validation[row] for row in fixed_subset(len(validation), DIAL_DOCUMENTS)}
    pairs, points = list(by_row.values()), []
    for pointing in DIAL_SETTINGS:
        settings = run.decode.model_copy(
            update={"pointing": pointing or 0.0, "source_only": pointing is None}
        )
        if settings == run.decode:  # These need no second search.
            found = _traced(run, model, "validation", by_row)
        else:
            found = model.write([pair.source for pair in pairs], Search(settings))
        figures, _ = score_summaries(pairs, [one.result.summary for one in found])
        modes = Counter(word.mode for one in found for word in one.result.words)
        figures |= {mode: 100 * modes[mode] / max(modes.total(), 1) for mode in get_args(Mode)}
        points.append(DialPoint(pointing=pointing, figures=figures))
    return Dial(variant=run.variant, documents=len(pairs), points=points)


def _examples(plan: Plan, models: Mapping[str, Model], test: list[Pair], edited: list[int]) -> list[Example]:
    files = {name: paths.evaluation_file(plan.corpus, run.name) for name, run in plan.exported.items()}
    scores = {name: Evaluation.load(file).documents["rouge1"] for name, file in files.items()}
    gains = list(map(sub, scores.get("gpg", ()), scores.get("pointer_gen", ())))
    examples = []
    for row, reason in choose_rows(len(test), gains, edited).items():
        id_, source, reference, _ = test[row]
        examples.append(
            Example(corpus=plan.corpus, id=id_, row=row, reason=reason, source=source, reference=reference)
        )
    for name, run in plan.exported.items():
        traced = _traced(run, models[name], "test", {one.row: test[one.row] for one in examples})
        for example, found in zip(examples, traced, strict=True):
            example.summaries[name] = ExampleSummary(**asdict(found.result), rouge1=scores[name][example.row])
    return examples
