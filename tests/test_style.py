"""Letter case follows the corpus's summaries."""

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from test_provenance import TEXTS, seeded

from gpg.api.model import Model
from gpg.files import read_json
from gpg.model.folder import TrainedModel
from gpg.settings.schema import PrepareSettings
from gpg.text.casing import Casing
from gpg.text.pairs import SPLITS, Pair, split_file, write_pairs
from gpg.text.segments import Words
from gpg.text.style import FILE, Style
from gpg.text.traced_words import caseless, traced_word_spans
from gpg.tracing.capitals import respell, spelled_untraced
from gpg.tracing.words import Summary, Word
from gpg.training.prepare.prepare import prepare_corpus

SOURCE = "We map the flow of grain in Oslo, a study of an old mill's use of $k$ rules, and so do others."
TITLE = "A Study of the Mill's $k$ Rules: The Flow of Grain in Oslo"
SENTENCE = "A study of the mill's $k$ rules: the flow of grain in Oslo"


def cased(pairs, source, summary):
    """Each word is taken to be copied from its first occurrence."""
    read, first = Words(source, traced_word_spans(source)), {}
    for word, span in zip(read.words(), read.spans, strict=True):
        first.setdefault(caseless(word), span)
    words = tuple(
        Word(summary[start:end], "copied", first.get(caseless(summary[start:end])), 1, (start, end))
        for start, end in traced_word_spans(summary)
    )
    result = respell(read, Summary(summary, words), Casing.learn(pairs), Style.learn(pairs))
    assert all(result.summary[slice(*word.summary_span)] == word.text for word in result.words)
    return result.summary


def corpus(*summaries):
    return [Pair("", SOURCE, summary) for summary in summaries * 3]


@pytest.mark.parametrize(
    ("summaries", "expected"),
    [
        ([TITLE, TITLE, SENTENCE], "The Flow of mRNA in Zork's $k$ Tanks: A Study in Oslo"),
        ([TITLE, SENTENCE, SENTENCE], "The flow of mRNA in Zork's $k$ tanks: a study in Oslo"),
        ([TITLE.upper()], "THE FLOW OF MRNA IN ZORK'S $K$ TANKS: A STUDY IN OSLO"),
        ([TITLE.lower()], "the flow of mrna in zork's $k$ tanks: a study in oslo"),
    ],
)
def test_a_summary_takes_the_style_of_most_of_the_corpus(summaries, expected):
    source = "Zork has tanks. In them, we watch the mRNA. Flow is slow."
    assert cased(corpus(*summaries), source, expected.lower()) == expected


def test_a_copy_keeps_the_case_that_it_has_inside_a_sentence():
    source = "Mr. Mill sold the U.S. rights. Grain fell at Old Forge."
    expected = "Old Forge grain in U.S. study"
    assert cased(corpus(SENTENCE), source, expected.lower()) == expected


@pytest.mark.parametrize("source", ["So the U.S. told Mia.", "So Mia's U boat left."])
def test_a_lone_letter_takes_its_case_from_its_place(source):
    assert cased(corpus(SENTENCE), source, "mia's u.s. study") == "Mia's U.S. study"


def test_a_word_is_not_respelled_as_another_that_only_folds_to_it():
    pairs, source = corpus(SENTENCE), Words("die Maße", [(0, 3), (4, 8)])
    assert Style.learn(pairs).apply(source, Words("a masse", [(0, 1), (2, 7)]), [None] * 2, {}) == [
        "A",
        "masse",
    ]


def test_a_lower_cased_corpus_has_no_style():
    assert Style.learn([Pair("", SOURCE.lower(), TITLE.lower())] * 3) is None


@seeded
@given(source=TEXTS, summary=TEXTS)
def test_a_style_changes_nothing_but_letter_case(source, summary):
    found = cased(corpus(TITLE), source, summary.lower())
    assert caseless(found.upper()) == caseless(summary.lower().upper())


