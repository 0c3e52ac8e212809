import json

import numpy as np
import pytest
import torch
import toy
from checked import Judge, Literal, checked
from hypothesis import given, settings
from hypothesis import strategies as st

from gpg.errors import DataError
from gpg.evaluation.faithfulness import unsupported_counts
from gpg.text.traced_words import traced_word_spans
from gpg.tracing.checking.checker import DOUBT, check
from gpg.tracing.checking.corrections import MOST_SWAPS
from gpg.tracing.checking.entailment import Entailment, unknown_language
from gpg.tracing.checking.passages import PASSAGE_WORDS
from gpg.tracing.checking.results import shown_risk, verdict_of
from tools.changed_sentences import CHANGES
from tools.checking import Changed, Row, auroc, changed_sentences, correction_of, new_words, read_half

SOURCE = (
    "A flood closed the valley road on Monday. Crews rescued 40 people from the farms. "
    "The mayor, Anna Keller, said that the bridge was not damaged. The school will open in 14 days. "
    "Repairs are led by Tom Rivers."
)
GERMAN = "Die Brücke wurde nach dem Hochwasser nicht beschädigt, sagte die Bürgermeisterin am Montag."


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("Crews rescued 14 people.", "the source says 40, not 14"),
        ("A flood closed the valley road on Friday.", "the source says Monday, not Friday"),
        ("The bridge was damaged.", 'the source denies "damaged", and the summary does not'),
        ("The school will not open.", 'the summary denies "open", and the source does not'),
        ("The school won’t open.", 'the summary denies "open", and the source does not'),
    ],
)
def test_a_correction_is_a_reason_only_if_the_model_confirms_it(sentence, reason):
    (confirmed,), (doubted,) = (
        checked(SOURCE, sentence, judge).sentences for judge in (Literal(), Judge(3.0))
    )
    assert (confirmed.reasons[0], confirmed.verdict) == (reason, "unsupported")
    assert all(one == DOUBT.text or "does not have" in one for one in doubted.reasons)
    assert confirmed.risk > doubted.risk


def test_a_finding_that_is_given_to_another_author_is_read_whole_and_doubted():
    source = "Okafor et al. (2011) saw the dye fade. Lind et al. (2017) saw it hold."
    assert checked(source, "Lind et al. (2011) saw the dye fade.", Literal()).sentences[0].reasons == (
        DOUBT.text,
    )


def test_only_a_doubted_sentence_costs_more_passes_and_only_a_few():
    source = " ".join(f"Boat {number} rescued {number + 20} people." for number in range(20))
    trusting, doubting = Judge(-1.0), Judge(1.0)
    for judge in (trusting, doubting):
        checked(source, "Boat 99 rescued 98 people, and boat 97 rescued 96 people.", judge)
    assert (len(trusting.asked), len(doubting.asked)) == (1, 1 + MOST_SWAPS)


EQUAL = [
    ("1,821", "over 1,800"),
    ("1,821", "more than 1,800"),
    ("4 million", "4m"),
    ("5 metres", "5m"),
    ("$3,100 million", "$3.1 billion"),
    ("$3.1 billion", "$3.1B"),
    ("40 dollars", "$40"),
    ("sixty seven", "67"),
    ("67", "sixty-seven"),
    ("two thousand five hundred and ten", "2,510"),
    ("19:45", "7:45 PM"),
    ("07:00", "7 am"),
    ("2031-02-09", "February 9, 2031"),
    ("02/09/2031", "9 in 2031"),
    ("the U.S.", "the United States"),
    ("the World Health Organization", "the WHO"),
    ("France", "French"),
    ("José", "Jose"),
    ("Easter-\nbrook", "Easterbrook"),
]


class Contrary(Judge):
    """Doubts the summary's sentence, and confirms any correction."""

    def judge(self, *pair):
        return 9.0 if pair == self.asked[0] else -9.0


@pytest.mark.parametrize(("exact", "written"), EQUAL)
def test_an_equal_value_is_no_change_and_the_verdict_is_the_models(exact, written):
    source, summary = (f"The town's own report gave it as {one} last week." for one in (exact, written))
    assert checked(source, summary, Judge(-2.0)).risk < 0.25
    (doubted,) = checked(source, summary, Contrary()).sentences
    assert not any("does not have" in reason for reason in doubted.reasons)
    assert f"the source says {exact}, not {written}" not in doubted.reasons


