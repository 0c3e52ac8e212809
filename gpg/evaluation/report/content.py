"""What the report says, section by section. Markdown and HTML are both made from this."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from statistics import fmean

from gpg.evaluation.analysis import CHOSEN_AS, Example
from gpg.evaluation.metrics import KINDS, WHAT_A_WORD_IS, names_in
from gpg.evaluation.paper import ABLATED, ALIGNMENT, CITATION, PAPER, does
from gpg.evaluation.record import WHOLE_SET
from gpg.evaluation.report import plots, tables
from gpg.evaluation.report.page import (
    Block,
    Bullets,
    Examples,
    Files,
    Heading,
    Image,
    Notice,
    Paragraph,
    Table,
)
from gpg.evaluation.significance import MIN_DOCUMENTS, RESAMPLES, Estimate, Figures
from gpg.evaluation.study import BASELINE, MAIN, Study
from gpg.settings.schema import LSTM

EXAMPLES_FILE = "examples.jsonl"
_HOW_FAITHFUL = {
    1: "less faithful",
    0: "neither less nor more faithful, as far as this run shows",
    -1: "more faithful",
}
_PAPER_PROFILE = "paper"
_SOURCE_HAS = {
    "same": "the source has",
    "form": "the source has in another form",
    "absent": "the source lacks",
}


def _listed(names: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def _against_lead(study: Study, scores: Figures) -> str:
    if "lead" not in study.systems:
        return "this run has no lead baseline."
    lead = study.systems["lead"]["rouge1"]
    baseline = f"the lead baseline, which is the opening of the source and has ROUGE-1 {lead.value:.2f}"
    if lead.interval is None:
        return f"there are too few test pairs to tell whether any model beats {baseline}."
    winners = [name for name, score in scores.items() if score.beats(lead)]
    return f"{_listed(winners or ['no model'], 'and')} {'beat' if len(winners) > 1 else 'beats'} {baseline}."


def _among_models(scores: Figures) -> str:
    top = max(scores, key=lambda name: scores[name].value)
    score = f"ROUGE-1 {scores[top].value:.2f}"
    if len(scores) == 1:
        return f"{top} is the only model, and has {score}."
    if close := [name for name in scores if name != top and not scores[top].beats(scores[name])]:
        return (
            f"No model is ahead of all others: {top} has {score}, but does not beat {_listed(close, 'or')}."
        )
    return f"{top} is the best of the models, with {score}."


def _answer(study: Study) -> str:
    scores = {name: study.systems[name]["rouge1"] for name in study.models}
    ranking = (
        f"{_against_lead(study, scores)} {_among_models(scores)}" if scores else "this run has no model."
    )
    if difference := study.difference("gpg", BASELINE, "rouge1"):
        gain = f"gpg is {_tested(difference, BASELINE)}."
    else:
        missing = " or ".join(name for name in ("gpg", BASELINE) if name not in study.systems)
        gain = f"The run has no {missing}, so the gain of gpg over {BASELINE} is not measured."
    title, paper = study.published.title, study.published.figures
    theirs = paper["gpg"]["rouge1"] - paper[BASELINE]["rouge1"]
    return (
        f"On {study.corpus}, {ranking} {gain} In the paper, gpg gains {theirs:.2f} on the whole of {title}."
    )


def _tested(difference: Estimate, other: str) -> str:
    """What follows "X is" in a sentence about its difference from the other."""
    if difference.interval == (0, 0):
        return f"the same as {other}"
    said = f"{abs(difference.value):.2f} {'above' if difference.value >= 0 else 'below'} {other}"
    if (interval := difference.interval) is None:
        return f"{said}, on too few pairs to tell that from chance"
    verdict = "significant" if difference.direction else "not significant"
    return f"{said}, which is {verdict} (95% interval {interval.low:+.2f} to {interval.high:+.2f})"


def _against_rivals(study: Study) -> Iterator[str]:
    for system in (*study.own, *study.outside):
        rival = study.rival(system)
        said = [
            f"in {label}, {system} is {_tested(difference, rival)}"
            for metric, label in [("rouge1", "ROUGE-1"), ("ppl_word", "perplexity")]
            if (difference := study.difference(system, rival, metric))
        ]
        yield f"On {study.corpus}, {'; '.join(said) or f'the run has no {rival} to test {system} against'}."


def where_editing_helps(study: Study) -> str:
    savings = {kind: found for kind in KINDS if (found := study.difference(BASELINE, "gpg", f"nats_{kind}"))}
    if not savings:
        return f"On {study.corpus}, it takes both gpg and {BASELINE} to say where editing helps."
    sure = [kind for kind, saving in savings.items() if saving.direction > 0]
    if not sure:
        return f"On {study.corpus}, editing helps with no kind of word by more than chance could."
    kind, run = max(sure, key=lambda kind: savings[kind].value), study.runs["gpg"][0]
    said = (
        f"On {study.corpus}, editing helps most with words that {_SOURCE_HAS[kind]}: gpg is "
        f"{savings[kind].value:.2f} nats less surprised than {BASELINE} by each, and they are "
        f"{run.test[f'share_{kind}']:.0f}% of the references' words"
    )
    theirs, ours = (fmean(sum(one.documents["nll"]) for one in study.runs[m]) for m in (BASELINE, "gpg"))
    saved = savings[kind].value * sum(run.documents[f"words_{kind}"])
    return said + (
        f" and {saved / (theirs - ours):.0%} of its whole gain." if saved <= theirs - ours else "."
    )


def _scope(profile: str, study: Study) -> str:
    size = f"{study.facts.train:,} training and {study.facts.test:,} test pairs"
    if study.same_data:
        settings = (
            "" if profile == _PAPER_PROFILE else f", but the {profile} profile, not the paper's settings"
        )
        return f"Corpus {study.corpus}: the whole official corpus ({size}){settings}."
    if paper := study.counterpart:
        sample = "sample" if study.corpus in PAPER else "small sample"
        test = (
            "Its test split has the size of the official test set."
            if study.facts.test == paper.test_pairs
            else f"Its scores are not scores on the official test set, which has {paper.test_pairs:,} pairs."
        )
        return f"Corpus {study.corpus}: only a {sample} of the paper's {paper.title}, with {size}. {test}"
    return f"Corpus {study.corpus}: {size}, from data that the paper did not use."


def _beyond_the_paper(studies: Sequence[Study]) -> Iterator[str]:
    for backbone in sorted({study.settings.prepare.backbone for study in studies} - {LSTM}):
        corpora = ", ".join(study.corpus for study in studies if study.settings.prepare.backbone == backbone)
        yield (
            f"The models of {corpora} are built on the pretrained transformer {backbone}. This goes beyond "
            "the paper, whose models are LSTMs. Here seq2seq is the plain fine-tuned model. Every "
            "model's modes and posterior links come from its tracer, which weighs evidence, and not from its "
            "gate."
        )


def _notice(profile: str, studies: Sequence[Study]) -> Notice:
    beyond = list(_beyond_the_paper(studies))
    notices = [f"Corpus {study.corpus}: {notice}" for study in studies for notice in study.facts.notices]
    lines = [*(_scope(profile, study) for study in studies), *beyond, *notices]
    if profile == _PAPER_PROFILE and all(study.same_data for study in studies) and not beyond:
        return Notice("This run uses the paper's corpora in full, with the paper profile.", lines)
    lines.append(
        "The paper's figures are shown for orientation. A gap from them neither confirms nor refutes it."
    )
    return Notice("This run is not a reproduction of the paper.", lines)


def _opening(profile: str, studies: Sequence[Study]) -> Iterator[Block]:
    """Which model beats which, and how the run differs from the paper's."""
    answers = []
    for study in studies:
        answers.append(_answer(study))
        answers += [where_editing_helps(study)] if study.difference("gpg", BASELINE, "nats_same") else []
        answers += _against_rivals(study)
    yield Bullets(answers)
    runs = {name: study.runs[name][0] for study in studies for name in study.models}
    models = [f"{name} {does(name, run.like or name, run.changes)}." for name, run in runs.items()]
    if outside := list(dict.fromkeys(name for study in studies for name in study.outside)):
        models.append(
            f"The summaries of {_listed(outside, 'and')} were written elsewhere, and given as files."
        )
    purpose = "This run trains summarizers and compares them on held-out test pairs."
    measure = "ROUGE-1, from 0 to 100, counts the words that a summary shares with a person's reference."
    test = "One system beats another only if the 95% interval of their paired difference leaves out zero."
    yield Paragraph(" ".join([purpose, *models, measure, test]))
    yield _notice(profile, studies)


