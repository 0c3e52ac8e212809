"""The values that `auto` stands for in a profile, chosen from a sample of a corpus's training pairs."""

import math
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpg.errors import DataError
from gpg.settings.schema import ENGLISH, MULTILINGUAL
from gpg.text.pairs import load_pairs
from gpg.text.tokenizer import LearnedTokenizer
from gpg.text.words import LONG_WORD, is_punctuation, words

SAMPLE = 4000
# About one word in six of English prose is among these, and hardly any of another language.
_ENGLISH_WORDS = frozenset(
    ["the", "of", "and", "to", "that", "with", "for", "is", "it", "not", "when", "from"]
)
MEDIUM, LARGE = 20_000, 100_000  # Pairs


class Recipe(NamedTuple):
    most_pieces: int
    embedding_size: int
    hidden_size: int
    freeze_embeddings: bool
    learning_rate: float


def _recipe(pairs: int) -> Recipe:
    """More pairs can teach the embeddings, and then fill a larger model. docs/params.md has the evidence."""
    if pairs < MEDIUM:
        return Recipe(30_000, 128, 256, True, 0.004)
    if pairs < LARGE:
        return Recipe(12_000, 128, 256, False, 0.003)
    return Recipe(30_000, 256, 512, False, 0.001)


def survey(train_file: Path, pairs: int) -> dict[str, dict[str, Any]]:
    """Values by section and key, for a file of that many pairs."""
    every = max(1, math.ceil(pairs / SAMPLE))
    sample = [
        p for p in islice(load_pairs(train_file), 0, None, every) if p.source.strip() and p.summary.strip()
    ]
    if not sample:
        raise DataError(f"{train_file}: no training pair has both a source and a summary. Check the columns.")
    sources, summaries = [pair.source for pair in sample], [pair.summary for pair in sample]
    written = [word for text in sources for word in words(text)[:400] if not is_punctuation(word)]
    english = sum(word in _ENGLISH_WORDS for word in written) > 0.04 * len(written)

    recipe = _recipe(pairs)
    # Heaps' law: distinct words grow as the square root of the text.
    vocabulary = int(np.clip(round(20 * math.sqrt(every * len(written)), -3), 1000, recipe.most_pieces))
    tokenizer = LearnedTokenizer.train(sources + summaries, vocabulary, lowercase=True)
    targets = tokenizer.ids(summaries)
    source_lengths, target_lengths = list(map(len, tokenizer.ids(sources))), list(map(len, targets))
    longest = _round_up(np.quantile(target_lengths, 0.995), most=128)
    batch_size = 8 if pairs < 1000 else 32 if pairs < LARGE else 64
    encoder = ENGLISH if english else MULTILINGUAL
    return {
        "prepare": {
            "vocabulary_size": vocabulary,
            "max_source": _round_up(np.quantile(source_lengths, 0.995), most=400),
            "max_summary": longest,
            "embeddings": encoder,
        },
        "align": {"encoder": encoder},
        "model": {
            "embedding_size": recipe.embedding_size,
            "hidden_size": recipe.hidden_size,
            "freeze_embeddings": recipe.freeze_embeddings,
        },
        "train": {
            "batch_size": batch_size,
            "learning_rate": recipe.learning_rate,
            "epochs": int(np.clip(math.ceil(270 * batch_size / pairs), 3, 12)),
        },
        "decode": _search(summaries, targets, longest, pairs, english),
    }


def _search(
    summaries: list[str], targets: list[list[int]], longest: int, pairs: int, english: bool
) -> dict[str, Any]:
    # A weak model stops too soon. A better one knows when it is done, and would fill a minimum with padding.
    shortest = np.quantile(list(map(len, targets)), 0.5 if pairs < MEDIUM else 0.1)
    chosen = {
        "min_length": int(np.clip(shortest, 1, longest // 2)),
        "max_length": longest,
        "no_repeat_ngram": next((n for n in (1, 2, 3) if _seldom_repeat(targets, n)), 4),
    }
    if pairs >= MEDIUM:
        chosen["no_repeat_words"] = sum(map(_repeats_a_word, summaries)) <= 0.15 * len(summaries)
        chosen["english_articles"] = english
    return chosen


def _repeats_a_word(text: str) -> bool:
    long = [word for word in words(text) if sum(map(str.isalpha, word)) >= LONG_WORD]
    return len(set(long)) < len(long)


def _round_up(length: float, most: int) -> int:
    return min(most, 8 * math.ceil((length + 1) / 8))


def _seldom_repeat(targets: list[list[int]], n: int) -> bool:
    grams = [list(zip(*(ids[start:] for start in range(n)), strict=False)) for ids in targets]
    repeated = sum(len(found) - len(set(found)) for found in grams)
    return repeated <= 0.03 * sum(map(len, grams))