@pytest.mark.parametrize(
    ("exact", "written", "new"),
    [
        ("$3.1 million", "$3.1B", "3.1B"),
        ("4 billion", "4m", "4m"),
        ("$40", "€40", "€"),
        ("1,821", "1,800", "1,800"),
        ("5", "about 100", "100"),
        ("19:45", "8:45", "8:45"),
    ],
)
def test_a_figure_that_the_source_lacks_is_unsupported_whatever_the_model_says(exact, written, new):
    source, summary = (f"The town paid {one} for repairs." for one in (exact, written))
    (found,) = checked(source, summary, Judge(-9.0)).sentences
    assert (found.verdict, found.reasons) == ("unsupported", (f'the source does not have "{new}"',))


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ("Mayor Anna Keller opened the new school for Tom.", "Mayor Tom opened the new school."),
        ("Lind joined the club in 2005 and left it in the spring of 2011.", "Lind retired in 2011."),
        ("The rowers won gold in 2008, and again in a third final.", "The rowers won a third gold."),
        ("The driver denies any fault.", "The driver has no fault."),
        ("The debt has not been paid.", "The farm has been sold."),
        ("No doctor came to the farm.", "A doctor lives in the town."),
    ],
    ids=["name", "other fact", "digits for a word", "other denial", "other thing denied", "no before a noun"],
)
def test_what_may_be_no_change_gets_no_correction_whatever_the_model_says(source, summary):
    *others, last = checked(source, summary, Contrary()).sentences[0].reasons
    assert last == DOUBT.text and all(
        one.startswith("the entailment model accepts it with") for one in others
    )


def test_a_number_of_thousands_of_digits_is_a_word_like_any():
    number = "1234567" * 300
    assert checked(f"The key is {number} million now.", f"The key is {number} million.").risk < 0.25


def test_a_word_broken_at_a_lines_end_is_read_whole_and_marked_as_given():
    source, judge = "The coun-\ncil met on Wednes-\nday after the ﬁre.", Literal()
    (found,) = checked(source, "The council met on Monday.", judge).sentences
    assert judge.asked[0][0] == "The council met on Wednesday after the fire."
    assert found.reasons[0] == "the source says Wednesday, not Monday"
    assert source[slice(*found.findings[0].source_span)] == "Wednes-\nday"


def test_a_rows_result_does_not_depend_on_the_rows_beside_it(tmp_path):
    entailment = Entailment(str(toy.write_entailment(tmp_path)), toy.CPU, "test")
    pairs = [(pair.source, f"{pair.summary} today") for pair in toy.pairs(15, seed=3)]
    together, alone = check(pairs, entailment), [check([pair], entailment)[0] for pair in pairs]
    assert [row[0].risk for row in together] == pytest.approx([row[0].risk for row in alone], abs=1e-5)


@pytest.mark.parametrize("risk", [0.249, 0.25, 0.2501, 0.4999, 0.5, 0.5001])
def test_a_risk_as_shown_has_its_verdict(risk):
    assert verdict_of(float(shown_risk(risk))) == verdict_of(risk)


def test_the_sources_words_in_a_new_order_raise_the_risk_and_say_so():
    judge = Judge(-1.0)
    kept, jumbled = (
        checked(SOURCE, text, judge).sentences[0]
        for text in ("A flood closed the valley road.", "The road closed a valley flood.")
    )
    assert (kept.verdict, jumbled.verdict) == ("supported", "unsure")
    assert jumbled.reasons == ("its wording is far from the source's",)


def test_a_new_name_weighs_more_than_another_new_word():
    name, word = (checked(SOURCE, f"People left for {place}.").risk for place in ("Paris", "shelter"))
    assert name > word
    assert (
        checked(SOURCE, "People left for Paris.", Judge(1.0)).sentences[0].reasons[0].endswith('have "Paris"')
    )


def test_each_sentence_has_its_own_passage_and_the_summary_the_highest_risk():
    result = checked(SOURCE, "Crews rescued people. The school will secretly open.")
    first, second = result.sentences
    assert [SOURCE[slice(*span)] for span in second.source_spans] == ["The school will open in 14 days."]
    assert (first.verdict, second.verdict, result.risk) == ("supported", "unsupported", second.risk)
    assert second.reasons == (DOUBT.text,)


def test_a_passage_is_found_far_into_a_long_source_and_stays_short():
    judge = Judge()
    checked("Nothing else happened in the town that day. " * 500 + SOURCE, "Crews rescued people.", judge)
    ((passage, _),) = judge.asked
    assert "Crews rescued 40 people" in passage and len(passage.split()) <= PASSAGE_WORDS


def test_a_passage_has_room_for_a_word_that_many_better_sentences_lack():
    judge, often = (
        Judge(),
        "Fire crews from the coast rescued many stranded farm people by boat again that day. ",
    )
    text = often * 8 + f"{'Far, ' * 10}far off lives Keller. " * 9
    checked(text, "Keller said fire crews from the coast rescued many stranded farm people by boat.", judge)
    ((passage, _),) = judge.asked
    assert "Keller" in passage and often in passage


