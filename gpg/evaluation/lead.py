"""The lead baseline: the opening of the source, at the length that suits the validation pairs."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from gpg.errors import DataError
from gpg.evaluation.metrics import Measure, figures_of, novel_counts, score_summaries
from gpg.evaluation.record import Evaluation
from gpg.evaluation.rouge import rouge1_of_prefixes
from gpg.text.pairs import Pair
from gpg.text.sentences import sentences
from gpg.text.words import word_spans, words

MAX_SENTENCES = 8
# The longest lead tried, in mean reference lengths. F1 peaks well before it.
MAX_LENGTH_RATIO = 4


class Lead(NamedTuple):
    unit: Literal["words", "sentences"]
    length: int

    def parts(self, source: str) -> list[str]:
        """The first words, each with the space before it, or the first sentences."""
        if self.unit == "sentences":
            return sentences(source)[: self.length]
        # No need to split a whole article: its first n words lie in its first n whitespace tokens.
        opening = " ".join(source.split(maxsplit=self.length)[: self.length])
        ends = [end for _, end in word_spans(opening)[: self.length]]
        return [opening[start:end] for start, end in pairwise([0, *ends])]

    def summarize(self, source: str) -> str:
        return ("\n" if self.unit == "sentences" else "").join(self.parts(source))


def choose_lead(pairs: Sequence[Pair]) -> Lead:
    """The lead with the best mean ROUGE-1. A tie goes to words, then to the shorter."""
    max_words = ceil(MAX_LENGTH_RATIO * fmean(len(words(pair.summary)) for pair in pairs)) or 1
    totals: dict[Lead, float] = {}
    for longest in (Lead("words", max_words), Lead("sentences", MAX_SENTENCES)):
        total = np.zeros(longest.length)
        for pair in pairs:
            scores = rouge1_of_prefixes(longest.parts(pair.source), pair.references) or [0.0]
            total += scores + scores[-1:] * (longest.length - len(scores))
        totals[Lead(longest.unit, int(total.argmax()) + 1)] = total.max()
    return max(totals, key=totals.__getitem__)


def evaluate_lead(
    corpus: str, validation: Sequence[Pair], test: Sequence[Pair], optional: Mapping[str, Measure] = {}
) -> Evaluation:
    """Records its length as `lead_words` or `lead_sentences`, and the references' abstraction level.

    `optional` has further measures for each split.
    """
    if not validation or not test:
        raise DataError(f"{corpus}: the lead baseline needs validation and test pairs. Give it more rows.")
    lead = choose_lead(validation)
    chosen = {f"lead_{lead.unit}": float(lead.length)}
    (on_validation, _), (on_test, documents) = (
        score_summaries(pairs, [lead.summarize(pair.source) for pair in pairs], optional.get(split))
        for split, pairs in [("validation", validation), ("test", test)]
    )
    references = figures_of(novel_counts(test, [pair.summary for pair in test]))
    return Evaluation(
        corpus=corpus,
        variant="lead",
        validation=on_validation | chosen,
        test=on_test | chosen | {f"reference_{name}": share for name, share in references.items()},
        documents=documents,
    )
