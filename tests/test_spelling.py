"""Summaries are spelled and spaced as their sources are, where the model's pieces cannot do that."""

import unicodedata

import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers_toy import write_t5

from gpg.api.model import Model
from gpg.api.wrapping import wrap
from gpg.decoding.search import Hypothesis
from gpg.decoding.searcher import Search
from gpg.model.folder import TrainedModel
from gpg.text.segments import segment, segment_pieces


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    wrap(str(write_t5(folder / "hub")), folder / "wrapped", toy.pairs(8), None, toy.CPU)
    return TrainedModel.load(folder / "wrapped")


def spelled(tokenizer, written, source):
    """The summary of a model that wrote the pieces of `written`."""
    return segment_pieces(tokenizer, tokenizer.ids([written])[0], segment(tokenizer, [source])[0])


NAMES = "Muñoz met Erdoğan in São Paulo, not in 北京 or 上海."


@pytest.mark.parametrize(
    ("source", "written", "summary"),
    [
        (NAMES, "são Paulo: Erdoğan's Muñoz", "são Paulo: Erdoğan's Muñoz"),
        (unicodedata.normalize("NFD", NAMES), "Erdoğan met Muñoz", "Erdoğan met Muñoz"),
        (NAMES, "or 上海. Not in 北京", "or 上海. Not in 北京"),
        ("Mañana and Muñoz and Muğla", "Muğla and Muñoz", "Muğla and Muñoz"),
        # The source does not explain these.
        (NAMES, "the Straße", "the Strae"),
        ("the mill", "€ the € mill €", "the mill"),
        ("the mill", "€", ""),
        ("It closed in 2015-16.", "closed in 2015-16 . Then , then :", "closed in 2015-16. Then, then:"),
        ("the mill", 'he said "no ." and left .', 'he said "no." and left.'),
        ("It rose, by .5.", "up .5 at .com", "up .5 at .com"),
        ("It went on . . . and on. It shut. It fell. So it goes.", "It shut .", "It shut."),
        # Tokenised text, and French.
        ("the u.s. mill , once old , shut .", "mill shut : sad .", "mill shut : sad ."),
        ("Il dit : oui, non, bon.", "Il dit : oui .", "Il dit : oui."),
    ],
)
def test_a_summary_is_spelled_and_spaced_as_its_source(t5, source, written, summary):
    assert spelled(t5.tokenizer, written, source).text == summary


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("ab5ğñ北]^\\", min_size=1, max_size=4), min_size=1, max_size=5))
def test_a_copy_of_the_whole_source_is_the_source_and_each_word_has_pieces(t5, words):
    text = " ".join(words)
    copy = spelled(t5.tokenizer, text, text)
    assert copy.text == text
    assert (copy.first >= 0).all() and (copy.first < copy.stop).all() and (copy.stop <= len(copy.ids)).all()


@pytest.mark.parametrize("needs_words", [True, False])
@pytest.mark.parametrize("kind", ["wrapped", "fine-tuned", "lstm"])
def test_every_kind_of_model_mends_what_it_writes(t5, trained, kind, needs_words, monkeypatch):
    model = {
        "wrapped": t5,
        "fine-tuned": t5._replace(config=t5.config.model_copy(update={"generation": None})),
        "lstm": TrainedModel.load(trained("gpg")),
    }[kind]
    source, summary = "erdoğan won in 2015.", "erdoğan won in 2015 ."
    pieces = model.tokenizer.ids([summary])[0]
    if kind == "lstm":  # It spells a rare letter in bytes, and the length cap can come between two.
        pieces += model.tokenizer.ids(["ğ"])[0][:-1]
    assert "\N{REPLACEMENT CHARACTER}" in model.tokenizer.decode(pieces)
    monkeypatch.setattr("gpg.decoding.searcher.generate", lambda *_: [[Hypothesis(pieces, 0.0)]])
    (written,) = Model(model).write([source], Search(model.config.decode, needs_words=needs_words))
    result = written.result
    assert result.summary.lower() == source
    assert all(result.summary[slice(*word.summary_span)] == word.text for word in result.words)
    if needs_words and kind != "lstm":
        assert (result.words[0].mode, result.words[0].source_span) == ("copied", (0, 7))
