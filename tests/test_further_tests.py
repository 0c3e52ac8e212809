from pathlib import Path

import pytest
import toy
from test_report import FACTS, all_systems, made_up, pages, sheet, write_report

from gpg.corpora.splitting import read_test_set
from gpg.errors import DataError
from gpg.evaluation.record import SEEN_SOURCES, WHOLE_SET, Evaluation
from gpg.files import read_json, write_json
from gpg.pipeline import paths
from gpg.settings.columns import FileSettings
from gpg.text.pairs import write_pairs
from stages import evaluate


@pytest.fixture
def scored(plan, workspace, trained):
    """Runs the stages on these pairs as the test set `more`: the evaluations of gpg and of the lead."""
    toy.place_as_trained(plan({})["gpg-1"], trained("gpg"))

    def run(pairs):
        write_pairs(workspace / "more.jsonl", pairs)
        plan({"test_sets": {"more": "more.jsonl"}, "variants": ["gpg"], "k_sweep": []})
        evaluate.main("toy")
        return [load(paths.on_test_set(name, "more")) for name in ("gpg-1", "lead")]

    return run


def load(name):
    return Evaluation.load(paths.evaluation_file("toy", name))


def test_the_corpus_own_test_split_scores_the_same_as_a_further_test_set(scored, prepared, caplog):
    for further, name in zip(scored(prepared.text("test")), ("gpg-1", "lead"), strict=True):
        assert further.test.pop(SEEN_SOURCES, 0) == 0
        assert "rouge1" in further.test and further.test.items() <= load(name).test.items()
        assert load(name).is_main and not further.is_main
    assert "training pairs" not in caplog.text


def test_any_reference_may_match_and_seen_sources_are_left_out_and_counted(scored, prepared, caplog):
    caplog.set_level("INFO")
    seen = [pair._replace(source=pair.source.upper()) for pair in list(prepared.text("train"))[:3]]
    pairs = [*seen, *prepared.text("test")]
    model, baseline = scored(p._replace(summary="nothing alike", more_references=(p.summary,)) for p in pairs)
    assert model.test["rouge1"] > 80
    assert baseline.test[SEEN_SOURCES] == 3
    assert "3 of 33 sources are in the training pairs of toy" in caplog.text
    for name, unseen in [("gpg-1", model), ("lead", baseline)]:
        whole = load(paths.on_test_set(name, f"more{WHOLE_SET}"))
        assert whole.documents["rouge1"][3:] == unseen.documents["rouge1"] == load(name).documents["rouge1"]
        assert unseen.test["rouge1"] == load(name).test["rouge1"]


def test_pairs_with_no_reference_are_left_out_and_counted(scored, prepared, no_plots):
    pairs = list(prepared.text("test"))
    blank = [pair._replace(id=f"blank-{pair.id}", summary=" ") for pair in pairs[:4]]
    model, baseline = scored([*blank, *pairs])
    assert model.documents["rouge1"] == load("gpg-1").documents["rouge1"]
    write_report(Path("report"), "quick", [model, baseline, load("gpg-1"), load("lead")], [], {"toy": FACTS})
    assert {row["blank_references"] for row in sheet(Path("report"), "test_sets.csv")} == {"4"}
    assert "on more, 30 test pairs, without the 4 that have no reference" in pages(Path("report"))[0]
    with pytest.raises(DataError, match="no pair has a reference"):
        scored(blank)


def test_a_test_set_that_was_all_seen_has_only_the_whole_sets_figures(scored, prepared):
    with pytest.raises(FileNotFoundError):
        scored(list(prepared.text("train"))[:3])
    assert load(paths.on_test_set("lead", f"more{WHOLE_SET}")).test[SEEN_SOURCES] == 3


def test_a_test_set_is_a_whole_file_or_a_folders_test_split(tmp_path):
    folder = toy.write_corpus(tmp_path / "corpus", 20, 5)
    assert len(read_test_set(str(folder), FileSettings())) == 5
    assert len(read_test_set(str(folder / "train.jsonl"), FileSettings())) == 20
    (folder / "test.jsonl").unlink()
    with pytest.raises(DataError, match="has no test split"):
        read_test_set(str(folder), FileSettings())


def test_an_evaluation_without_the_newer_keys_is_a_main_run(tmp_path):
    made_up("gpg").save(file := tmp_path / "old.json")
    write_json(file, {k: v for k, v in read_json(file).items() if k not in ("ablation", "test_set")})
    assert Evaluation.load(file) == made_up("gpg")


def test_a_further_test_set_is_reported_as_the_main_one_is_and_apart_from_it(no_plots, tmp_path):
    small = [
        made_up("lead", size=50),
        *(made_up(v, seed=s, size=50) for v in ("gpg", "pointer_gen") for s in (1, 2)),
    ]
    further = [run.model_copy(update={"test_set": "duc"}, deep=True) for run in small]
    further[0].test[SEEN_SOURCES] = 2
    both, alone = tmp_path / "both", tmp_path / "alone"
    write_report(both, "quick", [*further, *all_systems()], [], {"news": FACTS})
    write_report(alone, "quick", small, [], {"news": FACTS})
    rows = {(row["variant"], row["metric"]): row for row in sheet(both, "test_sets.csv")}
    assert all(
        row.items() <= rows[row["variant"], row["metric"]].items() for row in sheet(alone, "summary.csv")
    )
    for row in sheet(alone, "comparisons.csv"):
        found = rows[row["variant"], row["metric"]]
        assert (found["difference"], found["difference_low"]) == (row["difference"], row["low"])
    assert len(sheet(both, "results.csv")) == len(all_systems())
    for page in pages(both):
        assert all(part in page for part in ("several references", "F1 scores", "2 of its sources are in"))
    assert "Further test sets" not in pages(alone)[0]


def test_a_variant_with_a_single_seed_gets_whichever_is_first(plan):
    changes = {"variants": ["seq2seq", "gpg"], "single_seed": ["seq2seq"], "k_sweep": []}
    assert list(plan(changes | {"seeds": [4, 5]})) == ["seq2seq-4", "gpg-4", "gpg-5"]
    assert list(plan({"seeds": [5]})) == ["seq2seq-5", "gpg-5"]
