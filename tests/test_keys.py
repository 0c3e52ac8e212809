"""A change reaches just the results that it can affect. This compares keys, and trains nothing."""

import shutil
from pathlib import Path

import pytest
from projects import Project
from released import THIRD, unpack
from test_stages import STAGES

from gpg.files import path_hash
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.results import code
from gpg.pipeline.scoring.decode import summaries_result
from gpg.pipeline.scoring.likelihood import likelihood_result
from gpg.pipeline.scoring.trials import trials
from gpg.pipeline.training.align import alignment_result
from gpg.pipeline.training.keys import planned_trainings
from gpg.settings import resolve
from gpg.settings.params import AlignSettings, Params
from gpg.settings.schema import ComputeSettings, Profile
from stages import intake, train

EDITORS, SWEEP = {"gpg-1", "gpg_ptr-1", "ablation-random"}, {"sweep-2"}
COPIERS = {"pointer_gen-1", "sweep-baseline"}
ALL = {"seq2seq-1", *COPIERS, *EDITORS, *SWEEP}
PAIRS = "corpus/test.jsonl"

# For each key: another value, and what that must change. That is runs by name, and stages by what they are
# told. What follows from a stage's changed output is for DVC to see, and test_reruns.py tests it.
CHANGES = {
    "k": (3, EDITORS),
    "profile": ("twin", set()),
    "corpora": (["toy", "news"], {"evaluate"}),
    "seeds": ([1, 2], {"seq2seq-2", "pointer_gen-2", "gpg-2", "gpg_ptr-2"}),
    "variants": (["seq2seq", "pointer_gen", "gpg"], {"gpg_ptr-1", "export"}),
    "models": ({"mine": {"like": "gpg", "train": {"epochs": 1}}}, {"mine-1", "export"}),
    "single_seed": (["gpg"], set()),
    "k_sweep": ([2, 4], {"sweep-4"}),
    "ablations": (["random", "separable"], {"ablation-separable"}),
    "test_sets": ({"more": PAIRS}, {"test_sets"}),
    "systems": ({"theirs": {"toy": "theirs.txt"}}, {"systems"}),
    "links": ({"mine": "links.jsonl"}, {"links"}),
    "files": ({"toy": PAIRS}, {"download"}),
    "hub": ({"other": "owner/name"}, set()),
    "columns": ({"toy": {"source_column": "summary"}}, {"download"}),
    "start_from": ("start", {"start", "prepare", *ALL}),
    "align.encoder": ("own", {"align", "export"}),
    "align.max_k": (8, {"align"}),
    "align.elmo": ("small", set()),
    "tracking": ({"send_examples": True}, set()),
    "compute.device": ("cpu", set()),
    "compute.precision": ("bf16", ALL),
    "compute.kernels": ("plain", set()),
    "compute.jobs": (3, set()),
    "compute.processes": (2, set()),
    "compute.accelerate_config": ("accelerate.yaml", set()),
}
IN_A_PROFILE = {
    "download": ({"max_train": 50, "max_evaluation": 5}, {"download"}),
    "prepare": (
        {
            "vocabulary_size": 500,
            "lowercase": False,
            "max_source": 50,
            "max_summary": 9,
            "embeddings": "bert",
        },
        {"prepare"},
    ),
    "model": (
        {"embedding_size": 8, "hidden_size": 8, "dropout": 0.5}
        | dict.fromkeys(["freeze_embeddings", "input_feeding", "coverage"], True),
        ALL,
    ),
    "edit": ({"relation_size": 8, "scale": 2.0, "skip_below": 0.1}, EDITORS | SWEEP),
    "train": (
        {"epochs": 3, "max_steps": 7, "batch_size": 5, "learning_rate": 0.5, "schedule": "constant"}
        | {"weight_decay": 0.5, "clip_norm": 9.0, "coverage_loss": 1.0, "pointing_bonus": 1.0}
        | {"validate_every": 2, "validation_pairs": 3, "patience": 1},
        ALL,
    ),
    "sweep": ({"budget": 0.5}, {*SWEEP, "sweep-baseline"}),
    "evaluate": (
        {"bertscore": "bert", "bertscore_layer": 1, "faithfulness": "nli", "faithfulness_share": 0.5},
        {"evaluate"},
    ),
    "decode": (
        {"beam_size": 7, "min_length": 2, "max_length": 9, "length_penalty": 2.0, "no_repeat_ngram": 2}
        | {"whole_words": False, "coverage_penalty": 1.0, "skip_mass": 0.2, "shortlist": 4}
        | {"no_repeat_words": True, "english_articles": True}
        | {"pointing": 1.0, "source_only": True, "batch_size": 3},
        {"decode"},
    ),
}
for section, (values, affected) in IN_A_PROFILE.items():
    CHANGES |= {f"profiles.smoke.{section}.{key}": (value, affected) for key, value in values.items()}
