"""The report's first sentences: what was compared, which model is best, and whether its gain is real."""

from collections.abc import Iterator, Sequence

from gpg.evaluation.report.page import Block, Bullets, Paragraph
from gpg.evaluation.study import BASELINE, Study

MODELS = {
    "seq2seq": "generates every word from its vocabulary",
    "pointer_gen": "can also copy a source word",
    "gpg": "can point at a source word and edit it (closure → closes)",
    "gpg_ptr": "is gpg with no generator, so it points for every word",
}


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


def opening(studies: Sequence[Study]) -> Iterator[Block]:
    models = [f"{name} {does}." for name, does in MODELS.items() if any(name in s.systems for s in studies)]
    yield Paragraph(
        " ".join(
            [
                "This run trains summarizers and compares them on held-out test pairs.",
                *models,
                "ROUGE-1, from 0 to 100, counts the words that a summary shares with a person's reference.",
            ]
        )
    )
    yield Bullets([" ".join(say(study) for say in (_best, _gain, _papers_gain)) for study in studies])
