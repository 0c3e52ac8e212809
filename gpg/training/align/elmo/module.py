"""ELMo as a batched torch module that keeps no state between calls."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gpg.training.align.elmo.characters import END, START, CharacterCnn
from gpg.training.align.elmo.lstm import LstmLayer
from gpg.training.align.elmo.options import read_options
from gpg.training.align.elmo.weights import OPTIONS, WEIGHTS, read_weights

# Shapes: 2 directions, R rows (a sentence has one per word, and one for its opening mark), P projection.


class Elmo(nn.Module):
    def __init__(self, folder: Path, device: torch.device) -> None:
        super().__init__()
        options = read_options(folder / OPTIONS)
        weights = {name: torch.from_numpy(array) for name, array in read_weights(folder / WEIGHTS, options)}
        self.characters = CharacterCnn(options.char_cnn, weights)
        self.lower = LstmLayer(options.lstm, weights, layer=0)
        self.upper = LstmLayer(options.lstm, weights, layer=1)
        self.to(device)

    @torch.no_grad()
    def layers(self, sentences: Sequence[Sequence[str]], dtype: torch.dtype = torch.float32) -> list[Tensor]:
        """For each sentence of words, ELMo's three layers: (3, words, 2P), the forward half first.

        The LSTMs' products are in `dtype`. Nothing is read from the device.
        """
        if not sentences:
            return []
        words = sorted({START, END}.union(*sentences), key=lambda word: (len(word), word))
        vectors, index = self.characters(words), {word: position for position, word in enumerate(words)}
        # Each direction reads its opening mark and the words. No word's vector depends on the closing mark.
        ways = [[START, *sentence] for sentence in sentences], [[END, *reversed(one)] for one in sentences]
        read = np.array([[index[word] for way in each for word in way] for each in ways])

        # The LSTMs take the rows step by step, and within a step the longest sentence first.
        lengths = np.array([len(sentence) for sentence in sentences])
        steps = np.concatenate([np.arange(1 + length) for length in lengths])
        order = np.lexsort((np.repeat(-lengths, 1 + lengths), steps))
        bottom, sizes = vectors[torch.from_numpy(read[:, order])], np.bincount(steps).tolist()
        middle = self.lower(bottom, sizes, dtype)
        forward, backward = torch.stack([bottom, middle, self.upper(middle, sizes, dtype) + middle], dim=1)

        # The backward direction reads the first of n words at step n.
        rows, is_word = order.argsort(), steps > 0
        mirror = np.arange(len(steps)) + np.repeat(1 + lengths, 1 + lengths) - 2 * steps
        halves = forward[:, rows[is_word]], backward[:, rows[mirror[is_word]]]
        return list(torch.cat(halves, dim=-1).split(lengths.tolist(), dim=1))