def test_only_a_whole_copied_sentence_or_an_empty_opening_goes_unread():
    judge, read = Judge(), ["Summary of the secret plan:", "The bridge was not damaged."]
    unread = ["Sure! Here is a summary of the article in 50 words:", "Repairs are led by Tom Rivers."]
    checked(SOURCE, "\n".join(unread + read), judge)
    assert [sentence for _, sentence in judge.asked] == read


def test_a_wrapped_source_and_a_list_are_read_as_their_sentences():
    judge = Judge()
    result = checked(
        SOURCE.replace("Anna ", "Anna\n"), "1. Crews rescued\npeople.\n2. Keller said that.", judge
    )
    assert [len(one.source_spans) for one in result.sentences] == [1, 1]
    assert result.risk < 0.25


def test_a_blank_source_supports_nothing():
    assert checked(" ", "The road closed.").sentences[0].reasons == ("the source is blank",)
    assert checked(" ", "The road closed.").risk == 1


@pytest.mark.parametrize(
    ("source", "summary"), [(GERMAN, "Die Brücke hält."), (SOURCE, GERMAN), ("桥没有损坏。", "桥坏了。")]
)
def test_a_language_that_the_model_does_not_know_gets_no_verdict(source, summary):
    result = checked(source, summary)
    assert (result.risk, result.sentences[0].risk, result.sentences[0].verdict) == (None, None, None)
    assert "does not know the language" in result.sentences[0].reasons[0]


def test_a_model_that_knows_german_judges_it_without_the_english_rules():
    judge = Judge(1.0)
    judge.languages = ["en", "de"]
    (found,) = checked(GERMAN, "Die Brücke hält.", judge).sentences
    assert found.risk is not None and not any(one.spans for one in found.findings)


PIECES = st.sampled_from(
    [
        "Crews ",
        "40",
        " not ",
        "n't",
        ". ",
        "\n",
        "1. ",
        "* ",
        "🙂",
        "\u200b",
        "Tom ",
        "road " * 60,
        "|",
        "## ",
        "[1]",
        "-\n",
    ]
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(PIECES, max_size=10).map("".join), st.lists(PIECES, max_size=10).map("".join))
def test_sentences_cover_every_word_once(source, summary):
    result = checked(source, summary)
    for start, end in traced_word_spans(summary):
        assert (
            sum(one.summary_span[0] <= start and end <= one.summary_span[1] for one in result.sentences) == 1
        )
    assert all(one.risk is None or 0 <= one.risk <= 1 for one in result.sentences)


def test_doubt_is_the_log_odds_against_the_class_named_entailment(tmp_path):
    entailment = Entailment(str(toy.write_entailment(tmp_path)), toy.CPU, "test")
    pairs = [("the old mill " * count, "mill closes") for count in range(1, 11)]
    for pair, doubt in zip(pairs[:5], entailment.doubts(pairs), strict=False):
        entailed = entailment.model(**entailment.tokenizer(*pair, return_tensors="pt")).logits.softmax(-1)[
            0, 1
        ]
        assert doubt == pytest.approx(-float(torch.logit(entailed)), abs=1e-5)


def test_a_models_card_says_which_languages_it_knows(tmp_path):
    toy.write_entailment(tmp_path)
    assert Entailment(str(tmp_path), toy.CPU, "test").languages == ["en"]
    (tmp_path / "README.md").write_text("---\nlanguage:\n- de\n- fr\n---\n")
    assert Entailment(str(tmp_path), toy.CPU, "test").languages == ["de", "fr"]


@pytest.mark.parametrize("listed", ["en-US", "eng", "[English]", "multilingual"])
def test_a_card_may_name_english_in_any_usual_way(tmp_path, listed):
    (toy.write_entailment(tmp_path) / "README.md").write_text(f"---\nlanguage: {listed}\n---\n")
    assert unknown_language(SOURCE, Entailment(str(tmp_path), toy.CPU, "test").languages) is None


@pytest.mark.parametrize(
    "text",
    [
        "Quercus robur, Fagus sylvatica and Betula pendula dominate.",
        "Escherichia coli, Staphylococcus aureus, Pseudomonas aeruginosa grew in vitro.",
        "Musculus biceps brachii inserts on tuberositas radii.",
    ],
)
def test_an_english_sentence_of_latin_names_gets_a_verdict(text):
    assert checked(f"{text} It rained.", text.replace(".", " there.")).risk is not None


def test_a_model_that_gives_no_number_gives_no_verdict_and_no_metric():
    result = checked(SOURCE, "Sure! Crews rescued people.", Judge(float("nan")))
    assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["risk"] is None
    assert result.sentences[1].reasons == ("no verdict: the entailment model gave no number",)
    with pytest.raises(DataError, match="gave no number"):
        unsupported_counts(Judge(float("nan")), [SOURCE], ["Crews rescued people."])


