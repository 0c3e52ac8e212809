"""Where editing helps: the references' words by what their source has of them."""

import math
from statistics import fmean

import pytest
import toy
from test_report import FACTS, made_up, pages, sheet, write_report

from gpg.evaluation.likelihood import nats_by_word
from gpg.evaluation.metrics import KINDS, figures_of, score_summaries
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.content import where_editing_helps
from gpg.evaluation.study import Study
from gpg.evaluation.word_kinds import kinds_of, written_by_kind
from gpg.model.folder import TrainedModel
from gpg.pipeline import paths
from gpg.text.pairs import Pair, split_file, write_pairs
from gpg.text.tokenizer.base import DecodedWord
from gpg.text.words import is_punctuation, words
from gpg.tracing.relations import relation
from gpg.training.prepare.prepare import prepare_corpus
from stages import evaluate

SOURCE = "The French mill went on with eight closures, said Simon of the growth."
REFERENCE = "France: Mill closes, goes to 8 owners and Simone grows"


def test_a_word_is_the_same_another_form_or_absent():
    found = dict(zip(words(REFERENCE), kinds_of(SOURCE, REFERENCE), strict=True))
    assert {kind: " ".join(word for word in found if found[word] == kind) for kind in (*KINDS, None)} == {
        "same": "mill",
        "form": "france closes goes 8 grows",
        "absent": "to owners and simone",
        None: ": ,",
    }


def test_a_form_is_what_an_edit_of_that_kind_is():
    """The plain twin tries every word of the source."""
    given = [*toy.VERBS, "Dutch", "Iraq", "children", "LLMs", "José", "third", "January", "better", "dying"]
    for word in [
        *toy.VERBS.values(),
        *toy.THINGS,
        "Netherlands",
        "Iraqis",
        "child",
        "LLM",
        "3rd",
        "die",
        "Jan",
    ]:
        is_form = any(relation(word, other, (0, len(other))) == "form" for other in given)
        assert kinds_of(" ".join(given), word) == ["form" if is_form else "absent"], word


def test_shares_and_written_words_are_percentages():
    figures = figures_of(written_by_kind([Pair("1", SOURCE, REFERENCE)], ["MILL closes and closure"]))
    assert [figures[f"share_{kind}"] for kind in KINDS] == [10, 50, 40]
    assert [figures[f"written_{kind}"] for kind in KINDS] == [100, 20, 25]


def test_only_unstemmed_rouge_sees_a_plural():
    figures, _ = score_summaries([Pair("1", "", "better models")], ["better model"])
    assert [figures[f"rouge{order}"] for order in "12L"] == [100] * 3
    assert [figures[f"rouge{order}_unstemmed"] for order in "12L"] == [50, 0, 50]


@pytest.mark.parametrize(
    ("text", "spelled", "nats"),
    [
        ("Mill's up", "mill 's up", [3, 2, 2, 8]),
        ("ﬁne “up”", 'fine " up "', [3, 4, 8, 16]),
        ("hy- phen up", "hyphen up", [1, 1, 1, 4]),
        ("mill up", "? mill ? up", [15, 16]),
    ],
)
def test_a_words_nats_are_those_of_its_pieces_however_they_spell_it(text, spelled, nats):
    """The first word has two pieces."""
    decoded = [DecodedWord(w, slice(i + bool(i), i + 2), True) for i, w in enumerate(spelled.split())]
    assert nats_by_word(text, decoded, [2**piece for piece in range(len(decoded) + 2)]) == nats


