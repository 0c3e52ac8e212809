"""ELMo as a batched torch module that keeps no state between calls."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from gpg.text.store import Ragged
from gpg.training.align.elmo.characters import END, START, CharacterCnn
from gpg.training.align.elmo.lstm import LstmLayer
from gpg.training.align.elmo.options import read_options
from gpg.training.align.elmo.weights import OPTIONS, WEIGHTS, read_weights

# Shapes: 2 directions, R rows (a sentence has one per word, and one for its opening mark), P projection,
# B sentences, W words of the longest.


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
        vectors, readings = self._read(sentences)
        packed = pack_sequence([torch.tensor(ways).T for ways in readings], enforce_sorted=False)
        bottom = vectors[packed.data.T.to(vectors.device)]  # (2,R,P)
        forward, backward = self._run(bottom, packed.batch_sizes.tolist(), torch.float32)

        # Unpacking the rows' numbers, not their vectors, keeps padding out of memory.
        numbers = packed._replace(data=torch.arange(len(packed.data)))
        table = pad_packed_sequence(numbers, batch_first=True)[0].to(vectors.device)
        rows = [row[1 : len(sentence) + 1] for row, sentence in zip(table, sentences, strict=True)]
        return [torch.cat([forward[:, row], backward[:, row.flip(0)]], dim=-1) for row in rows]

    @torch.no_grad()
    def padded_layers(self, sentences: Sequence[Sequence[str]], dtype: torch.dtype) -> Tensor:
        """The fast form of `layers`, for a GPU: (3,B,W,2P), with products in `dtype`. Padding means nothing.

        Every step has all the sentences, no operation is started for one sentence alone, and nothing is read
        from the device.
        """
        vectors, readings = self._read(sentences)
        ways = Ragged.of([way for both in zip(*readings, strict=True) for way in both])
        count, device = len(sentences), vectors.device
        words = torch.from_numpy(ways.padded(np.arange(2 * count), 0)).to(device).view(2, count, -1)
        lengths = torch.tensor([len(sentence) for sentence in sentences], device=device)
        steps = words.shape[-1]
        layers = self._run(vectors[words.mT.flatten(1)], [count] * steps, dtype)
        forward, backward = layers.unflatten(2, (steps, count)).transpose(2, 3)  # Each (3,B,1+W,P).
        # The backward direction reads the first of n words at step n.
        mirror = (lengths[:, None] - torch.arange(steps - 1, device=device)).clamp(min=0)
        each = torch.arange(count, device=device)[:, None]
        return torch.cat([forward[:, :, 1:], backward[:, each, mirror]], dim=-1)

    def _read(self, sentences: Sequence[Sequence[str]]) -> tuple[Tensor, list[list[list[int]]]]:
        """The vector of each distinct word, and which of them each sentence's two directions read."""
        distinct = {START, END}.union(*sentences)
        words = sorted(distinct, key=lambda word: (len(word), word))
        index = {word: position for position, word in enumerate(words)}
        # Each direction reads its opening mark and the words. No word's vector depends on the closing mark.
        readings = [
            [[index[word] for word in way] for way in ([START, *sentence], [END, *reversed(sentence)])]
            for sentence in sentences
        ]
        return self.characters(words), readings

    def _run(self, bottom: Tensor, sizes: list[int], dtype: torch.dtype) -> Tensor:
        """From the words' layer (2,R,P) to all three: (2,3,R,P)."""
        middle = self.lower(bottom, sizes, dtype)
        top = self.upper(middle, sizes, dtype) + middle
        return torch.stack([bottom, middle, top], dim=1)
