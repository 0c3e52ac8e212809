"""How many of a system's sentences their sources do not entail.

One entailment model judges every system, on the passages that `check` reads. All else that `check` weighs is
left out, so a sentence is not charged for its wording.
"""

import logging
import math
from collections.abc import Sequence
from itertools import chain

from gpg.errors import DataError
from gpg.evaluation.significance import drawn_sources
from gpg.progress import progress_bar
from gpg.text.sentences import marks_to_lines
from gpg.text.store import chunks
from gpg.text.words import is_punctuation
from gpg.tracing.checking.entailment import Entailment, unknown_language
from gpg.tracing.checking.passages import Source, readable, whole_sentences

log = logging.getLogger(__name__)

CLAIMS_AT_ONCE = 64
Claim = tuple[str, str]  # A passage, and the sentence that it should entail.


def unsupported_counts(
    judge: Entailment, sources: Sequence[str], summaries: Sequence[str], share: float = 1.0
) -> dict[str, list[float]]:
    """For each summary, its sentences that were `judged`, and those of them that are `unsupported`.

    A source outside the drawn `share` has none judged, nor has one in a language that the judge does not
    know. If most are in such a language, there is no figure.
    """
    drawn = drawn_sources(sources, share)
    known = {source for source in drawn if unknown_language(source, judge.languages) is None}
    if 2 * len(known) < len(drawn):
        log.warning("evaluate.faithfulness: left out, since its model does not know this corpus's language.")
        return {}
    claims = [
        _claims(source, summary) if source in known else []
        for source, summary in zip(sources, summaries, strict=True)
    ]
    # A batch of like lengths has little padding.
    ordered = sorted({*chain.from_iterable(claims)}, key=lambda claim: (sum(map(len, claim)), claim))
    doubts: dict[Claim, float] = {}
    with progress_bar("faithfulness", "sentence", total=len(ordered)) as bar:
        for batch in chunks(ordered, CLAIMS_AT_ONCE):
            doubts.update(zip(batch, judge.doubts(batch), strict=True))
            bar.update(len(batch))
    if not all(map(math.isfinite, doubts.values())):
        raise DataError("evaluate.faithfulness: the entailment model gave no number. Give another one.")
    return {
        "judged": [len(own) for own in claims],
        "unsupported": [sum(doubts[claim] > 0 for claim in own) for own in claims],
    }


def _claims(text: str, summary: str) -> list[Claim]:
    source, read = Source(marks_to_lines(text)), readable(marks_to_lines(summary))
    sentences = (read[start:end] for start, end in whole_sentences(read))
    return [source.question(one) for one in sentences if not is_punctuation(one)]
