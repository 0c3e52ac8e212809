"""What a model looked at, and what else it weighed, for each word of a summary.

The attention comes with the trace. For the edits, the edit head is run again with all of its weight on the
word's source, which gives the other words that it could have made of that one.
"""

from typing import NamedTuple

import numpy as np
import torch

from gpg.decoding.generate import padded
from gpg.model.folder import TrainedModel
from gpg.settings.schema import EDITING
from gpg.text.words import Span
from gpg.tracing.forced import force
from gpg.tracing.tracer import Traced
from gpg.tracing.words import Summary, Word

MOST_EDITS = 5
LEAST_EDIT_PROBABILITY = LEAST_KEPT_ATTENTION = 0.001


class Edit(NamedTuple):
    text: str
    probability: float  # delta(y | x_i), given that the model points at the source word.
    written: bool


class ExplainedWord(NamedTuple):
    word: Word
    space_before: str
    attention: dict[Span, float]  # By source word. The last that the model read is among them.
    edits: list[Edit]  # Likeliest first. Empty unless the model wrote the word from a source, and can edit.


def without_attention(result: Summary) -> list[ExplainedWord]:
    """What can be shown from a result alone."""
    ends = [0, *(word.summary_span[1] for word in result.words)]
    return [
        ExplainedWord(word, result.summary[end : word.summary_span[0]], {}, [])
        for word, end in zip(result.words, ends, strict=False)
    ]


def explain(traced: Traced, writer: TrainedModel | None = None) -> list[ExplainedWord]:
    """`writer` is the model, if it wrote this summary. For a summary from elsewhere it weighed no edits."""
    edits = {}
    if writer and writer.config.variant in EDITING and traced.result.words:
        edits = _edits_weighed(writer, traced)
    origins, spans = traced.origins, traced.source.spans
    shown = origins.attention if origins.weighed_attention is None else origins.weighed_attention
    # A source word that gets next to no attention is left out, so that a long source costs little.
    kept = np.flatnonzero(shown.max(0, initial=0) >= LEAST_KEPT_ATTENTION).tolist()
    kept = sorted({*kept, *origins.place.tolist(), len(spans) - 1}) if spans else []
    return [
        one._replace(
            attention=dict(zip((spans[place] for place in kept), shown[number, kept].tolist(), strict=True)),
            edits=edits.get(number, []),
        )
        for number, one in enumerate(without_attention(traced.result))
    ]


def _edits_weighed(model: TrainedModel, traced: Traced) -> dict[int, list[Edit]]:
    """By the number of each word that has a source."""
    source, summary = model.tokenizer.closed(traced.source.ids), traced.summary
    ((_, forced),) = force(model.network, [source], [summary.ids], model.config.decode.pointing_odds)
    sourced = {number: word for number, word in enumerate(traced.result.words) if word.source_span}

    # Each piece of a word points at the piece of its source word that it most likely came from.
    weight = np.zeros_like(forced.pointing)
    for number in sourced:
        steps, inside = summary.pieces_of(number), traced.source.pieces_of(traced.origins.place[number])
        positions = inside.start + forced.pointing[steps, inside].argmax(-1)
        weight[steps] = positions[:, None] == np.arange(len(source))
    deltas = _deltas(model, source, summary.ids, weight)
    return {
        number: _edits(
            model, word.text, summary.ids[summary.pieces_of(number)], deltas[summary.pieces_of(number)]
        )
        for number, word in sourced.items()
    }


@torch.inference_mode()
def _deltas(model: TrainedModel, source: list[int], pieces: list[int], weight: np.ndarray) -> np.ndarray:
    """sum_i weight_ti delta(. | x_i) at each step: (T,S) -> (T,V)."""
    network, backbone = model.network, model.network.backbone
    assert network.pointer is not None
    memory = backbone.encode(padded(network, [source]))
    readout = backbone.predict(memory, padded(network, [pieces]))
    probs = memory.table.new_zeros(1, len(pieces), len(memory.table))
    weights = torch.from_numpy(weight)[None].to(probs)
    network.pointer.add_to(probs, memory, network.keys(memory), readout, weights, 0.0)
    probs[..., [backbone.pad, backbone.end]] = 0
    return probs[0].cpu().numpy()


def _edits(model: TrainedModel, spelled: str, pieces: list[int], deltas: np.ndarray) -> list[Edit]:
    """The choices at the piece of a word that the edit was least sure of. The written one is among them."""
    step = int(deltas[np.arange(len(pieces)), pieces].argmin())
    delta, written = deltas[step], pieces[step]
    # By spelling, since a mark has one piece for each way of spacing it.
    edits = {spelled.casefold(): Edit(spelled, float(delta[written]), True)}
    likely = np.flatnonzero(delta >= LEAST_EDIT_PROBABILITY)
    for piece in likely[np.argsort(-delta[likely])].tolist():
        if len(edits) == MOST_EDITS:
            break
        text = model.tokenizer.decode([*pieces[:step], piece])
        # One byte of a longer character spells nothing that could be read.
        if piece != written and text and "\N{REPLACEMENT CHARACTER}" not in text:
            edits.setdefault(text.casefold(), Edit(text, float(delta[piece]), False))
    return sorted(edits.values(), key=lambda edit: -edit.probability)
