"""ROUGE F1 as rouge-score defines it, with a tokenizer that also counts words outside ASCII."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, chain
from operator import iadd
from types import SimpleNamespace

import regex

from gpg.text.sentences import marks_to_lines, summary_sentences

# Our column names, and rouge-score's. Its "rougeLsum" is the summary-level ROUGE-L that papers print.
ROUGE = {"rouge1": "rouge1", "rouge2": "rouge2", "rougeL": "rougeLsum"}

# These scripts put no spaces between words, so each letter is a token.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_TOKEN = regex.compile(
    rf"[\p{{L}}&&{_UNSPACED}]\p{{M}}*|(?:[[\p{{L}}--{_UNSPACED}]\p{{Nd}}]\p{{M}}*)+", regex.VERSION1
)


@cache
def _stemmer() -> Callable[[str], str]:
    # Imported on first use, like rouge_score below: nltk takes seconds to load.
    from nltk.stem.porter import PorterStemmer

    return lru_cache(maxsize=200_000)(PorterStemmer().stem)


def _caseless(text: str) -> str:
    """One spelling for all that differs only in letter case: ß is ss, and every Turkish i is i."""
    folded = unicodedata.normalize("NFD", text).upper().casefold()
    return unicodedata.normalize("NFC", folded.replace("i\N{COMBINING DOT ABOVE}", "i"))


def tokenize(text: str, stems: bool = True) -> list[str]:
    """On ASCII text, exactly the tokens of rouge-score."""
    stem = _stemmer()
    tokens = _TOKEN.findall(_caseless(text))
    return [stem(token) if stems and len(token) > 3 else token for token in tokens]


def rouge_by_document(
    summaries: Sequence[str], references: Sequence[Sequence[str]], stems: bool = True
) -> dict[str, list[float]]:
    """F1 from 0 to 100 for each summary. Of several references, each measure takes the one it scores best."""
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(
        ["rouge1", "rouge2"], tokenizer=SimpleNamespace(tokenize=partial(tokenize, stems=stems))
    )
    scores: dict[str, list[float]] = {name: [] for name in ROUGE}
    for summary, targets in zip(summaries, references, strict=True):
        best = scorer.score_multi(list(map(marks_to_lines, targets)), marks_to_lines(summary))
        for name, score in best.items():
            scores[name].append(100.0 * score.fmeasure)
        written, *wanted = (_sentence_tokens(text, stems) for text in (summary, *targets))
        scores["rougeL"].append(100.0 * max(_rouge_l(written, reference) for reference in wanted))
    return scores


def _sentence_tokens(text: str, stems: bool) -> list[list[str]]:
    return [tokenize(sentence, stems) for sentence in summary_sentences(text)]


def _rouge_l(summary: list[list[str]], reference: list[list[str]]) -> float:
    """rouge-score's `rougeLsum` to the last digit. Its own takes many seconds on a long text."""
    written = Counter(chain.from_iterable(summary))
    matched = Counter(token for sentence in reference for token in _matched_tokens(sentence, summary))
    hits = (matched & written).total()
    if not hits:
        return 0.0
    precision, recall = hits / written.total(), hits / sum(map(len, reference))
    return 2 * precision * recall / (precision + recall)


def _matched_tokens(reference: Sequence[str], candidates: Iterable[Sequence[str]]) -> list[str]:
    """The tokens of a reference sentence in its longest common subsequence (LCS) with any candidate."""
    positions: dict[str, int] = {}
    for index, token in enumerate(reference):
        positions[token] = positions.get(token, 0) | 1 << index
    matched = 0
    for candidate in candidates:
        matched |= _subsequence([positions.get(token, 0) for token in candidate], len(reference))
    return [token for index, token in enumerate(reference) if matched >> index & 1]


def _subsequence(matches: Sequence[int], length: int) -> int:
    """The reference positions of one LCS, as bits. `matches` has those equal to each candidate token.

    The usual table holds the LCS length of each pair of prefixes. Down one column it rises by 0 or 1, so a
    column fits in the bits of one integer, and a few operations give the next (Crochemore et al. 2001).
    Bit i stands for token i of the reference, and is 0 where the length rises.
    """
    column = remaining = (1 << length) - 1
    columns = []
    for match in matches:
        if common := column & match:
            column = ((column + common) | (column - common)) & remaining
        columns.append(column)
    # Walk back from the end, and break ties as rouge-score does: go up until a match or a rise, then left.
    taken = 0
    for match, column in zip(reversed(matches), reversed(columns), strict=True):
        stops = (match | ~column) & remaining
        if not stops:
            break
        stop = 1 << stops.bit_length() - 1
        taken |= match & stop
        remaining = stop - 1 if match & stop else 2 * stop - 1
    return taken


def rouge1_of_prefixes(parts: Iterable[str], references: Sequence[str]) -> list[float]:
    """ROUGE-1 of the first part, of the first two, and so on."""
    wanted = [Counter(tokenize(marks_to_lines(reference))) for reference in references]
    return [
        max(200 * (one & written).total() / max(one.total() + written.total(), 1) for one in wanted)
        for written in accumulate((Counter(tokenize(part)) for part in parts), iadd)
    ]
