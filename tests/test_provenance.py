from unicodedata import normalize

import numpy as np
import pytest
import toy
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gpg
from gpg.api.model import Model
from gpg.decoding.searcher import Search
from gpg.text.casing import Casing
from gpg.text.segments import Segmented, segment, segment_pieces
from gpg.text.tokenizer import LearnedTokenizer
from gpg.text.traced_words import same_word, traced_word_spans
from gpg.tracing.capitals import respell
from gpg.tracing.forced import TeacherForcedScores, Window
from gpg.tracing.posterior import pointing_mass
from gpg.tracing.words import Origins, label_words, load_written, save_written

AWKWARD = [
    *("İstanbul", "İ", "ıI", "Straße", "ẞ", "ß", "ΟΔΟΣ", "ǅ", "ﬁn", "Zürich", "cafe\u0301", "東京"),
    *("🙂", "👩‍👩‍👧", "🇹🇷", "❤️", "<b>", "</s>", "<unk>", "UNK", "'s", "U.S.", ",", "\x1b", "\x1f"),
    *(" ", " ", "  ", "\t", "\n", "\u00a0", "\u2009", "\x85", "mill", "Closure", "1", "2.5"),
]
# The tokenizers library and `regex` may know different versions of Unicode, so not the same new letters.
ASSIGNED = st.characters(exclude_categories=["Cn", "Cs"])
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(ASSIGNED, max_size=3), max_size=12).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None)


def by_posterior(source, summary, pointing, edits=True):
    """The trace of an LSTM that gives each piece a probability of a half, and this posterior: (T,S)."""
    forced = TeacherForcedScores(np.log(np.full(len(pointing), 0.5)), pointing, pointing, None)
    window = Window(0, slice(None), slice(None), summary, source, forced)
    mass = pointing_mass(window, edits, given=False)
    place = mass.argmax(1) if mass.size else []
    return label_words(source, summary, Origins(place, mass.sum(1), np.exp(window.log_probs()), mass))


@pytest.fixture(scope="module", params=[True, False], ids=["lower-casing", "cased"])
def tokenizer(request):
    return LearnedTokenizer.train(["İstanbul Straße, Zürich's mill closure 🙂"] * 3, 300, request.param)


@pytest.fixture(scope="module")
def model(trained):
    return Model.load(trained("gpg"))


@settings(seeded, max_examples=400)
@given(text=TEXTS)
@example(text="  İİİ  ß 🙂café , Straße ")
@example(text="a<unk>b <unk>")
def test_copying_every_piece_gives_back_each_word_with_its_span(tokenizer, text):
    (source,) = segment(tokenizer, [text])
    summary = segment_pieces(tokenizer, source.ids)
    casing = Casing(capital_first=True) if tokenizer.lowercases else None
    result = respell(source, by_posterior(source, summary, np.eye(len(source.ids))), casing)
    assert all(result.summary[slice(*word.summary_span)] == word.text for word in result.words)
    assert [(word.text, word.mode, word.source_span) for word in result.words] == [
        (normalize("NFC", text[start:end]), "copied", (start, end)) for start, end in traced_word_spans(text)
    ]
    assert "".join(result.summary.split()) == "".join(normalize("NFC", word) for word in text.split())


@settings(seeded, max_examples=40)
@given(before=TEXTS, after=TEXTS, gap=st.sampled_from([" ", "  ", "\u00a0 "]))
def test_a_models_spans_are_words_of_the_text_as_given(model, before, after, gap):
    text = gap.join([before, "the", "Closure", "of", "the", "old", "MILL", after])
    (result,) = toy.summarize(model, [text], model.config.decode)
    assert result.words
    for word in result.words:
        assert (word.source_span is None) == (word.mode == "generated")
        if word.source_span:
            assert word.source_span in traced_word_spans(text)
            spelled = normalize("NFC", text[slice(*word.source_span)])
            assert word.text == spelled if word.mode == "copied" else not same_word(word.text, spelled)


@pytest.mark.parametrize(
    ("pointing", "mode", "span"),
    [
        ([[0.3, 0.3, 0.35, 0]], "edited", (0, 4)),  # A word's pieces count together.
        ([[0.1, 0.1, 0.35, 0]], "copied", (5, 9)),
        ([[0.1, 0.1, 0.25, 0]], "generated", None),
        ([[0, 0, 0.1, 0.9]], "generated", None),  # The end token is no word.
    ],
)
def test_a_words_mode_follows_its_posterior(model, pointing, mode, span):
    source = Segmented("bank Mill", [(0, 4), (5, 9)], [7, 8, 9], np.array([0, 2]), np.array([2, 3]))
    (summary,) = segment(model.tokenizer, ["mill"])
    (word,) = by_posterior(source, summary, np.array(pointing)).words
    assert (word.mode, word.source_span, word.probability) == (mode, span, pytest.approx(0.5))
    assert word.support == pytest.approx(sum(pointing[0][:3]))
    assert by_posterior(source, summary, np.array(pointing), edits=False).words[0].mode == "generated"


