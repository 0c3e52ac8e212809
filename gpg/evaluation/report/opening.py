"""The report's first sentences: what was compared, which model is best, and how far it is from the paper."""

from collections.abc import Iterator, Sequence

from gpg.evaluation.paper import PAPER
from gpg.evaluation.report.page import Block, Bullets, Notice, Paragraph
from gpg.evaluation.study import BASELINE, PAPERS_BACKBONE, Study

MODELS = {
    "seq2seq": "generates every word from its vocabulary",
    "pointer_gen": "can also copy a source word",
    "gpg": "can point at a source word and edit it (closure → closes)",
    "gpg_ptr": "is gpg with no generator, so it points for every word",
}
_PAPER_PROFILE = "paper"


def _best(study: Study) -> str:
    scores = {name: study.systems[name]["rouge1"].value for name in MODELS if name in study.systems}
    if not scores:
        return f"On {study.corpus}, this run has no model."
    best, lead = max(scores, key=scores.__getitem__), study.systems.get("lead")
    verb = "scores best, with" if len(scores) > 1 else "is the only model, and has"
    baseline = f" The opening of the source alone has {lead['rouge1'].value:.2f}." if lead else ""
    return f"On {study.corpus}, {best} {verb} ROUGE-1 {scores[best]:.2f}.{baseline}"


def _gain(study: Study) -> str:
    gain = study.difference("gpg", BASELINE, "rouge1")
    if gain is None:
        missing = " or ".join(name for name in ("gpg", BASELINE) if name not in study.systems)
        return f"The run has no {missing}, so the gain of gpg over {BASELINE} is not measured."
    said = f"gpg is {abs(gain.value):.2f} {'above' if gain.value >= 0 else 'below'} {BASELINE}"
    if gain.interval is None:
        return f"{said}, on too few pairs to tell that from chance."
    verdict = "significant" if gain.direction else "not significant"
    return f"{said}, which is {verdict} (95% interval {gain.interval.low:+.2f} to {gain.interval.high:+.2f})."


def _papers_gain(study: Study) -> str:
    paper = study.published
    gain = paper.figures["gpg"]["rouge1"] - paper.figures[BASELINE]["rouge1"]
    return f"In the paper, gpg gains {gain:.2f} on the whole of {paper.title}."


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
    for backbone in sorted({study.facts.backbone for study in studies} - {PAPERS_BACKBONE}):
        corpora = ", ".join(study.corpus for study in studies if study.facts.backbone == backbone)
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


def opening(profile: str, studies: Sequence[Study]) -> Iterator[Block]:
    models = [f"{name} {does}." for name, does in MODELS.items() if any(name in s.systems for s in studies)]
    purpose = "This run trains summarizers and compares them on held-out test pairs."
    measure = "ROUGE-1, from 0 to 100, counts the words that a summary shares with a person's reference."
    yield Paragraph(" ".join([purpose, *models, measure]))
    yield Bullets([" ".join(say(study) for say in (_best, _gain, _papers_gain)) for study in studies])
    yield _notice(profile, studies)
