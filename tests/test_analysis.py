import json
from dataclasses import replace
from pathlib import Path

import pytest
import toy
from markdown_it import MarkdownIt
from test_report import FACTS, made_up, pages, sheet, write_report

from gpg.api.model import Model
from gpg.corpora.links import LinkedPair, format_links
from gpg.decoding.searcher import Search
from gpg.evaluation.analysis import Analysis, EditCount, Edits, LinkCounts, Replacement, check_edits
from gpg.evaluation.claims import judge_claims
from gpg.evaluation.edits import count_edits, replace_words
from gpg.evaluation.study import Study
from gpg.pipeline import paths
from gpg.text.pairs import Pair
from gpg.text.words import word_spans
from gpg.tracing.words import DecodedSummary, Summary, Word
from stages import analyse, evaluate, export


def linked(pair):
    words = pair.source.split()
    (noun,) = set(words) & set(toy.VERBS)
    return LinkedPair(
        pair.source, pair.summary, [(words.index(pair.summary.split()[0]), 0), (words.index(noun), 1)]
    )


@pytest.fixture
def analysed(plan, trained):
    """Runs the stages from export to analyse for these variants."""
    rows = (pair._asdict() | {"sure": format_links(pair.sure)} for pair in map(linked, toy.pairs(40, seed=9)))
    Path("links.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def run(variants, links):
        changes = {"variants": variants, "k_sweep": [], "links": dict.fromkeys(links, "links.jsonl")}
        for planned in plan(changes | {"profiles.smoke.decode": {"max_length": 8}}).values():
            toy.place_as_trained(planned, trained(planned.variant))
            export.main("toy", planned.variant)
        for stage in (evaluate, analyse):
            stage.main("toy")
        return Analysis.load(paths.analysis_file("toy"))

    return run


def report(folder, analysis):
    write_report(folder, "quick", [made_up("gpg")], [], {"news": FACTS}, {"news": analysis})
    return folder


def edits_of(replacements=(), frequent=()):
    total = EditCount(source_word="", written="", count=len(frequent))
    return Edits(
        variant="gpg", words=9, total=total, frequent=list(frequent), replacements=list(replacements)
    )


def test_the_report_shows_what_a_model_learned_on_the_toy_task(analysed, tmp_path):
    folder = report(tmp_path / "report", analysed(["pointer_gen", "gpg"], {"made-up": "unused"}))
    precision = {(r["variant"], r["metric"]): float(r["precision"]) for r in sheet(folder, "alignment.csv")}
    assert precision["string matching", "posterior"] == 50
    assert precision["string matching", "posterior_unmatched"] == 0
    assert precision["gpg", "posterior_unmatched"] > 90
    edits = sheet(folder, "edits.csv")
    assert edits
    assert all(
        toy.VERBS[row["source_word"]] == row["written"] and row["right"] == row["count"] for row in edits
    )
    assert all(f"{edits[0]['source_word']} → {edits[0]['written']}" in page for page in pages(folder))
    kinds = {row["relation"]: int(row["count"]) for row in sheet(folder, "edit_kinds.csv")}
    assert kinds == {"form": sum(int(row["count"]) for row in edits), "number": 0, "name": 0, "other": 0}
    assert all("the edits of gpg by kind" in page for page in pages(folder))
    dial = sheet(folder, "dial.csv")
    assert [row["source_only"] for row in dial] == ["False"] * 4 + ["True"]
    assert float(dial[0]["generated"]) >= float(dial[-1]["generated"]) == 0
    assert (folder / "dial.png").read_bytes().startswith(b"\x89PNG")
    assert "gpg on 30 validation pairs" in pages(folder)[0]


def test_a_model_that_cannot_edit_still_gets_its_report(analysed, tmp_path, no_plots):
    analysis = analysed(["pointer_gen"], {})
    assert (analysis.links, analysis.edits, [dial.variant for dial in analysis.dials]) == (
        {},
        [],
        ["pointer_gen"],
    )
    folder = report(tmp_path / "report", analysis)
    assert (
        sheet(folder, "alignment.csv") == sheet(folder, "edits.csv") == sheet(folder, "edit_check.csv") == []
    )
    assert "Alignment is not measured" in pages(folder)[0]


def test_real_edits_pass_the_check_and_misplaced_ones_do_not(trained):
    model = Model.load(trained("gpg"))
    texts = [pair.source for pair in toy.pairs(60, seed=4)]
    written = model.write(texts, Search(model.config.decode))
    replacements = replace_words(model, texts, written)
    assert replacements == replace_words(model, texts, written)
    assert check_edits(replacements)["difference"].verdict() == "supported"

    misplaced = []
    for text, one in zip(texts, written, strict=True):
        (span,) = (span for span in word_spans(text) if text[slice(*span)] == "of")
        words = tuple(replace(word, source_span=span) for word in one.result.words)
        misplaced.append(replace(one, result=replace(one.result, words=words)))
    assert check_edits(replace_words(model, texts, misplaced))["difference"].verdict() != "supported"


@pytest.mark.parametrize(
    ("count", "source_word", "verdict"),
    [(40, 10, "supported"), (40, 50, "inconclusive"), (40, 90, "contradicted"), (5, 10, "inconclusive")],
)
def test_the_checks_verdict_needs_an_interval_without_zero(count, source_word, verdict):
    rows = [Replacement(intact=60, source_word=source_word + (-1) ** i, random_word=50) for i in range(count)]
    assert check_edits(rows)["difference"].verdict() == verdict


def test_edits_are_counted_against_the_references():
    def wrote(text, mode="edited"):
        return DecodedSummary(Summary(text, (Word(text, mode, (0, 3), 0.5),)), [])

    pairs = [
        Pair("", "Say so", summary, more) for summary, more in [("he Says", ()), ("no", ("we say",))] * 3
    ]
    written = [
        wrote("says"),
        wrote("Says"),
        wrote("said"),
        wrote(":"),
        wrote("Say", "copied"),
        wrote("ก" * 31),
    ]
    total, frequent = count_edits(pairs, written)
    assert (total.count, total.right) == (4, 1)
    assert frequent == [
        EditCount(source_word="say", written="says", count=2, right=1, right_unedited=1),
        EditCount(source_word="say", written="said", count=1),
    ]


@pytest.mark.parametrize(("ours", "verdict"), [(9, "supported"), (5, "inconclusive"), (2, "contradicted")])
def test_links_settle_the_alignment_claim(ours, verdict):
    levels = {"gpg": ours, "pointer_gen": 5, "seq2seq": 5}
    right = {name: {"prior": [level] * 40, "posterior": [level] * 40} for name, level in levels.items()}
    analysis = Analysis(links={"mine": LinkCounts(words=[10] * 40, unmatched=[0] * 40, right=right)})
    assert judge_claims(Study("news", FACTS, [], [], analysis))[-1].verdict == verdict


def test_an_edited_word_stays_text(tmp_path, no_plots):
    edit = EditCount(source_word="=", written="<b>|\x1b", count=1)
    markdown, html = pages(report(tmp_path, Analysis(edits=[edits_of(frequent=[edit])])))
    for page in (MarkdownIt().enable("table").render(markdown), html):
        assert r"= → &lt;b&gt;|\x1b</td>" in page
    (row,) = sheet(tmp_path, "edits.csv")
    assert (row["source_word"], row["written"]) == ("'=", r"<b>|\x1b")
