"""Rules on words, against the same rules on text."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import gpg
from gpg.api.model import Model
from gpg.api.options import Options
from gpg.decoding.word_rules import ArticlesAgree, NoOrphanClitics, NoRepeatedWords
from gpg.text.tokenizer import LearnedTokenizer

PIECES = [" of", " graph", " de", " n", "no", "ising", "s", " -", " 2024"]
STARTS = [piece.startswith(" ") for piece in PIECES]
RULE = NoRepeatedWords(torch.tensor(STARTS), torch.tensor([sum(map(str.isalpha, piece)) for piece in PIECES]))


def words_of(history):
    words = []
    for piece in history:
        if STARTS[piece] or not words:
            words.append([])
        words[-1].append(piece)
    return words


def is_repeat(history, piece):
    *earlier, word = words_of([*history, piece])
    return word in earlier and sum(letter.isalpha() for one in word for letter in PIECES[one]) >= 4


def forbidden(history):
    probs = torch.ones(1, 1, len(PIECES))
    RULE(probs, torch.tensor([[history]], dtype=torch.long))
    return {PIECES[piece] for piece in (probs[0, 0] == 0).nonzero()[:, 0]}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([(0,), (1,), (1, 6), (2,), (2, 4), (2, 4, 5), (3, 4), (3, 4, 5), (7,)])))
def test_a_piece_is_forbidden_exactly_where_it_would_spell_a_long_word_again(words):
    history = [piece for word in words for piece in word]
    assert forbidden(history) == {PIECES[piece] for piece in range(len(PIECES)) if is_repeat(history, piece)}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (" de|no|ising| of| de|no", {"ising"}),
        (" de|no|ising| n|no", set()),
        (" graph| of| 2024| -", {" graph"}),
        (" graph|s| of", set()),
    ],
)
def test_short_words_numbers_and_other_forms_may_come_again(written, expected):
    assert forbidden([PIECES.index(piece) for piece in written.split("|")]) == expected


def test_a_model_that_is_made_to_go_on_repeats_no_word_unless_all_repeats_are_allowed(trained, tmp_path):
    model = Model.load(trained("gpg"))
    decode = model.config.decode.model_copy(update={"no_repeat_words": True, "no_repeat_ngram": 0})
    model.trained._replace(config=model.config.model_copy(update={"decode": decode})).save(tmp_path / "m")

    def repeats(**options):
        (result,) = gpg.load(tmp_path / "m").summarize(
            ["the closure of the old mill"], min_length=8, **options
        )
        long = [word for word in result.summary.split() if len(word) >= 4]
        return len(long) - len(set(long))

    assert repeats() == 0 < repeats(no_repeat_ngram=0)
    assert Options(no_repeat_ngram=2).search(Model.load(tmp_path / "m")).settings.no_repeat_words


@pytest.mark.parametrize(
    ("text", "allowed"),
    [("bill: 's", False), ("'s", False), ("bill's", True), ("u.s. 's", True), ("bill: 'no", True)],
)
def test_an_apostrophe_s_needs_an_owner(text, allowed):
    tokenizer = LearnedTokenizer.train(["bill: 'no' to the u.s. 's bill's end"] * 9, 400, lowercase=True)
    *history, last = tokenizer.ids([text])[0]
    probs = torch.ones(1, 1, len(tokenizer))
    NoOrphanClitics.of(tokenizer, probs.device)(probs, torch.tensor([[history]]))
    assert probs[0, 0, last] == allowed


@pytest.mark.parametrize(
    ("allowed", "texts"),
    [
        (False, "a image|tool: a answer|an model|for an tool"),
        (True, "an image|a model|a unified|an unknown|a one|a european|an llm|an hour|q&a answer|plan a is"),
    ],
)
def test_an_article_suits_the_next_word(allowed, texts):
    tokenizer = LearnedTokenizer.train(texts.split("|") * 9, 500, lowercase=True)
    for *history, last in tokenizer.ids(texts.split("|")):
        probs = torch.ones(1, 1, len(tokenizer))
        ArticlesAgree.of(tokenizer, probs.device)(probs, torch.tensor([[history]]))
        assert probs[0, 0, last] == allowed, tokenizer.decode([*history, last])
