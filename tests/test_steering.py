"""The guided search on pieces: against plain twins, and as a GPU runs it."""

import math
import random
from itertools import pairwise, product

import pytest
import torch
from elsewhere import Elsewhere, put_there
from test_device_search import TEXTS, Chains, assert_same, network_and_sources, small_tokenizer
from transformers_toy import write_bart

from gpg.decoding import steering
from gpg.decoding.generate import generate
from gpg.decoding.piece_shapes import key_of, shapes_of
from gpg.decoding.search import beam_search
from gpg.decoding.steering import Steering
from gpg.decoding.wishes import Wishes
from gpg.model import ops
from gpg.model.backbones.pretrained import borrow_tokenizer, load_backbone
from gpg.model.ops import cuda
from gpg.settings.schema import DecodeSettings
from gpg.text.store import END, PAD

CPU = torch.device("cpu")
WORDS = "the Old mill's x - ( ) , . : e-mail 3.5 closure zebra".split()  # noqa: SIM905


def test_pieces_count_and_compare_as_the_text_that_they_spell(tmp_path):
    draw = random.Random(0)
    for tokenizer in (
        small_tokenizer(),
        borrow_tokenizer(load_backbone(str(write_bart(tmp_path / "bart")), "test")[0]),
    ):
        shapes = shapes_of(tokenizer, CPU)
        for _ in range(50):
            text = (
                "".join(draw.choice(WORDS) + draw.choice(["", " ", " "]) for _ in range(4)).strip() + " mill"
            )
            (ids,) = tokenizer.ids([text])
            shape, before = shapes.of(torch.tensor(ids)), shapes.of(torch.tensor([tokenizer.pad, *ids[:-1]]))
            words, characters, pieces = shape.room_after(before).sum(0)
            assert words >= len(text.split()) and characters > len(text) and pieces == len(ids)
            keys = torch.zeros(30, dtype=torch.long)
            for last, piece in zip([tokenizer.pad, *ids], ids, strict=False):
                keys = shapes.of(torch.tensor(piece)).extend(keys, shapes.of(torch.tensor(last)))
            assert keys[0] == key_of(tokenizer, tokenizer.ids(["MILL"])[0])[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_the_likeliest_sequence_that_obeys(seed, monkeypatch):
    monkeypatch.setattr(steering, "MENTION_REBATE", 0)
    tokenizer = small_tokenizer()
    words = [piece for piece, text in enumerate(tokenizer.pieces()) if text[:1] == " " and text[1:].isalpha()]
    a, b, c, d = words[-4:]
    table, chosen = torch.zeros(1, len(tokenizer), len(tokenizer)), [END, a, b, c, d]
    table[..., chosen] = torch.rand(len(tokenizer), 5, generator=torch.Generator().manual_seed(seed)).softmax(
        -1
    )
    wishes = Wishes(mentions=[[[a, b]], [[c], [d]]], barred=[key_of(tokenizer, [b, c])], room=(4, 99, 99))

    def obeys(ids):
        pairs = set(pairwise(ids))
        return (a, b) in pairs and (b, c) not in pairs and {c, d} & {*ids}

    def score(ids):
        return sum(math.log(table[0, *pair]) for pair in zip([PAD, *ids], [*ids, END], strict=True)) / (
            len(ids) + 1
        )

    best = max(
        (ids for size in (3, 4) for ids in product([a, b, c, d], repeat=size) if obeys(ids)), key=score
    )
    settings, guide = DecodeSettings(beam_size=256, max_length=9), Steering([wishes], tokenizer, CPU)
    ((found, *others),) = beam_search(
        Chains.step, Chains(table), torch.tensor([PAD]), END, settings, steering=guide
    )
    assert found.score == pytest.approx(score(best)) and found.score == pytest.approx(
        score(found.tokens[:-1])
    )
    assert others and all(obeys(one.tokens[:-1]) and len(one.tokens) <= 5 for one in (found, *others))


@pytest.mark.parametrize("variant", ["gpg", "pointer_gen"])
def test_it_runs_on_the_device_and_reads_once_in_eight_steps(variant):
    (network, sources), tokenizer = network_and_sources(variant), small_tokenizer()
    opening, zebra, mill = tokenizer.ids(["so it", "zebra", "mill"])
    each = [
        Wishes(opening, [[zebra]]),
        Wishes(barred=[key_of(tokenizer, mill)], room=(9, 99, 99)),
        Wishes(used=mill),
    ]
    settings = DecodeSettings(min_length=9, max_length=15, whole_words=True, no_repeat_ngram=2)
    arguments = sources, settings, tokenizer, None, False, (each * 2)[: len(TEXTS)]
    expected = generate(network, *arguments)
    with ops.using(cuda), Elsewhere() as watch:
        assert_same(generate(put_there(network), *arguments), expected)
    # A model that can only copy may search again without whole copies.
    assert watch.reads <= (4 if variant == "pointer_gen" else 2)
