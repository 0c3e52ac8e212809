"""The search as a GPU runs it: against the CPU's, and how often it reads from the device."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
import test_transformer
import torch
import toy
from elsewhere import Elsewhere, put_there
from test_model import every_model
from test_transformer import both, corpus, prepared_for  # noqa: F401

from gpg.decoding import generate as generate_module
from gpg.decoding import search as search_module
from gpg.decoding.generate import generate, padded
from gpg.decoding.search import beam_search
from gpg.model import ops
from gpg.model.architecture import Generation
from gpg.model.ops import cuda
from gpg.settings.schema import DecodeSettings
from gpg.text.store import END
from gpg.text.tokenizer import LearnedTokenizer

TEXTS = [pair.source for pair in toy.pairs(4, seed=5)] + ["assassins", "the mirage of the mill"]
EVERYTHING = {"whole_words": True, "no_repeat_ngram": 2, "coverage_penalty": 0.5, "min_length": 3}
SETTINGS = [
    {"beam_size": 1},
    {"beam_size": 5, "length_penalty": 0.0},
    {"length_penalty": 2.0, "pointing": 1.5, **EVERYTHING},
    {"source_only": True, "no_repeat_ngram": 1, "whole_words": True},
]


@cache
def small_tokenizer():
    """Most of its words are several pieces."""
    texts = [pair.source for pair in toy.pairs(30)]
    tokenizer = LearnedTokenizer.train(texts, 310, lowercase=True)
    tokenizer.known_words = frozenset(word for ids in tokenizer.ids(texts) for word in tokenizer.split(ids))
    return tokenizer


def network_and_sources(variant, relation="joint", **backbone):
    tokenizer = small_tokenizer()
    network = toy.random_network(variant, relation, len(tokenizer), **backbone)
    return network, padded(network, [tokenizer.closed(ids) for ids in tokenizer.ids(TEXTS)])


def assert_same(found, expected):
    assert [[one.tokens for one in best] for best in found] == [[one.tokens for one in b] for b in expected]
    scores, expected_scores = ([one.score for best in side for one in best] for side in (found, expected))
    assert scores == pytest.approx(expected_scores, abs=1e-3) and scores


@every_model
@pytest.mark.parametrize("changes", SETTINGS)
def test_every_hypothesis_and_score_is_the_cpus(variant, relation, changes):
    network, sources = network_and_sources(variant, relation, input_feeding=True, coverage=True)
    settings = DecodeSettings(max_length=17, **changes)
    expected = generate(network, sources, settings, small_tokenizer())
    with ops.using(cuda):
        assert_same(generate(network, sources, settings, small_tokenizer()), expected)


class Chains:
    """A table of the next token's probabilities for each document. Some end soon, and some late."""

    def __init__(self, tables):
        self.tables = tables

    def select(self, documents, slots):
        return Chains(self.tables[documents])

    @staticmethod
    def step(last, state):
        return state.tables[torch.arange(len(last))[:, None], last], state


@pytest.mark.parametrize("early_stopping", [False, True, "never"])
@pytest.mark.parametrize("forced_end", [False, True])
@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_document_that_is_done_between_two_reads_keeps_its_results(early_stopping, forced_end, penalty):
    tables = torch.rand(24, 9, 9, generator=torch.Generator().manual_seed(0)) ** 6
    tables[..., END] *= torch.logspace(1, -6, 24)[:, None]
    tables /= tables.sum(-1, keepdim=True)
    settings = DecodeSettings(beam_size=3, max_length=34, length_penalty=penalty, no_repeat_ngram=4)
    rules = None, (), Generation(early_stopping=early_stopping, forced_end=forced_end), [0, 5]

    def search(some):
        return beam_search(Chains.step, Chains(some), torch.full([len(some)], 5), END, settings, *rules)

    alone = [search(table[None])[0] for table in tables]
    with ops.using(cuda):
        assert_same(search(tables), alone)
    assert len({len(one.tokens) for best in alone for one in best}) > 1


@every_model
@pytest.mark.parametrize("steps", [15, 16])
def test_a_search_reads_once_in_eight_steps(variant, relation, steps):
    network, sources = network_and_sources(variant, relation)
    settings = DecodeSettings(**EVERYTHING | {"min_length": steps, "max_length": steps, "skip_mass": 0.2})
    taken = []
    network.backbone.output.register_forward_hook(lambda *_: taken.append(1))
    with ops.using(cuda), Elsewhere() as watch:
        assert all(generate(put_there(network), sources, settings, small_tokenizer()))
    assert 0 < 8 * watch.reads <= len(taken)


def reads_on_meta(network, monkeypatch, *arguments):
    """Any read but the search's own raises there. That one says that every document goes on."""
    reads = []
    monkeypatch.setattr(search_module, "to_host", lambda table: reads.append(1) or np.ones(table.shape))
    generate(deepcopy(network).to("meta"), *arguments)
    return len(reads)


@every_model
def test_a_search_runs_on_meta(variant, relation, monkeypatch):
    network, sources = network_and_sources(variant, relation, input_feeding=True)
    settings = DecodeSettings(max_length=16, **EVERYTHING)
    # Nothing is ever found, so a model that can only copy searches again without whole copies.
    searches = 2 if variant == "pointer_gen" else 1
    assert reads_on_meta(network, monkeypatch, sources, settings, small_tokenizer()) == 2 * searches


def test_the_plain_path_reads_at_every_step_and_calls_no_kernel(monkeypatch):
    network, sources = network_and_sources("gpg")
    monkeypatch.setattr(cuda, "kernels", None)
    with ops.using(ops.cpu), Elsewhere() as watch:
        generate(put_there(network), sources, DecodeSettings(min_length=9, max_length=9))
    assert watch.reads >= 9


@pytest.fixture
def pretrained(prepared_for, family):  # noqa: F811
    model = test_transformer.untrained(prepared_for(family), "gpg")
    test_transformer.stir_heads(model.network)
    tokenizer = model.tokenizer
    return model.network, padded(model.network, [tokenizer.closed(ids) for ids in tokenizer.ids(TEXTS)])


@both
@pytest.mark.parametrize("shortlist", [0, 8])
def test_a_pretrained_backbone_searches_as_on_the_cpu_and_reads_as_seldom(pretrained, shortlist):
    network, sources = pretrained
    settings = DecodeSettings(min_length=16, max_length=16, no_repeat_ngram=3, shortlist=shortlist)
    expected = generate(network, sources, settings)
    with ops.using(cuda), Elsewhere() as watch:
        assert_same(generate(put_there(network), sources, settings), expected)
    assert watch.reads <= 1 + 2  # The library's encoder reads its mask.


@both
def test_half_precision_is_for_the_backbone_alone(pretrained, monkeypatch):
    (network, sources), seen = pretrained, {"backbone": set(), "heads": set()}
    monkeypatch.setattr(generate_module, "half_precision", lambda _: torch.autocast("cpu", torch.bfloat16))
    decoder = network.backbone.model.get_decoder()
    first = next(part for part in decoder.modules() if isinstance(part, torch.nn.Linear))
    for name, layer in [("backbone", first), ("heads", network.pointer.from_state)]:
        layer.register_forward_hook(lambda _, __, output, name=name: seen[name].add(output.dtype))
    with ops.using(cuda):
        found = generate(network, sources, DecodeSettings(max_length=6, shortlist=8), half=True)
    assert seen == {"backbone": {torch.bfloat16}, "heads": {torch.float32}}
    assert all(len(best) == 4 for best in found)
