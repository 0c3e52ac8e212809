"""ELMo as a batched torch module that keeps no state between calls."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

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
    def layers(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each sentence of words, ELMo's three layers: (3, words, 2P), the forward half first."""
        if not sentences:
            return []
        distinct = {START, END}.union(*sentences)
        words = sorted(distinct, key=lambda word: (len(word), word))
        vectors = self.characters(words)
        index = {word: position for position, word in enumerate(words)}
        # Each direction reads its opening mark and the words. No word's vector depends on the closing mark.
        readings = [
            torch.tensor([[index[word] for word in way] for way in ([START, *s], [END, *reversed(s)])]).T
            for s in sentences
        ]
        packed = pack_sequence(readings, enforce_sorted=False)
        sizes = packed.batch_sizes.tolist()

        bottom = vectors[packed.data.T.to(vectors.device)]  # (2,R,P)
        middle = self.lower(bottom, sizes)
        top = self.upper(middle, sizes) + middle
        forward, backward = torch.stack([bottom, middle, top], dim=1)  # Each (3,R,P).

        # Unpacking the rows' numbers, not their vectors, keeps padding out of memory.
        numbers = packed._replace(data=torch.arange(len(packed.data)))
        table = pad_packed_sequence(numbers, batch_first=True)[0].to(vectors.device)
        rows = [row[1 : len(sentence) + 1] for row, sentence in zip(table, sentences, strict=True)]
        return [torch.cat([forward[:, row], backward[:, row.flip(0)]], dim=-1) for row in rows]