CHANGES |= {
    "profiles.smoke.prepare.backbone": ("t5", {"prepare", *ALL}),
    "profiles.smoke.model.freeze_backbone": (False, set()),  # True is refused for an LSTM.
    "profiles.smoke.train.backbone_rate": (0.1, set()),
    "profiles.smoke.edit.relation": ("separable", {"gpg-1", "gpg_ptr-1"}),
    # The top level has its own k and encoder, which win.
    "profiles.smoke.edit.k": (3, set()),
    "profiles.smoke.align.encoder": ("random", set()),
    "profiles.smoke.align.layers": (1, set()),
    "profiles.quick.train.epochs": (1, set()),
}


@pytest.fixture
def project(tmp_path, monkeypatch, as_released):
    """A finished run's files."""
    monkeypatch.chdir(unpack(tmp_path, "checkout", release=THIRD))
    project = Project(tmp_path)
    project.set({"profiles.twin": project.get("profiles.smoke"), "compute.precision": "fp32"})
    shutil.copytree("models/toy/gpg", "start")
    Path("theirs.txt").write_text("mill closes\n")
    Path("links.jsonl").write_text('{"source": "the mill", "summary": "mill", "sure": "1-0"}')
    return project


def keys():
    intake.main()
    plan = Plan("toy")
    params, profile = plan.params, plan.profile
    files = {name: paths.intake_file(name) for name in ("start", "test_sets", "systems", "links", "evaluate")}
    told = {name: path_hash(file) for name, file in (files | {"download": paths.source_file("toy")}).items()}
    told |= {
        "prepare": (profile.prepare, params.start_from),
        "align": (profile.align, params.align.max_k, path_hash(paths.models_file("align"))),
        "decode": profile.decode,
        "export": (params.seeds[0], list(plan.exported), plan.hub_aligner),
    }
    return told | {one.run.name: one.result.key for one in planned_trainings(plan, plan.runs)}


def differing(before, after):
    return {name for name in before | after if before.get(name) != after.get(name)}


def test_the_table_has_every_key():
    nested = {"align": AlignSettings, "compute": ComputeSettings}
    nested |= {f"profiles.smoke.{name}": field.annotation for name, field in Profile.model_fields.items()}
    every = {f"{section}.{key}" for section, kind in nested.items() for key in kind.model_fields}
    assert every | Params.model_fields.keys() - {"profiles", *nested} <= CHANGES.keys()


def test_each_key_changes_just_the_results_that_it_affects(project):
    # Parsing params.yaml takes most of this test's time, so it keeps only what the table needs.
    profiles = {name: project.get(f"profiles.{name}") for name in ("smoke", "twin")}
    project.set({"profiles": profiles | {"quick": {}}})
    before, original, wrong = keys(), Path("params.yaml").read_bytes(), {}
    for key, (value, affected) in CHANGES.items():
        project.set({key: value})
        if (changed := differing(before, keys())) != affected:
            wrong[key] = changed
        Path("params.yaml").write_bytes(original)
    assert not wrong


def stage_of(name):
    """The stage that makes what `keys` has under this name, if that stage lists its params itself."""
    group = name.partition("-")[0]
    groups = {"seq2seq": "baseline", "pointer_gen": "baseline", "gpg": "train", "gpg_ptr": "train"}
    groups |= {"sweep": "sweep", "ablation": "ablate", "decode": "evaluate"}
    return groups.get(group, group if group in ("prepare", "align", "export") else None)


def lists(stage, key):
    listed = (param.replace("${profile}", "smoke") for param in STAGES[stage]["params"])
    return any(f"{key}.".startswith(f"{param}.") for param in listed)