def _either(candidates: Iterable[Table], otherwise: str) -> Sequence[Block]:
    return [table for table in candidates if table.rows] or [Paragraph(otherwise)]


def _image(file: str, description: str, plot: plots.Plot, studies: Sequence[Study]) -> Image:
    return Image(file, description, *plots.draw(plot, studies))


def _claims(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Claims")
    yield Paragraph(
        "What this run's figures make of each claim, by paired tests at the 5% level. A claim is supported "
        "when all of its tests hold, partly supported when some do, and contradicted when any goes the other "
        "way. Only the paper's own four models take part. “Evidence for the claims” below has each test."
    )
    yield tables.verdicts_table(studies)
    for study in studies:
        if missing := " or ".join(name for name in ("seq2seq", BASELINE, "gpg") if name not in study.systems):
            yield Paragraph(f"On {study.corpus}, the run has no {missing}, so some tests could not run.")
        if study.facts.test < MIN_DOCUMENTS:
            yield Paragraph(
                f"Corpus {study.corpus} has under {MIN_DOCUMENTS} test pairs: too few for any test."
            )
    if any(len(study.runs[name]) == 1 for study in studies for name in study.models):
        yield Paragraph(
            "Where a model has one seed, its tests cover the choice of test documents only. "
            "Training again with another seed could change a close verdict."
        )


def _how_faithful(study: Study) -> str:
    if not study.judged_pairs:
        why = "Set the profile's evaluate.faithfulness to an entailment model."
        if study.settings.evaluate.faithfulness:
            why = "Its entailment model does not know the language."
        return f"On {study.corpus}, faithfulness was not measured, and ROUGE says nothing about it. {why}"
    shares = {name: found["unsupported"] for name, found in study.systems.items() if "unsupported" in found}
    listed = ", ".join(f"{share.value:.1f}% for {name}" for name, share in shares.items())
    said = f"On {study.corpus}, the share of unsupported sentences is {listed}."
    if lead := study.difference("gpg", BASELINE, "unsupported"):
        said += f" Editing makes the model {_HOW_FAITHFUL[lead.direction]}: gpg is {_tested(lead, BASELINE)}."
    if study.judged_pairs < study.facts.test:
        said += f" Only {study.judged_pairs:,} of the {study.facts.test:,} test pairs were judged."
    return said


def _faithfulness(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Faithfulness")
    yield Bullets(list(map(_how_faithful, studies)))
    judges = {study.settings.evaluate.faithfulness for study in studies if study.judged_pairs}
    for judge in sorted(map(str, judges)):
        yield Paragraph(
            f"A sentence is unsupported if its source does not entail it, as {judge} judges. That model "
            "errs, so compare the systems, and do not read a share as a rate."
        )


def _results(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Results")
    yield Paragraph(
        "ROUGE-2 counts shared word pairs, and ROUGE-L the longest shared sequence; higher is better. "
        "Perplexity (PPL) is how surprised a model is by the references, per word or per piece of its "
        "vocabulary; lower is better. The lead baseline is the opening of the source, and k is the number of "
        "source positions that training lets a token point at. A figure is bold only if paired tests show "
        "it to be better than every other in its column. Ranges are 95% intervals. With several seeds, a "
        f"figure is their mean ± standard deviation. {WHAT_A_WORD_IS}"
    )
    metrics = names_in("results")
    yield from (tables.figures_table(study, metrics) for study in studies)
    for encoder in sorted(filter(None, {study.settings.evaluate.bertscore for study in studies})):
        yield Paragraph(f"BERTScore also gives credit for a near word, by the vectors of {encoder}.")
    yield Heading(f"Against {BASELINE}")
    if any(study.comparisons() for study in studies):
        yield Paragraph(
            "Paired differences. Only those in bold are findings: their interval leaves out zero. NN-2 "
            "is the share of a summary's word pairs that its source lacks, and Pointed the share of the "
            "references' tokens that a model copies or edits. With several seeds, a test covers them all."
        )
    metrics = [*(name for name in metrics if name != "ppl_piece"), "nn2", "point_total"]
    yield from _either(
        (tables.comparison_table(s, metrics) for s in studies),
        f"This run has no {BASELINE} model, or nothing to compare with it.",
    )


def _word_kinds(studies: Sequence[Study]) -> Iterator[Block]:
    studies = [study for study in studies if any("nats_same" in found for found in study.systems.values())]
    if not studies:
        return
    yield Heading("Where editing helps")
    yield Bullets(list(map(where_editing_helps, studies)))
    yield Paragraph(
        "Punctuation aside, the source has a reference's word as it is, or only in another form (closure and "
        "closes), or not at all. Nats are a model's surprise at one such word, which is what perplexity "
        "averages. Written is the share (%) of those words that its summary has."
    )
    description = "Each model's surprise at the three kinds of word, and how many of them it writes"
    yield _image("word_kinds.png", description, plots.plot_word_kinds, studies)
    by_kind = [f"{name}_{kind}" for name in ("nats", "written") for kind in KINDS]
    for study in studies:
        shares = next(figures for figures in study.systems.values() if "share_same" in figures)
        said = ", ".join(f"{label} {shares[f'share_{kind}'].value:.1f}%" for kind, label in KINDS.items())
        caption = f"{study.corpus}. Of the references' words: {said}"
        yield tables.figures_table(study, by_kind)._replace(caption=caption)
        yield tables.comparison_table(study, by_kind)
    yield Paragraph(
        "ROUGE stems its words, so it gives “model” full credit for “models”, and sees no gain from such an "
        "edit. Unstemmed, only the very word counts."
    )
    rouge = [f"rouge{order}{ending}" for order in "12L" for ending in ("", "_unstemmed")]
    for study in studies:
        yield from (tables.figures_table(study, rouge), tables.comparison_table(study, rouge))


def _examples(examples: Sequence[Example]) -> Examples:
    introduction = "Test pairs with the first seed's summaries. This section quotes the corpus."
    cases = [(f"{one.corpus}, test pair {one.id}: {CHOSEN_AS[one.reason]}", one) for one in examples]
    return Examples("Examples", introduction, EXAMPLES_FILE, cases)


def _test_sets(studies: Sequence[Study]) -> Iterator[Block]:
    if not any(study.test_sets for study in studies):
        return
    yield Heading("Further test sets")
    yield Paragraph(
        "The same models and search settings, and the lead baseline at the same length, on other test pairs. "
        "Where a pair has several references, each ROUGE measure takes the one that gives it the best F1. "
        "These are F1 scores of whole summaries. DUC's official measure is recall on summaries capped at 75 "
        "bytes, so they cannot be set beside published DUC scores."
    )
    metrics = "rouge1", "rouge2", "rougeL", "nn1", "nn2", "nn3", "length"
    for study in studies:
        for name, further in study.test_sets.items():
            for table in (tables.figures_table, tables.comparison_table):
                yield table(further, metrics, f"Models of {study.corpus} on {name}")
            seen = f"{further.seen_sources:,} of its sources are in the training pairs of {study.corpus}"
            if name.endswith(WHOLE_SET):
                yield Paragraph(f"{name} has every pair. {seen}, which may raise the models' scores.")
            elif further.seen_sources:
                yield Paragraph(f"{name} is scored on unseen sources only: {seen}, and are left out.")


def _ablations(studies: Sequence[Study]) -> Iterator[Block]:
    if not any(study.ablations for study in studies):
        return
    yield Heading("Ablations")
    yield Paragraph(
        "gpg with one change, trained for as long as the main run. Each model has one seed, and is compared "
        "with the main gpg of that seed. So the intervals cover the choice of test documents only, and "
        "another seed could change a close result. Differences in bold leave out zero."
    )
    names = dict.fromkeys(name for study in studies for name in study.ablations if name != MAIN)
    yield Bullets([f"{name}: {ABLATED[name]}." for name in names])
    for study in (study for study in studies if study.ablations):
        yield from tables.ablation_tables(study)
        if not study.ablation_runs[MAIN].k:
            yield Paragraph(
                f"The main gpg of {study.corpus} has the separable relation, which needs no candidates. "
                "A model with candidates has the paper's relation, and so differs from it in both."
            )


def _plots(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Perplexity against k")
    yield Paragraph(
        "Training lets gpg edit only the k source positions nearest each target token. Each point is a model "
        "of its own, and its test perplexity sums over all positions. The dashed line is "
        f"{BASELINE}, trained for as long. Each panel has its own scale."
        if any(study.sweep for study in studies)
        else "This run has no sweep over k, so the plot has the paper's curve alone. k_sweep would train one."
    )
    yield _image("k.png", "Test perplexity of gpg against k, here and in the paper", plots.plot_k, studies)
    yield from (tables.sweep_table(study) for study in studies if study.sweep)

    yield Heading("Abstraction level")
    yield Paragraph(
        "NN-n is the share of the summaries' n-grams that appear nowhere in their sources. As in the paper, "
        "a punctuation mark counts as a word, so a new comma or colon is novel."
    )
    description = "Novel n-grams of each model and of the references, here and in the paper"
    yield _image("abstraction.png", description, plots.plot_abstraction, studies)
    yield from (tables.figures_table(study, names_in("abstraction")) for study in studies)

    yield Heading("Copy ratio")
    yield Paragraph(
        "The share of the references' tokens that a model explains by pointing at the source: "
        "copied if the source token is the same, edited if it is another."
    )
    for study in studies:
        if bonus := study.settings.train.pointing_bonus:
            yield Paragraph(
                f"On {study.corpus}, training rewarded pointing (train.pointing_bonus is {bonus:g}), so "
                "these shares depend on that setting."
            )
    description = "Copied and edited shares of each model that points, here and in the paper"
    yield _image("copy_ratio.png", description, plots.plot_copy_ratio, studies)
    yield from (tables.figures_table(study, names_in("pointing")) for study in studies)


def _alignment(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Alignment")
    if any(study.alignment for study in studies):
        yield Paragraph(
            "Precision (%): how often a summary word's one link is among those that people made, "
            "punctuation aside. The prior is the attention; the posterior also knows the summary word. "
            "Unmatched words equal no word of their source, so string matching cannot link them. " + ALIGNMENT
        )
        yield Paragraph(
            "The last two columns judge the trace, in which a word may have no source. Link F1 sets all its "
            "links against people's. The AUROC says how well support tells the unmatched words that people "
            "linked from those that they did not; 50 is chance. The aligner alone uses no summarizer: it "
            "links a word to its nearest source word, if that is mutual and the two are very alike."
        )
    yield from _either(
        (table for study in studies for table in tables.alignment_tables(study)),
        "Alignment is not measured, because it needs word links made by people. Set links to such a file.",
    )


def _edits(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("What the model edits")
    yield Paragraph(
        "The most frequent edits in the test summaries. An edit is right if the written word is in the "
        "reference; the last column says how often the source word itself is."
    )
    edited = [(study, edits) for study in studies for edits in study.analysis.edits if edits.total.count]
    yield from _either(starmap(tables.edits_table, edited), "No model of this run edited a word.")
    if edited:
        yield Paragraph(
            "An edit's kind is form for the same word or value in another form, number for another value or "
            "date, name for another name, and other for the rest. Edits are listed in lower case, "
            "but a name is known by its capital."
        )
        yield from starmap(tables.edit_kinds_table, edited)
    yield Heading("Are the edits real")
    yield Paragraph(
        "The edit head can write any word, so it could be a second generator that points anywhere. If edits "
        "are real, replacing the source word behind an edited word lowers that word's probability more than "
        f"replacing a random source word does. It takes {MIN_DOCUMENTS} summaries with an edit to decide."
    )
    yield from _either([tables.edit_check_table(studies)], "This run has no edits to check.")


def _dial(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("The dial")
    yield Paragraph(
        "At decoding, pointing is added to the gate's log-odds of copying or editing, and 0 is the model as "
        "trained. The figures are from a fixed subset of validation pairs, so small differences are noise."
    )
    if dials := [(study, dial) for study in studies for dial in study.analysis.dials]:
        yield _image("dial.png", "ROUGE and novel n-grams along the dial", plots.plot_dial, studies)
    yield from _either(starmap(tables.dial_table, dials), "No model of this run has a gate to turn.")


def _training(study: Study) -> str:
    facts, backbone = study.facts, study.settings.prepare.backbone
    has_k = study.sweep or any(run.k for runs in study.runs.values() for run in runs)
    return (
        f"The models of {study.corpus} have the backbone {backbone}. They were trained in {facts.precision} "
        f"on {facts.train:,} pairs, and validated on {facts.validation:,}."
    ) + (f" Their candidates came from {study.settings.align.encoder}." if has_k else "")


def _background(studies: Sequence[Study]) -> Iterator[Block]:
    yield Heading("Beside the paper")
    yield Paragraph(
        f"Published figures are from {CITATION}. Perplexity depends on the vocabulary, and ROUGE a little on "
        "the scoring program, so differences from the paper are never tested or marked as findings."
    )
    yield from _either(map(tables.paper_table, studies), "This run has none of the paper's models.")
    yield Heading("Evidence for the claims")
    yield from _either(map(tables.evidence_table, studies), "No claim can be tested with this run's models.")
    yield Heading("Data and method")
    yield Bullets(
        [
            *map(_training, studies),
            "ROUGE is F1 with stemming, averaged over documents. ROUGE-L is summary-level.",
            "The lead baseline is the opening of the source, at the length with the best validation ROUGE-1.",
            f"Intervals and two-sided tests come from {RESAMPLES:,} seeded resamples of the test documents "
            "and of the seeds. They are not corrected for the number of comparisons.",
            "Alignment, edits and the dial are measured on the first seed's models.",
            "The project's docs/evaluation.md and docs/tracing.md have the definitions.",
        ]
    )


def describe(
    profile: str, studies: Sequence[Study], examples: Sequence[Example], sheets: Sequence[str]
) -> list[Block]:
    """`sheets` are the CSV files that have rows."""
    blocks = [*_opening(profile, studies), *_results(studies), *_word_kinds(studies), *_faithfulness(studies)]
    blocks += [_examples(examples)] if examples else []
    for section in (_claims, _test_sets, _plots, _ablations, _alignment, _edits, _dial, _background):
        blocks += section(studies)
    blocks = [block for block in blocks if not isinstance(block, Table) or block.rows]
    pdfs = [block.file.removesuffix("png") + "pdf" for block in blocks if isinstance(block, Image)]
    files = Files("The figures:", sheets), Files("For a paper:", ["results.tex", *pdfs])
    return [*blocks, Heading("Files"), *files]