def test_the_style_reaches_the_model_but_not_the_hash_that_keys_the_alignment(trained, tmp_path, monkeypatch):
    pairs = [Pair(one.id, one.source.capitalize(), one.summary.title()) for one in toy.pairs(90)]
    (tmp_path / "raw").mkdir()
    for number, split in enumerate(SPLITS):
        write_pairs(split_file(tmp_path / "raw", split), pairs[number::3])
    settings = PrepareSettings(vocabulary_size=600, max_source=40)
    prepare_corpus(tmp_path / "raw", tmp_path / "with", settings)
    style = Style.load(tmp_path / "with")
    monkeypatch.setattr(Style, "learn", lambda _: None)
    prepare_corpus(tmp_path / "raw", tmp_path / "without", settings)
    assert not (tmp_path / "without" / FILE).exists()
    assert read_json(tmp_path / "with/prepared.json") == read_json(tmp_path / "without/prepared.json")

    TrainedModel.load(trained("gpg"))._replace(style=style).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    (result,) = toy.summarize(model, [pairs[0].source], model.config.decode)
    assert result.summary.istitle()


@pytest.mark.parametrize(
    "expected",
    [
        r"$\rules{k}$: A Study of In-Flow Grain",
        r"Grain of \flow in $k + flow$",
        "A $5 Mill of Grain in $6 Flow",
    ],
)
def test_tex_keeps_its_case_and_a_small_word_may_open_a_compound(expected):
    assert cased(corpus(f"{TITLE} on Old-Mill Flow"), SOURCE, expected.lower()) == expected


@pytest.mark.parametrize(
    "expected",
    [
        "β-VAE in Old µs Flow",
        r"Schr\"{o}dinger and \"{O}rn Study Erd\H{o}s",
        r"\textbf{G}rain of $K_n$ in $k$ Mills",
    ],
)
def test_a_greek_symbol_and_tex_are_spelled_as_in_the_source(expected):
    source = (
        r"We use $k$ mills, β-VAE and µs. \"{O}rn saw Schr\"{o}dinger, Erd\H{o}s, $K_n$ and \textbf{G}rain."
    )
    pairs = [*corpus(TITLE, f"{TITLE} and Old-Mill Flow"), Pair("", "So O told O", TITLE)]
    assert cased(pairs, source, expected.lower()) == expected


def test_greek_text_gets_its_capitals():
    assert cased(corpus(SENTENCE), "Ο παλιός μύλος έκλεισε.", "μύλος έκλεισε") == "Μύλος έκλεισε"


@pytest.mark.parametrize("styled", [True, False])
@seeded
@given(data=st.data())
def test_a_summary_is_spelled_without_a_trace_only_as_every_trace_would_spell_it(styled, data):
    words = st.lists(
        st.sampled_from(["us", "US", "Us", "mill", "Mill", "$k$", "$K$", "k", ".", "of"]), max_size=8
    )
    read, written = (
        Words(text, traced_word_spans(text))
        for text in (" ".join(data.draw(words)), " ".join(data.draw(words)).lower())
    )
    pairs = corpus(SENTENCE)
    capitals = Casing.learn(pairs), Style.learn(pairs) if styled else None
    untraced = spelled_untraced(read, written, *capitals)
    for _ in range(5):
        traced = tuple(
            Word(text, "copied", data.draw(st.sampled_from([None, *read.spans])), 1, span)
            for text, span in zip(written.words(), written.spans, strict=True)
        )
        assert untraced in (None, respell(read, Summary(written.text, traced), *capitals).summary)


@pytest.mark.parametrize(("source", "expected"), [("So the US fell.", "Then US"), ("So us and US.", None)])
def test_only_a_word_with_two_spellings_needs_the_trace(source, expected):
    pairs, texts = corpus(SENTENCE), (Words(text, traced_word_spans(text)) for text in (source, "then us"))
    assert spelled_untraced(*texts, Casing.learn(pairs), Style.learn(pairs)) == expected
