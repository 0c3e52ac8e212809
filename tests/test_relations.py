import lemminflect
import pytest

import gpg
from gpg.text import english
from gpg.text.segments import Words
from gpg.text.traced_words import traced_word_spans
from gpg.tracing.relations import abbreviations, relation


def related(original, word, before="They saw "):
    first = original.split()[0]
    return relation(word, f"{before}{original} there.", (len(before), len(before) + len(first)))


@pytest.mark.parametrize(
    ("kind", "edits"),
    [
        ("form", "closure>closes went>goes children>child Britain>British France>French China>Chinese"),
        (
            "form",
            "eight>8 3rd>third 50,000>50000 January>Jan approval>approves Iraq>Iraqis",
        ),
        ("form", "growth>grows expansion>expands relocation>relocates decision>decided arrival>arrives"),
        ("form", "Syria>Syrian India>Indian Cuba>Cubans José>Jose"),
        (
            "form",
            "efficiency>Efficient LLMs>LLM Agentic>Agent epidemiology>Epidemiological scalability>scalable",
        ),
        ("number", "40>14 Monday>Tuesday eight>9 -4>4 million>billion 10:30>11:30 June>July 5m>5bn"),
        ("name", "Smith>Jones Australia>Austrian Iraq>Iran Johnson>Johnston Simon>Simone"),
        ("other", "purchase>buy 40>many Smith>he station>state general>generate"),
    ],
)
def test_each_edit_has_its_kind(kind, edits):
    for edit in edits.split():
        original, word = edit.split(">")
        assert (related(original, word), related(word, original)) == (kind, kind), edit


def test_a_capital_that_opens_a_sentence_makes_no_name():
    assert related("Purchases", "Sales", before="It rained. ") == "other"
    assert related("Obama", "Biden", before="It rained. ") == "name"


def test_a_part_of_a_word_is_no_name():
    edits = [("LaTeX", "Late"), ("MobileViT", "Mobile"), ("ResNet", "Net"), ("Szepesvari", "Sz")]
    assert {related(*edit) for edit in edits} == {"other"}


def test_an_abbreviation_is_a_form_of_its_full_name():
    source, summary = "Then the Centers for Disease Control met NATO and Nina Ash.", "CDC met NATO and FBI"
    texts = [Words(text, traced_word_spans(text)) for text in (summary, source)]
    assert list(abbreviations(*texts)) == [(0, 2)]
    assert related("Centers for Disease Control", "CDC") == "form"


def test_only_edited_words_have_a_relation(trained):
    source = "the closure of the old mill by the World Health Organization"
    (result,) = gpg.load(trained("gpg")).trace([source], ["mill closes WHO"])
    assert [word.get("relation", "absent") for word in result.as_dict()["words"]] == [
        "absent",
        "form",
        "form",
    ]
    assert source[slice(*result.words[2].source_span)] == "World"


def test_lemmas_are_those_of_the_librarys_own_look_up():
    lines, overrides = english._dictionary()
    for word in {line.split(",")[0].lower() for line in lines[::20]} | {*overrides, "", "zork", "50,000"}:
        theirs = lemminflect.getAllLemmas(word).values() if word else []
        assert english.lemmas(word) == {lemma for found in theirs for lemma in found}, word
