"""Runs the search on a model."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpg.decoding.piece_keys import PieceKeys
from gpg.decoding.search import Hypothesis, Step, beam_search
from gpg.decoding.steering import Steering
from gpg.decoding.whole_copies import WholeCopies
from gpg.decoding.whole_words import WholeWords
from gpg.decoding.wishes import Wishes
from gpg.decoding.word_rules import word_rules
from gpg.model.assembly import ModelConfig
from gpg.model.backbones.base import Memory, Reorderable
from gpg.model.device import half_precision
from gpg.model.heads.base import Keys
from gpg.model.heads.copy import Copy
from gpg.model.mixture import Mixture, attention_overlap
from gpg.model.shortlist import Shortlisted, shortlisted
from gpg.settings.schema import DecodeSettings
from gpg.text.store import Ragged
from gpg.text.tokenizer import Tokenizer

Precision = Callable[[], AbstractContextManager]


class SearchState(NamedTuple):
    memory: Memory  # One per document: its hypotheses share it.
    keys: Keys
    decoder: Reorderable
    coverage: Tensor  # (B,T,S)
    copies: WholeCopies | None

    def select(self, documents: Tensor, slots: Tensor) -> "SearchState":
        memory, keys = self.memory, self.keys
        if len(documents) < len(memory.ids):
            memory, keys = memory.select(documents), tuple(part[documents] for part in keys)
        coverage = self.coverage[documents[:, None], slots]
        copies = self.copies.select(documents, slots) if self.copies else None
        return SearchState(memory, keys, self.decoder.select(documents, slots), coverage, copies)


@torch.inference_mode()
def generate(
    network: Mixture,
    source: Tensor,
    settings: DecodeSettings,
    tokenizer: Tokenizer | None = None,
    config: ModelConfig | None = None,
    half: bool = False,
    wishes: Sequence[Wishes] = (),
    kept: PieceKeys | None = None,
) -> list[list[Hypothesis]]:
    """The best hypotheses for each padded source (B,S), best first. The sources may be on the host.

    Rules on words need the tokenizer, and so do `wishes`, of which a guided search has one for each source.
    A wrapped summarizer needs its config, to search as the library does.
    With `half`, a GPU runs a pretrained backbone in bf16. The heads and the scores stay in float32.
    Searches that share `kept` make each piece's shortlist only once.
    """
    half = half and bool(network.backbone.pretrained())
    precision: Precision = partial(half_precision, network.device) if half else nullcontext
    search = partial(_search, network, settings, tokenizer, config, precision, kept or PieceKeys(network))
    whole_copies = settings.whole_words and type(network.pointer) is Copy
    found = search(source, whole_copies, wishes)
    # A narrow beam can be left with only a word that it must finish and may not repeat.
    if whole_copies and (stuck := [row for row, best in enumerate(found) if not best]):
        again = search(source[stuck], False, [wishes[row] for row in stuck if wishes])
        for row, best in zip(stuck, again, strict=True):
            found[row] = best
    return found


def _search(
    network: Mixture,
    settings: DecodeSettings,
    tokenizer: Tokenizer | None,
    config: ModelConfig | None,
    precision: Precision,
    kept: PieceKeys,
    given: Tensor,
    whole_copies: bool,
    wishes: Sequence[Wishes],
) -> list[list[Hypothesis]]:
    backbone, source, words, copies = network.backbone, given.to(network.device), None, None
    if settings.whole_words:
        assert tokenizer is not None
        sources = [row[: row.index(backbone.end)] for row in given.tolist()]
        own = [[*row, *one.pieces()] for row, one in zip(sources, wishes, strict=False)] or sources
        words = WholeWords.begin(tokenizer, own, backbone.end, source.device)
        if whole_copies:
            copies = WholeCopies.begin(tokenizer, sources, source)
    with precision():
        memory = backbone.encode(source)
    short = shortlisted(network, settings.shortlist, settings.pointing_odds)
    # A lexical shortlist lists edits that start from nothing. Where nothing is pruned, the sum stays exact.
    lexical = settings.shortlist if settings.skip_mass and not backbone.edits_from_query else 0
    keys = short.keys(memory) if short else kept(memory, lexical)
    start = torch.full_like(source[:, 0], backbone.start)
    nothing = torch.zeros_like(source[:, None], dtype=torch.float32)
    state = SearchState(memory, keys, backbone.begin(memory), nothing, copies)
    step = _stepper(network, short or network, settings, precision)
    rules = word_rules(tokenizer, settings, source.device) if tokenizer else []
    steering = Steering(wishes, tokenizer, source.device) if wishes and tokenizer else None
    search = partial(beam_search, step, state, start, backbone.end, settings, words, rules, steering=steering)
    if config and config.generation and config.architecture:
        return search(config.generation, config.architecture.target_prompt)
    return search()


def _stepper(
    network: Mixture, heads: Mixture | Shortlisted, settings: DecodeSettings, precision: Precision
) -> Step[SearchState]:
    backbone = network.backbone

    def step(last: Tensor, state: SearchState) -> tuple[Tensor, SearchState]:
        with precision():
            readout, decoder = backbone.step(state.memory, last, state.decoder)
        probs = heads.distribution(
            state.memory, state.keys, readout, settings.skip_mass, settings.pointing_odds
        )
        probs[..., backbone.pad] = 0
        attention = readout.log_attention.exp()
        if state.copies:
            pointing = network.log_gate(readout, settings.pointing_odds)[1].exp()[..., None] * attention
            state = state._replace(copies=state.copies.restrict(probs, pointing, last))
        if settings.coverage_penalty:
            probs *= (-settings.coverage_penalty * attention_overlap(attention, state.coverage)).exp()[
                ..., None
            ]
        return probs, state._replace(decoder=decoder, coverage=state.coverage + attention)

    return step


def padded_on_host(network: Mixture, pieces: Sequence[Sequence[int]]) -> Tensor:
    return torch.from_numpy(Ragged.of(pieces).padded(np.arange(len(pieces)), network.backbone.pad))


def padded(network: Mixture, pieces: Sequence[Sequence[int]]) -> Tensor:
    return padded_on_host(network, pieces).to(network.device)
