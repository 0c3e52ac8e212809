"""A user's own models in the report, on their cards and in MLflow."""

import pytest
from projects import Project
from test_report import FACTS, FALLING, all_systems, made_up, pages, sheet, sweep_of, write_report

from gpg.errors import DataError
from gpg.evaluation.report import plots
from gpg.evaluation.significance import estimate
from gpg.evaluation.study import Study
from gpg.files import read_json
from gpg.pipeline import paths
from stages import align, analyse, evaluate, export, register, report, train


def own(name, like, changes, seeds=(1, 2), **how):
    update = {"variant": name, "like": like, "changes": changes}
    return [made_up(like, seed=seed, **how).model_copy(update=update) for seed in seeds]


def test_a_model_is_tested_against_its_like_over_all_seeds_and_moves_no_claim(no_plots, tmp_path):
    four, mine = all_systems(seeds=(1, 2)), own("mine", "gpg", {"edit.relation": "linear"}, extra_nats=-0.3)
    write_report(tmp_path / "four", "quick", four, sweep_of(FALLING), {"news": FACTS})
    write_report(tmp_path / "five", "quick", [*mine, *four], sweep_of(FALLING), {"news": FACTS})
    assert sheet(tmp_path / "five", "claims.csv") == sheet(tmp_path / "four", "claims.csv")
    for name in ("results.csv", "summary.csv", "comparisons.csv", "pairwise.csv"):
        others = [row for row in sheet(tmp_path / "five", name) if row["variant"] != "mine"]
        assert others == sheet(tmp_path / "four", name) != sheet(tmp_path / "five", name)

    rows = sheet(tmp_path / "five", "comparisons.csv")
    tests = {row["metric"]: row for row in rows if (row["variant"], row["baseline"]) == ("mine", "gpg")}
    gpg = [run for run in four if run.variant == "gpg"]
    expected = sum(run.test["ppl_word"] for run in mine) / 2 - sum(run.test["ppl_word"] for run in gpg) / 2
    assert float(tests["ppl_word"]["difference"]) == pytest.approx(expected, abs=1e-3)
    assert (tests["ppl_word"]["finding"], tests["rouge1"]["finding"]) == ("True", "False")
    for page in pages(tmp_path / "five"):
        assert "mine is gpg with edit.relation = linear." in page
        assert f"in perplexity, mine is {-expected:.2f} below gpg, which is significant" in page


def test_a_model_whose_like_was_not_trained_says_so(no_plots, tmp_path):
    write_report(tmp_path, "quick", [made_up("seq2seq"), *own("mine", "gpg", {})], [], {"news": FACTS})
    assert "the run has no gpg to test mine against" in pages(tmp_path)[0]


def test_a_model_that_changes_only_the_search_shares_the_luck_of_its_training():
    gpg = estimate([made_up("gpg", seed=seed) for seed in (1, 2)])["ppl_word"]
    searched, trained = (
        estimate(own("mine", "gpg", {key: 2}))["ppl_word"] for key in ("decode.beam_size", "train.epochs")
    )
    assert (searched - gpg).interval == (0, 0) != (trained - gpg).interval


def test_the_plots_have_every_model():
    from matplotlib.figure import Figure

    names = [f"model-{number}" for number in range(10)]
    study = Study("news", FACTS, [run for name in names for run in own(name, "gpg", {}, [1])], [])
    abstraction, pointing = (
        next(plot(Figure(), study))[0] for plot in (plots.plot_abstraction, plots.plot_copy_ratio)
    )
    for labels in (abstraction.get_legend().get_texts(), pointing.get_yticklabels()):
        assert [label.get_text() for label in labels] == names


def test_a_model_that_shares_its_weights_has_its_own_card_run_and_registered_name(
    plan, workspace, no_plots, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    short = {"like": "gpg", "decode": {"max_length": 1}}
    plan({"variants": ["gpg"], "models.short": short, "k_sweep": [2], "profiles.smoke.sweep.budget": 0.1})
    align.main("toy")
    for group in ("gpg", "short", "sweep"):
        train.main("toy", group)
    for name in ("gpg", "short"):
        export.main("toy", name)
    with pytest.raises(DataError, match=r"gpg-1\.json: not there. Run the evaluate stage"):
        report.main()
    evaluate.main("toy")
    analyse.main("toy")
    report.main()
    register.main()

    project = Project(workspace)
    assert "`short` is gpg with decode.max_length = 1." in (paths.MODELS / "toy/short/README.md").read_text()
    for name in ("word_kinds.csv", "pairs.csv", "edit_kinds.csv", "dial.csv"):
        assert {"gpg", "short"} <= {row["variant"] for row in project.table(name)}
    assert "short_val_rouge1" in read_json(paths.REPORTS / "metrics.json")
    runs = {run.data.params["variant"]: run for run in project.runs()}
    assert len(project.runs()) == 3 and runs["short"].data.tags["decode.max_length"] == "1"
    assert runs["short"].data.metrics["test_length"] <= 1 < runs["gpg"].data.metrics["test_length"]
    parents = {name: run.data.tags.get("mlflow.parentRunId") for name, run in runs.items()}
    assert parents == {"gpg": None, "short": None, "gpg-sweep": runs["gpg"].info.run_id}
    versions = {version.name: version.run_id for version in project.mlflow().search_model_versions()}
    assert versions == {f"toy-smoke-{name}": runs[name].info.run_id for name in ("gpg", "short")}