def test_with_the_marks_and_the_ends_the_nats_give_ppl_word(plan, prepared, trained, tmp_path):
    """Each piece is scored again here, one pair at a time. A pair with no reference is left out."""
    pairs = [
        pair._replace(summary=f'{pair.summary}, "again" in Zürich{"!" * (row % 3)}')
        for row, pair in enumerate(prepared.text("test"))
    ]
    raw, models = toy.write_corpus(tmp_path / "raw"), ["pointer_gen", "gpg"]
    write_pairs(split_file(raw, "test"), [Pair("blank", "a source alone", ""), *pairs])
    stamp = (paths.PREPARED / "toy/upstream.sha256").read_text()
    prepare_corpus(raw, paths.PREPARED / "toy", prepared.settings)
    (paths.PREPARED / "toy/upstream.sha256").write_text(stamp)
    for run in plan({"variants": models, "k_sweep": []}).values():
        toy.place_as_trained(run, trained(run.variant))
    evaluate.main("toy")
    results = [Evaluation.load(file) for file in (paths.EVALUATION / "toy").glob("*.json")]
    write_report(folder := tmp_path / "report", "smoke", results, [], {"toy": FACTS})

    for result in (row for row in sheet(folder, "results.csv") if row["variant"] in models):
        model, others = TrainedModel.load(trained(result["variant"])), []
        for pair in pairs:
            source, target = model.tokenizer.ids([pair.source, pair.summary])
            nats = -model.network(toy.batch_of([source], [target])).log_prob()[0].detach()
            marks = [word.pieces for word in model.tokenizer.words(target) if is_punctuation(word.text)]
            others += [float(nats[pieces].sum()) for pieces in [*marks, -1]]
        rows = [row for row in sheet(folder, "word_kinds.csv") if row["variant"] == result["variant"]]
        assert [row["kind"] for row in rows] == list(KINDS)
        assert [float(row["share"]) for row in rows] == [20, 20, 60]
        total = sum(others) + sum(float(row["nats"]) * int(row["words"]) for row in rows)
        count = len(others) + sum(int(row["words"]) for row in rows)
        assert math.exp(total / count) == pytest.approx(float(result["ppl_word"]), rel=1e-3)

        by_pair = [row for row in sheet(folder, "pairs.csv") if row["variant"] == result["variant"]]
        assert [row["id"] for row in by_pair] == [pair.id for pair in pairs]
        assert fmean(float(row["rouge1"]) for row in by_pair) == pytest.approx(
            float(result["rouge1"]), abs=1e-3
        )

    first = {row["variant"]: row for row in sheet(folder, "pairs.csv") if row["id"] == pairs[0].id}
    gain = float(first["gpg"]["rouge1"]) - float(first["pointer_gen"]["rouge1"])
    assert (first["gpg"]["baseline"], first["pointer_gen"]["rouge1_gain"]) == ("pointer_gen", "")
    assert float(first["gpg"]["rouge1_gain"]) == pytest.approx(gain, abs=1e-3)
    assert (folder / "word_kinds.png").read_bytes().startswith(b"\x89PNG")
    assert all(
        "ROUGE-1 unstemmed" in page and "without the 1 that have no reference" in page
        for page in pages(folder)
    )


def with_kinds(variant, nats, counts=(8, 1, 1)):
    run = made_up(variant, like="gpg")
    for kind, value, count in zip(KINDS, nats, counts, strict=True):
        run.documents |= {f"words_{kind}": [count] * 200, f"written_{kind}": [0] * 200}
        run.documents[f"nats_{kind}"] = [value * count] * 200
    run.documents["nll"] = [sum(value * count for value, count in zip(nats, counts, strict=True))] * 200
    return run.model_copy(update={"test": figures_of(run.documents)})


@pytest.mark.parametrize(
    ("nats", "said"),
    [
        ((1.75, 5, 9), "another form: gpg is 2.00 nats less surprised than pointer_gen by each, and they are "
         "10% of the references' words and 50% of its whole gain."),
        ((3, 7, 8), "the source lacks: gpg is 1.00 nats less surprised than pointer_gen by each, and they "
         "are 10% of the references' words."),
        ((2, 8, 9), "with no kind of word by more than chance could."),
    ],
)  # fmt: skip
def test_one_sentence_says_where_editing_helps(nats, said):
    runs = [with_kinds("gpg", nats), with_kinds("pointer_gen", (2, 7, 9))]
    assert where_editing_helps(Study("news", FACTS, runs, [])).endswith(said)


def test_a_kind_that_no_reference_has_gets_no_mean(no_plots, tmp_path):
    write_report(tmp_path, "quick", [with_kinds("gpg", (2, 7, 9), (9, 0, 1))], [], {"news": FACTS})
    rows = [(row["share"], row["nats"], row["written"]) for row in sheet(tmp_path, "word_kinds.csv")]
    assert rows == [("90.0", "2.0", "0.0"), ("0.0", "", ""), ("10.0", "9.0", "0.0")]
