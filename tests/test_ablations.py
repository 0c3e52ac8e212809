from typing import get_args

import pytest
from test_report import FACTS, all_systems, made_up, pages, sheet, write_report

from gpg.errors import ConfigError, DataError
from gpg.files import write_manifest
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.training.fit import set_up
from gpg.pipeline.training.keys import planned_trainings
from gpg.settings.params import Ablation
from gpg.settings.schema import UNCACHED_ALIGNERS, ComputeSettings
from gpg.training.align.online import ONLINE

ABLATIONS = get_args(Ablation)
pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def runs_with(plan):
    def planned(encoder, changes=None):
        manifest = {"encoder": encoder, "max_k": 14, "prepared_hash": "", "hash": None}
        write_manifest(paths.ALIGNMENT / "toy/alignment.json", 1, manifest)
        (paths.ALIGNMENT / "toy/positions.bin").write_bytes(bytes(28))
        return plan({"align.encoder": encoder, "ablations": list(ABLATIONS)} | (changes or {}))

    return planned


def ablated(name, **how):
    run = made_up("gpg", **how)
    return run.model_copy(update={"ablation": name, "k": None if name == "separable" else run.k})


def test_every_aligner_without_a_cache_is_an_ablation():
    assert set(ONLINE) == set(UNCACHED_ALIGNERS) == set(ABLATIONS) - {"separable"}


@pytest.mark.parametrize(
    ("encoder", "relation", "same"),
    [("some/bert", "joint", None), ("own", "joint", "own"), ("own", "separable", "separable")],
)
def test_an_ablation_shares_the_main_run_exactly_when_it_changes_nothing(runs_with, encoder, relation, same):
    planned = runs_with(encoder, {"profiles.smoke.edit.relation": relation, "seeds": [7, 8]})
    main, runs = planned["gpg-7"], [planned[f"ablation-{name}"] for name in ABLATIONS]

    def stored(run):
        return planned_trainings(Plan("toy"), [run])[0].result.stored

    assert len(set(map(stored, runs))) == len({run.label for run in runs}) == len(ABLATIONS)
    for name, run in zip(ABLATIONS, runs, strict=True):
        assert {stored(run) == stored(main), run.side_study is None} == {name == same}
        assert (run.seed, run.train, run.model, run.budget) == (7, main.train, main.model, 1)
        assert (run.k is None) == (name == "separable")


@pytest.mark.parametrize("name", ONLINE)
def test_training_takes_its_candidates_from_the_ablations_aligner(runs_with, name):
    _, update = set_up(runs_with("some/bert")[f"ablation-{name}"], ComputeSettings())
    assert update.gradients.objective.candidates.func is ONLINE[name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ablations": ["elmo"]}, "ablations.0: got 'elmo'"),
        ({"variants": ["seq2seq"]}, "not among the variants"),
    ],
)
def test_an_ablation_that_cannot_run_is_refused(runs_with, change, message):
    with pytest.raises(ConfigError, match=message):
        runs_with("own", change)


def test_ablations_are_compared_with_their_own_seed_and_change_no_other_sheet(tmp_path):
    main = all_systems(seeds=(1, 2))
    others = [ablated("own"), ablated("random", like="pointer_gen"), ablated("separable", extra_nats=-0.2)]
    write_report(tmp_path / "plain", "quick", main, [], {"news": FACTS})
    write_report(tmp_path / "full", "quick", [*others, *main], [], {"news": FACTS})
    for file in (tmp_path / "plain").glob("*.csv"):
        same = file.read_bytes() == (tmp_path / "full" / file.name).read_bytes()
        assert same == (file.name != "ablations.csv")

    rows = {r["ablation"]: r for r in sheet(tmp_path / "full", "ablations.csv") if r["metric"] == "ppl_word"}
    assert {name: (r["candidates"], r["relation"], r["finding"]) for name, r in rows.items()} == {
        "main": ("own", "joint", ""),
        "own": ("own", "joint", "False"),
        "random": ("random", "joint", "True"),
        "separable": ("", "separable", "True"),
    }
    for run in others:
        row, expected = rows[run.ablation], run.test["ppl_word"] - made_up("gpg").test["ppl_word"]
        assert float(row["difference"]) == pytest.approx(expected, abs=1e-3)
        assert float(row["difference_low"]) <= float(row["difference"]) <= float(row["difference_high"])
    page = pages(tmp_path / "full")[0]
    assert "one seed" in page and "own encoder" in page and page.count("\n| random |") == 2
    assert "Ablations" not in pages(tmp_path / "plain")[0]


def test_an_ablation_without_its_main_run_is_refused(tmp_path):
    with pytest.raises(DataError, match="no main gpg of their seed"):
        write_report(tmp_path, "quick", [made_up("gpg", seed=2), ablated("own")], [], {"news": FACTS})
