"""The search, on small tables, on our models, and against Hugging Face's."""

import itertools
import math
from typing import NamedTuple

import pytest
import torch
import toy

from gpg.decoding import generate as generate_module
from gpg.decoding.generate import generate
from gpg.decoding.search import beam_search
from gpg.evaluation.speed.plain import plain_generate
from gpg.settings.schema import VARIANTS, DecodeSettings
from gpg.text.store import END

A, B, C, D = 2, 3, 4, 5


class History(NamedTuple):
    tokens: torch.Tensor  # (B,T,length)
    documents: torch.Tensor

    def select(self, documents, slots):
        return History(self.tokens[documents[:, None], slots], self.documents[documents])


def search_table(table, **settings):
    """`table` is (V,V): the next token's probabilities after each token."""
    state = History(torch.zeros(1, 1, 0), torch.zeros(1))

    def step(last, state):
        return table[last], History(torch.zeros(*last.shape, 0), state.documents)

    return beam_search(step, state, torch.tensor([0]), END, DecodeSettings(**settings))[0]


def table_of(preferences):
    table = torch.full((6, 6), 0.01)
    table[:, 0] = 0
    for (before, after), weight in preferences.items():
        table[before, after] = weight
    return table / table.sum(1, keepdim=True)


def test_minimum_length_holds_when_stopping_at_once_scores_best():
    table = table_of({(token, END): 10.0 for token in range(6)})
    for least in (1, 3):
        found = search_table(table, min_length=least, length_penalty=0)
        assert len(found[0].tokens) == least + 1
        assert all(END not in hypothesis.tokens[:least] for hypothesis in found)


def test_a_hypothesis_with_nothing_left_to_say_ends_before_the_minimum():
    table = torch.tensor([[0, 0.5, 0.5, 0, 0, 0]] * 6)
    assert search_table(table, min_length=4, no_repeat_ngram=1)[0].tokens == [A, END]


def test_trigram_blocking_breaks_a_loop_and_the_output_ends():
    table = table_of({(0, A): 1.0, (A, B): 1.0, (B, C): 1.0, (C, A): 1.0, (B, END): 0.05})
    looping = search_table(table, beam_size=2, min_length=5, max_length=12)[0].tokens
    assert looping[:6] == [A, B, C, A, B, C]
    tokens = search_table(table, beam_size=2, min_length=5, max_length=12, no_repeat_ngram=3)[0].tokens
    trigrams = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    assert len(trigrams) == len(set(trigrams))
    assert tokens[-1] == END


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_beam_that_holds_everything_finds_the_best_sequence(seed, penalty):
    table = torch.rand(6, 6, generator=torch.Generator().manual_seed(seed)) ** 3
    table[:, 0] = 0
    table /= table.sum(1, keepdim=True)
    bodies = [body for n in (1, 2, 3) for body in itertools.product((A, B, C, D), repeat=n)]
    sequences = [[*body, END][:3] for body in bodies]

    def score(tokens):
        return (
            sum(math.log(table[pair]) for pair in itertools.pairwise([0, *tokens])) / len(tokens) ** penalty
        )

    best = search_table(table, beam_size=100, max_length=3, length_penalty=penalty)[0]
    assert best.tokens == max(sequences, key=score)
    assert best.score == pytest.approx(score(best.tokens), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"beam_size": 3},
        {"beam_size": 4, "length_penalty": 2.0, "no_repeat_ngram": 2},
        {"beam_size": 5, "length_penalty": 0.0, "min_length": 3, "no_repeat_ngram": 3},
    ],
)
def test_search_agrees_with_hugging_face(settings):
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    config = GPT2Config(vocab_size=12, n_embd=16, n_layer=1, n_head=2, initializer_range=0.4)
    config.bos_token_id = config.eos_token_id = END
    model, ours = GPT2LMHeadModel(config).eval(), DecodeSettings(max_length=9, **settings)
    start = torch.arange(2, 12)

    def step(last, state):
        tokens = torch.cat([state.tokens, last[..., None]], dim=-1)
        logits = model(tokens.flatten(0, 1)).logits[:, -1].view(*last.shape, -1)
        logits[..., 2:].scatter_(-1, state.documents[:, None, None].expand(*last.shape, 1), -torch.inf)
        return logits.softmax(-1), History(tokens, state.documents)

    with torch.no_grad():
        found = beam_search(step, History(start.new_zeros(10, 1, 0), torch.arange(10)), start, END, ours)
    lengths = set()
    for first, hypotheses in zip(start.tolist(), found, strict=True):
        # Their n-grams include the start token, so neither search may write it.
        def without_start(module, inputs, logits, first=first):
            return logits.index_fill(-1, torch.tensor([first]), -torch.inf)

        with model.lm_head.register_forward_hook(without_start):
            theirs = model.generate(
                torch.tensor([[first]]),
                num_beams=ours.beam_size,
                min_new_tokens=ours.min_length,
                max_new_tokens=ours.max_length,
                length_penalty=ours.length_penalty,
                no_repeat_ngram_size=ours.no_repeat_ngram,
                eos_token_id=END,
                pad_token_id=0,
                return_dict_in_generate=True,
                output_scores=True,
            )
        assert hypotheses[0].tokens == theirs.sequences[0, 1:].tolist()
        assert hypotheses[0].score == pytest.approx(theirs.sequences_scores.item(), abs=1e-4)
        lengths.add(len(hypotheses[0].tokens))
    assert len(lengths) > 1 or ours.length_penalty


