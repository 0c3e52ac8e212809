"""How alike each summary word is to each source word, in spelling and in meaning. Results are (J,I)."""

import math
import threading
from typing import NamedTuple

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

from gpg.model.backbones.pretrained import Pretrained
from gpg.model.frozen import TransformerEncoder, piece_vectors
from gpg.progress import progress_bar
from gpg.settings.schema import Settings
from gpg.text.segments import Words
from gpg.text.traced_words import folded

# The aligner reads a long text in stretches of this many words.
STRETCH = 250
# An encoder that hardly tells equal words from unrelated ones must not have its noise magnified.
LEAST_GAP = 0.3

# A Hugging Face tokenizer changes its own settings when it is called.
_one_at_a_time = threading.Lock()


class AlignerScale(Settings):
    """Encoders differ in the cosine that means "alike", so each is measured on the teaching pairs."""

    name: str
    layer: PositiveInt
    unrelated: float  # The usual cosine of a word with the nearest word of an unrelated text,
    equal: float  # and with itself in its own source.


class Aligner(NamedTuple):
    encoder: Pretrained
    scale: AlignerScale


def equal_words(summary: Words, source: Words) -> np.ndarray:
    numbers: dict[str, int] = {}
    rows, columns = (
        np.array([numbers.setdefault(folded(word), len(numbers)) for word in text.words()])
        for text in (summary, source)
    )
    return rows[:, None] == columns


def shared_spelling(summary: Words, source: Words) -> np.ndarray:
    """The share of their letter trigrams that two words have in common (Dice's coefficient)."""
    rows, columns = ([_trigrams(word) for word in text.words()] for text in (summary, source))
    holders: dict[str, list[int]] = {}
    for column, trigrams in enumerate(columns):
        for trigram in trigrams:
            holders.setdefault(trigram, []).append(column)
    shared = np.zeros((len(rows), len(columns)), np.float32)
    for row, trigrams in enumerate(rows):
        for trigram in trigrams & holders.keys():
            shared[row, holders[trigram]] += 1
    row_sizes, column_sizes = (np.array(list(map(len, side)), np.float32) for side in (rows, columns))
    return 2 * shared / (row_sizes[:, None] + column_sizes)


def _trigrams(word: str) -> set[str]:
    # Its start is marked and its end is not, since inflection mostly changes the end.
    marked = " " + folded(word)
    return {marked[start : start + 3] for start in range(max(len(marked) - 2, 1))}


def meaning(aligner: Aligner, summary: Words, source: Words) -> np.ndarray:
    """The aligner's cosine, scaled: about 0 for the nearest word of an unrelated text, and 1 for a copy."""
    scale = aligner.scale
    found = cosines(aligner.encoder, scale.layer, summary, source)
    return (found - scale.unrelated) / max(scale.equal - scale.unrelated, LEAST_GAP)


@torch.inference_mode()
@torch.autocast("cpu", enabled=False)  # Its scale was measured in float32.
def cosines(encoder: Pretrained, layer: int, summary: Words, source: Words) -> np.ndarray:
    """Between the words' contextual vectors after that layer."""
    with _one_at_a_time:
        read = TransformerEncoder(encoder.encoder(), layer, encoder.model.device)
        rows, columns = (_word_vectors(read, text) for text in (summary, source))
    return (rows @ columns.T).cpu().numpy()


def _word_vectors(read: TransformerEncoder, text: Words) -> Tensor:
    vectors = []
    stretches = np.array_split(np.array(text.spans), math.ceil(len(text.spans) / STRETCH))
    for words in progress_bar("compare words", "part", iterable=stretches, disable=len(stretches) == 1):
        start, end = words[0, 0], words[-1, 1]
        vectors.append(piece_vectors(read([text.text[start:end]]), [(words - start).tolist()])[0])
    return F.normalize(torch.cat(vectors), dim=-1)