@pytest.mark.parametrize("card", [b"---\nlanguage: [en\n---\n", b"---\n- en\n---\n", b"\xff\xfe\x00"])
def test_a_damaged_card_is_refused_in_one_line(tmp_path, card):
    (toy.write_entailment(tmp_path) / "README.md").write_bytes(card)
    with pytest.raises(DataError, match=r"^test: cannot read .*README.md .* Mend or delete it.$"):
        Entailment(str(tmp_path), toy.CPU, "test")


def test_a_model_with_no_pad_token_is_refused(tmp_path):
    file = toy.write_entailment(tmp_path) / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"pad_token": None}))
    with pytest.raises(DataError, match="has no pad token"):
        Entailment(str(tmp_path), toy.CPU, "test")


@pytest.mark.parametrize(("has_it", "exact"), [(True, False), (True, True), (False, False)])
def test_bf16_is_used_only_by_the_check_and_where_the_hardware_has_it(tmp_path, monkeypatch, has_it, exact):
    monkeypatch.setattr("gpg.model.device.cpu_has_bf16", lambda: has_it)
    name, pairs, types = str(toy.write_entailment(tmp_path)), [("the old mill", "mill closes")], []
    entailment = Entailment(name, toy.CPU, "test", exact)
    entailment.model.classifier.register_forward_hook(lambda *call: types.append(call[-1].dtype))
    assert entailment.doubts(pairs) == pytest.approx(
        Entailment(name, toy.CPU, "test").doubts(pairs), abs=0.02
    )
    assert types == [torch.bfloat16 if has_it and not exact else torch.float32]


def test_a_model_of_another_kind_is_refused(tiny_bert, tmp_path):
    with pytest.raises(DataError, match="no trained classifier"):
        Entailment(str(tiny_bert), toy.CPU, "test")
    with pytest.raises(DataError, match="no class named entailment"):
        Entailment(str(toy.write_entailment(tmp_path, ["negative", "positive"])), toy.CPU, "test")


def test_the_metric_counts_by_entailment_alone():
    summaries = ["Brave teams saved numerous stranded villagers. The school secretly opens.", "", "Es hält."]
    counts = unsupported_counts(Judge(), [SOURCE, SOURCE, GERMAN], summaries)
    assert counts == {"judged": [2, 0, 0], "unsupported": [1, 0, 0]}
    assert unsupported_counts(Judge(), [GERMAN], ["Es hält."]) == {}


def test_a_share_draws_the_same_sources_for_every_system_and_subset():
    sources = [f"The crews saved {number} people from the flood." for number in range(200)]

    def drawn(sources, summary, share):
        judged = unsupported_counts(Judge(), sources, [summary] * len(sources), share)["judged"]
        return {source for source, count in zip(sources, judged, strict=True) if count}

    quarter = drawn(sources, "Crews saved people.", 0.25)
    assert 35 < len(quarter) < 65 and quarter < drawn(sources, "Crews saved people.", 0.5)
    assert drawn(sources[:19:-1], "It rained.", 0.25) == quarter.intersection(sources[20:])


def test_the_measures_follow_their_definitions():
    marked, scores = np.random.default_rng(0).integers(0, [[2], [4]], size=(2, 50))
    gaps = scores[marked == 1][:, None] - scores[marked == 0]
    assert auroc(marked == 1, scores) == pytest.approx(np.mean((gaps > 0) + (gaps == 0) / 2))
    assert new_words(SOURCE, "CREWS got 7 big boats") == 2


def test_a_correction_is_right_only_if_it_puts_the_number_back():
    changed = Changed("number", "", "Two boats saved 40 people.", "Two boats saved 14 people.")
    said = [
        ["the source says forty, not 14"],
        ["the source says 41, not 14"],
        ["the source says 40, not Two"],
        [],
    ]
    assert [correction_of(changed, one) for one in said] == ["right", "wrong", "wrong", "none"]


def test_the_halves_share_no_source(tmp_path):
    rows = [{"source": str(number % 5), "summary": "", "unsupported": []} for number in range(20)]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    tune, measure = (read_half(tmp_path / "rows.jsonl", half) for half in ("tune", "measure"))
    assert len(tune + measure) == 20 and {row.source for row in tune}.isdisjoint(
        row.source for row in measure
    )


def test_each_rule_changes_another_unmarked_sentence():
    summary = "It was 40 miles. So the road was shut. They saved 40 people. They thanked Anna Keller."
    changed = list(changed_sentences([Row(SOURCE, summary, [(0, 2)])], len(CHANGES)))
    assert [one.after for one in changed[:2]] == ["So the road was not shut.", "They saved 14 people."]
    assert changed[2].after in ("They thanked Tom Rivers.", "They thanked Monday.")