def stopping_network(variant, **backbone):
    """A random model that ends its summaries at different lengths."""
    return toy.random_network(variant, vocabulary=12, seed=3, **backbone)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("backbone", [{}, {"input_feeding": True, "coverage": True}])
def test_a_document_gets_the_same_result_alone_and_in_a_batch(variant, backbone):
    network, batch = stopping_network(variant, **backbone), toy.random_batch((1, 30, 4, 9, 2), [1] * 5, 12)
    settings = DecodeSettings(beam_size=3, max_length=10, no_repeat_ngram=1, length_penalty=0.7)
    for source, together in zip(batch.source, generate(network, batch.source, settings), strict=True):
        alone = plain_generate(network, source[None, source != 0], settings)[0]
        assert [found.tokens for found in together] == [found.tokens for found in alone]
        assert [found.score for found in together] == pytest.approx(
            [found.score for found in alone], abs=1e-4
        )


def test_documents_that_finish_early_leave_the_batch_and_the_rest_copy_their_own(monkeypatch):
    network, sizes = stopping_network("pointer_gen"), []
    select = generate_module.SearchState.select

    def watched(state, documents, slots):
        sizes.append(len(documents))
        return select(state, documents, slots)

    monkeypatch.setattr(generate_module.SearchState, "select", watched)
    sources = [[2], [3, 4, 5, 6], [7, 8, 9, 10, 11]]
    settings = DecodeSettings(min_length=5, no_repeat_ngram=1, source_only=True)
    found = generate(network, toy.batch_of(sources, sources).source, settings)
    assert [sorted(hypotheses[0].tokens[:-1]) for hypotheses in found] == sources
    assert sizes[0] == 3 and sizes[-1] == 1


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_hypothesis_has_the_score_of_a_teacher_forced_pass_best_first(variant):
    network, batch = stopping_network(variant), toy.random_batch((6, 9, 4, 8), [1] * 4, 12)
    settings = DecodeSettings(beam_size=5, min_length=4, max_length=9, no_repeat_ngram=2)
    greedy = generate(network, batch.source, settings.model_copy(update={"beam_size": 1}))
    found = generate(network, batch.source, settings)
    # Where the winner is not the greedy sequence, it has stood in another slot than the first.
    assert any(first[0].tokens != second[0].tokens for first, second in zip(found, greedy, strict=True))
    for source, hypotheses in zip(batch.source, found, strict=True):
        assert len(hypotheses) == 5
        assert hypotheses == sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
        for tokens, score in hypotheses:
            forced = network(batch._replace(source=source[None], target=torch.tensor([tokens])))
            assert score == pytest.approx(forced.log_prob().mean().item(), abs=1e-4)


def test_coverage_penalty_charges_for_attention_that_returns():
    network, batch = stopping_network("gpg"), toy.random_batch((6,), (1,), 12)
    settings = DecodeSettings(min_length=4, max_length=8, coverage_penalty=2.0, length_penalty=0)
    tokens, score = generate(network, batch.source, settings)[0][0]
    forced = network(batch._replace(target=torch.tensor([tokens])))
    attention = forced.log_attention[0].exp()
    overlap = sum(torch.minimum(attention[t], attention[:t].sum(0)).sum() for t in range(len(tokens)))
    assert overlap > 0.5
    assert score == pytest.approx((forced.log_prob().sum() - 2 * overlap).item(), abs=1e-4)
