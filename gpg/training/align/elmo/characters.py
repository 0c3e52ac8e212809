"""ELMo's first layer: a word's vector from its bytes, whatever its context."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from gpg.training.align.elmo.options import WORD_LENGTH, CnnOptions

# Shapes: N words, L characters, E character embedding, F filters, P projection.

START, END = "<S>", "</S>"
_SENTENCE_MARKS = {START: [256], END: [257]}
_WORD_START, _WORD_END, _PADDING = 258, 259, 260
WORDS_AT_ONCE = 256


def spell(word: str) -> list[int]:
    characters = _SENTENCE_MARKS.get(word) or word.encode("utf-8", "ignore")[: WORD_LENGTH - 2]
    return [_WORD_START, *characters, _WORD_END]


class Affine(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight + self.bias


class Filters(Affine):
    """Convolutions of one width, each with its maximum over the word: (N,L,E) -> (N,F)."""

    def forward(self, characters: Tensor) -> Tensor:
        # A matrix product, because cuDNN's convolutions round to TF32 by default.
        windows = characters.unfold(1, self.weight.shape[1], 1).mT.flatten(2)
        return (windows @ self.weight.flatten(0, 2)).amax(1) + self.bias


class CharacterCnn(nn.Module):
    def __init__(self, options: CnnOptions, weights: Mapping[str, Tensor]) -> None:
        super().__init__()

        def pair(group: str, name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{group}/W_{name}"], weights[f"{group}/b_{name}"]

        highways = [f"CNN_high_{index}" for index in range(options.n_highway)]
        self.widest = max(width for width, _ in options.filters)
        self.embedding = nn.Buffer(weights["char_embed"])
        self.filters = nn.ModuleList(Filters(*pair("CNN", f"cnn_{i}")) for i in range(len(options.filters)))
        self.activation = torch.relu if options.activation == "relu" else torch.tanh
        self.transforms = nn.ModuleList(Affine(*pair(group, "transform")) for group in highways)
        self.gates = nn.ModuleList(Affine(*pair(group, "carry")) for group in highways)
        self.projection = Affine(*pair("CNN_proj", "proj"))

    def forward(self, words: Sequence[str]) -> Tensor:
        """(N,P). Fastest when the words come in order of length."""
        starts = range(0, len(words), WORDS_AT_ONCE)
        return torch.cat([self._encode(words[start : start + WORDS_AT_ONCE]) for start in starts])

    def _encode(self, words: Sequence[str]) -> Tensor:
        spellings = [spell(word) for word in words]
        # Windows of padding alone are all alike, so one of them gives the same maximum as ELMo's full 50.
        length = min(max(map(len, spellings)) + self.widest, WORD_LENGTH)
        ids = [spelling + [_PADDING] * (length - len(spelling)) for spelling in spellings]
        characters = self.embedding[torch.tensor(ids, device=self.embedding.device)]
        features = self.activation(torch.cat([filters(characters) for filters in self.filters], dim=-1))
        for transform, gate in zip(self.transforms, self.gates, strict=True):
            features = features.lerp(transform(features).relu(), gate(features).sigmoid())
        return self.projection(features)