@pytest.mark.parametrize(
    "word", ["50,000", "12.5", "1,234.5bn", "10:30", "#,###", "🇹🇷", "👩‍👩‍👧", "👍🏽", "❤️", "cafe\u0301"]
)
def test_a_number_and_a_character_as_a_reader_sees_it_are_one_word(word):
    text = f"Up 3, {word}. Done"
    assert [text[slice(*span)] for span in traced_word_spans(text)] == ["Up", "3", ",", word, ".", "Done"]


def test_part_of_a_number_is_not_called_copied(tokenizer):
    source, summary = segment(tokenizer, ["50,000 left", "50"])
    (word,) = by_posterior(source, summary, np.eye(len(summary.ids), len(source.ids))).words
    assert (word.mode, word.source_span) == ("edited", (0, 6))


def test_a_model_that_only_copies_never_edits_and_copies_words_whole(trained):
    model = Model.load(trained("pointer_gen"))
    things = ["millbank", "bankside", "50,000", "12.5", "schoolyard", "marketmill"]
    texts = [f"the {noun} of the old {thing}" for noun in toy.VERBS for thing in things]

    def fragments(whole_words):
        results = toy.summarize(
            model, texts, model.config.decode.model_copy(update={"whole_words": whole_words})
        )
        assert all(word.mode != "edited" for result in results for word in result.words)
        firsts = zip((result.words[0].text for result in results), things * len(toy.VERBS), strict=True)
        return sum(first != thing and first in thing for first, thing in firsts)

    assert fragments(whole_words=True) == 0 < fragments(whole_words=False)


@pytest.mark.parametrize("variant", ["gpg", "gpg_ptr", "pointer_gen"])
def test_an_lstm_traces_a_given_summary_beyond_what_it_reads_and_finds_no_source_for_strange_words(
    trained, variant
):
    text = "after long talks " * 30 + "the closure of the old mill"
    own, strange = gpg.load(trained(variant)).trace([text] * 2, ["Mill closes", "Aliens devour bananas"])
    assert (own.summary, own.truncated) == ("Mill closes", False)
    assert (own.words[0].mode, own.words[0].source_span) == ("copied", (len(text) - 4, len(text)))
    assert [word.mode for word in strange.words] == ["generated"] * 3


def test_words_that_release_7b433ac_stored_still_load(tmp_path):
    word = '{"text": "mill", "mode": "copied", "source_span": [0, 4], "probability": 0.5}'
    (tmp_path / "words.json").write_text(
        f'[{{"result": {{"summary": "mill", "words": [{word}]}}, "pieces": [5]}}]'
    )
    assert load_written(tmp_path / "words.json")[0].result.words[0].source_span == (0, 4)


def test_stored_summaries_come_back_equal_and_blank_texts_keep_their_place(model, tmp_path):
    texts = ["", toy.pairs(1)[0].source, " \t", toy.pairs(2)[1].source]
    written = model.write(texts, Search(model.config.decode))
    assert [bool(one.result.words) for one in written] == [False, True, False, True]
    save_written(tmp_path / "words.json", written)
    assert load_written(tmp_path / "words.json") == written


def test_an_explanation_adds_attention_and_edits_to_the_same_words(model):
    texts = [pair.source for pair in toy.pairs(8, seed=5)]
    explained = toy.explained(model, texts)
    others = 0
    for text, words, result in zip(
        texts, explained, toy.summarize(model, texts, model.config.decode), strict=True
    ):
        assert tuple(one.word for one in words) == result.words
        for one in words:
            assert list(one.attention) == [span for span in traced_word_spans(text) if span in one.attention]
            assert 0 < sum(one.attention.values()) <= 1 + 1e-5
            assert [edit.text for edit in one.edits if edit.written] == [one.word.text] * bool(
                one.word.source_span
            )
            shares = [edit.probability for edit in one.edits]
            assert shares == sorted(shares, reverse=True)
            assert sum(shares) <= 1 + 1e-5
            others += len(one.edits[1:])
    assert others


def test_a_model_that_only_copies_weighs_no_edits(trained):
    (words,) = toy.explained(Model.load(trained("pointer_gen")), [toy.pairs(1)[0].source])
    assert words
    assert not any(one.edits for one in words)
