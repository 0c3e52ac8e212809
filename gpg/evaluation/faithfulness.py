"""How many of a system's sentences their sources do not entail.

One entailment model judges every system, and no trace takes part: a passage is found by shared words. The
rules of `check` are left out too, so a sentence is not charged for its wording.
"""

import logging
from collections.abc import Sequence

from gpg.progress import progress_bar
from gpg.text.sentences import marks_to_lines
from gpg.text.traced_words import traced_word_spans
from gpg.text.words import is_punctuation
from gpg.tracing.checking.checker import Judge
from gpg.tracing.checking.language import unknown_language
from gpg.tracing.checking.passages import Source, summary_spans

log = logging.getLogger(__name__)


def unsupported_counts(
    judge: Judge, sources: Sequence[str], summaries: Sequence[str]
) -> dict[str, list[float]]:
    """For each summary, its sentences that were `judged`, and those of them that are `unsupported`.

    A source in a language that the judge does not know has none judged. If most are so, there is no figure.
    """
    known = [unknown_language(source, judge.languages) is None for source in sources]
    if 2 * sum(known) < len(known):
        log.warning("evaluate.faithfulness: left out, since its model does not know this corpus's language.")
        return {}
    counts: dict[str, list[float]] = {"judged": [], "unsupported": []}
    rows = zip(sources, summaries, known, strict=True)
    for source, summary, is_known in progress_bar("faithfulness", "text", iterable=rows, total=len(known)):
        doubts = _doubts(judge, marks_to_lines(source), marks_to_lines(summary)) if is_known else []
        counts["judged"].append(len(doubts))
        counts["unsupported"].append(sum(doubt > 0 for doubt in doubts))
    return counts


def _doubts(judge: Judge, source_text: str, summary: str) -> list[float]:
    source, pairs = Source(source_text), []
    for start, end in summary_spans(summary):
        sentence = summary[start:end]
        words = [sentence[slice(*span)] for span in traced_word_spans(sentence)]
        if not is_punctuation(sentence):
            pairs.append((source.passage(source.votes(words)) if source.words else "", sentence))
    return judge.doubts(pairs)