def test_a_stage_lists_each_param_that_changes_its_results_and_a_training_no_other():
    trainings = {"baseline", "train", "sweep", "ablate"}
    for key, (_, affected) in CHANGES.items():
        stages = set(map(stage_of, affected)) - {None}
        if "prepare" in stages:  # Its output changes, and with it every later stage.
            stages = {"prepare"}
        if key in ("ablations", "variants", "models"):  # They decide which of these stages exist.
            stages -= {"ablate", "export"}
        assert all(lists(stage, key) for stage in stages), key
        # Other values of these three reach more stages than those in the table do.
        if affected and key not in ("variants", "seeds", "profiles.smoke.edit.relation"):
            assert {stage for stage in trainings if lists(stage, key)} <= stages, key


def test_a_default_of_the_schema_is_in_the_key(project, monkeypatch):
    before = keys()
    monkeypatch.setitem(resolve._DEFAULTS["edit"], "scale", 3.0)
    assert differing(before, keys()) == EDITORS | SWEEP


def test_the_profiles_k_and_aligner_count_where_the_top_level_says_auto(project):
    project.set({"k": "auto", "align.encoder": "auto", "profiles.smoke.align.encoder": "bert"})
    before = keys()
    project.set({"profiles.smoke.edit.k": 3, "profiles.smoke.align.layers": 1})
    assert differing(before, keys()) == {*EDITORS, "align"}


@pytest.mark.parametrize(("file", "affected"), [(PAIRS, {"download"}), ("bert/config.json", {"align"})])
def test_a_change_behind_a_path_is_seen_and_a_missing_file_is_not_one(project, file, affected):
    before = keys()
    Path(file).write_text("\n" + Path(file).read_text())
    after = keys()
    assert differing(before, after) == affected
    shutil.rmtree(Path(file).parent)
    assert keys() == after


def test_a_file_that_was_cut_short_among_the_kept_outputs_stops_nothing(project):
    before = keys()
    train.main("toy")
    for file in [*paths.TRAINING.rglob("run.json"), *paths.INTAKE.rglob("*.json")]:
        file.write_text(file.read_text()[:20])
    assert keys() == before
    train.main("toy")
    assert all(run.record()["curve"] for run in Plan("toy").runs)


def all_keys():
    found = keys() | {"alignment": alignment_result(Plan("toy")).key}
    for trial in trials(Plan("toy")):
        if trial.run.role == "main":
            found[f"{trial.name} summaries"] = summaries_result(trial).key
            found[f"{trial.name} likelihood"] = likelihood_result(trial).key
    return found


@pytest.mark.parametrize(
    ("file", "trained"),
    [
        ("model/backbones/transformer.py", set()),
        ("model/backbones/lstm.py", ALL),
        ("model/heads/edit.py", EDITORS | SWEEP),
        ("model/heads/separable.py", set()),
        ("model/heads/copy.py", COPIERS),
        ("model/mixture.py", ALL),
        ("training/align/cache.py", EDITORS | SWEEP),
        ("training/loop.py", ALL),
        ("text/batches.py", ALL),
        ("text/words.py", set()),
        ("decoding/search.py", set()),
        ("decoding/engine.py", set()),
        ("tracing/evidence.py", set()),
        ("evaluation/metrics.py", set()),
        ("evaluation/report/content.py", set()),
        ("pipeline/publishing/report.py", set()),
    ],
)
def test_code_retrains_just_the_models_that_run_it_and_a_comment_changes_nothing(
    project, monkeypatch, file, trained
):
    intake.main()
    train.main("toy")  # Puts the release's models in their places.
    shutil.copytree(code.ROOT / "gpg", "copy/gpg", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "ROOT", Path("copy"))
    before, edited = all_keys(), Path("copy/gpg", file)
    edited.write_text(edited.read_text().replace('"""', '"""Reworded. ', 1) + "\n\n# A comment.\n")
    assert all_keys() == before
    edited.write_text(edited.read_text() + "CHANGED = True\n")
    changed = differing(before, all_keys())
    assert changed & ALL == trained
    assert ("alignment" in changed) == (
        file in ("training/align/cache.py", "text/batches.py", "text/words.py")
    )
    assert ("gpg-1 summaries" in changed) >= (file in ("decoding/search.py", "text/words.py"))
    assert bool(changed) == (
        not file.endswith(("transformer.py", "separable.py", "metrics.py", "content.py", "report.py"))
    )
