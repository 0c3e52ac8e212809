"""The paper's claims as paired tests, and what a study's figures make of each."""

from itertools import pairwise
from typing import NamedTuple

from gpg.evaluation.analysis import leads_of_gpg
from gpg.evaluation.significance import Estimate, Verdict
from gpg.evaluation.study import Study

FALLS_WITH_K = "Perplexity falls with k"


class Check(NamedTuple):
    """That `first` lies above `second` in a metric (`expected` is 1), or below it (-1)."""

    first: str
    second: str
    metric: str
    expected: int
    difference: Estimate | None
    required: bool = True  # One that is not can only count against its claim.

    @property
    def statement(self) -> str:
        return f"{self.first} {'above' if self.expected > 0 else 'below'} {self.second}"

    @property
    def verdict(self) -> Verdict:
        return self.difference.verdict(self.expected) if self.difference else "not measured"


class Claim(NamedTuple):
    name: str
    statement: str
    checks: list[Check]

    @property
    def verdict(self) -> Verdict:
        if any(check.verdict == "contradicted" for check in self.checks):
            return "contradicted"
        verdicts = {check.verdict for check in self.checks if check.required}
        if "supported" in verdicts:
            return "supported" if len(verdicts) == 1 else "partly supported"
        return "inconclusive" if "inconclusive" in verdicts else "not measured"


def _order(study: Study, systems: tuple[str, ...], metrics: tuple[str, ...], expected: int) -> list[Check]:
    return [
        Check(first, second, metric, expected, study.difference(first, second, metric))
        for first, second in pairwise(systems)
        for metric in metrics
    ]


def _falling_with_k(study: Study) -> list[Check]:
    """The paper's curves flatten out, so only the two ends must differ. No step between may rise."""

    def check(small: int, large: int, required: bool) -> Check:
        difference = study.sweep[large]["ppl_word"] - study.sweep[small]["ppl_word"]
        return Check(f"k = {large}", f"k = {small}", "ppl_word", -1, difference, required)

    ks = list(study.sweep)
    ends = [check(ks[0], ks[-1], required=True)] if len(ks) > 1 else []
    steps = [check(*step, required=False) for step in pairwise(ks)] if len(ks) > 2 else []
    return ends + steps


def _better_alignment(study: Study) -> list[Check]:
    return [
        Check("gpg", f"{other} on {name}", kind, 1, leads_of_gpg(by_system)[other].get(kind))
        for name, by_system in study.alignment.items()
        for other in ("pointer_gen", "seq2seq")
        for kind in ("prior", "posterior")
    ]


def judge_claims(study: Study) -> list[Claim]:
    return [
        Claim(
            "Perplexity order",
            "gpg has lower perplexity than pointer_gen, and pointer_gen than seq2seq",
            _order(study, ("gpg", "pointer_gen", "seq2seq"), ("ppl_word",), -1),
        ),
        Claim(
            "ROUGE gain",
            "gpg scores above pointer_gen in ROUGE-1, ROUGE-2 and ROUGE-L",
            _order(study, ("gpg", "pointer_gen"), ("rouge1", "rouge2", "rougeL"), 1),
        ),
        Claim(FALLS_WITH_K, "more candidates in training lower gpg's perplexity", _falling_with_k(study)),
        Claim(
            "Order of abstraction",
            "seq2seq writes the most novel n-grams, then gpg, then pointer_gen",
            _order(study, ("seq2seq", "gpg", "pointer_gen"), ("nn1", "nn2", "nn3"), 1),
        ),
        Claim(
            "More pointing",
            "gpg, copying and editing, points more than pointer_gen",
            _order(study, ("gpg", "pointer_gen"), ("point_total",), 1),
        ),
        Claim(
            "Better alignment",
            "gpg's word links agree better with links made by people",
            _better_alignment(study),
        ),
    ]
