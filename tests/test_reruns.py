"""The law, through the real DAG: after a change, a rerun gives what a run from nothing gives.

Each case makes several edits at once to a copy of one finished project, since a run takes a minute.
The first case runs in test_pipeline.py, which has such a project at hand.
"""

import shutil

import pytest
import toy
from projects import Project, stages_run, trained_in
from released import FIRST, SECOND, THIRD, declare_todays_code, unpack

from gpg.files import file_hash
from gpg.text.pairs import write_pairs

pytestmark = pytest.mark.pipeline

SEQ2SEQ, GPG = "toy-seq2seq-seed1", "toy-gpg-k6-seed1"
PARAMS = {"corpora": ["toy"], "files.toy": "corpus", "variants": ["seq2seq", "gpg"], "k_sweep": []}
PARAMS |= {"align.encoder": "bert"}


def edit(project, file, old, new):
    text = (project.folder / file).read_text()
    assert old in text
    (project.folder / file).write_text(text.replace(old, new, 1))


def limits_and_code(project):
    project.set({"profiles.smoke.prepare.max_source": 60, "profiles.smoke.decode.beam_size": 3})
    project.set({key: PARAMS[key] for key in ("variants", "k_sweep")})
    edit(project, "gpg/text/words.py", "UNKNOWN).lower())", "UNKNOWN).lower())[1:]")
    edit(project, "gpg/training/align/cache.py", "ranked[:, :k]", "ranked[:, 1 : k + 1]")
    edit(project, "gpg/model/backbones/transformer.py", "HEAD_GAIN = 10.0", "HEAD_GAIN = 5.0")
    return {GPG}


def edit_head_and_report(project):
    edit(project, "gpg/model/heads/edit.py", "math.log(settings.scale)", "math.log(settings.scale / 2)")
    edit(project, "gpg/evaluation/report/content.py", '"Results"', '"Scores"')
    return {GPG}


def k_and_a_metric(project):
    project.set({"k": 5})
    entry = 'averaged("letters", "Letters", lambda pair, summary: len(summary)),'
    edit(project, "gpg/evaluation/metrics.py", "METRICS = (", f"METRICS = ({entry}")
    return {"toy-gpg-k5-seed1"}


def training_pairs(project):
    edit(project, "corpus/train.jsonl", "closes", "fails")
    return {SEQ2SEQ, GPG}


def held_out_pairs(project):
    lines = (project.folder / "corpus/test.jsonl").read_text().splitlines(keepends=True)
    (project.folder / "corpus/test.jsonl").write_text("".join(lines[1:]))
    write_pairs(project.folder / "more.jsonl", toy.pairs(5, seed=9))
    project.set({"test_sets.more": "more.jsonl", "align.max_k": 8})
    return set()


def precision(project):
    project.set({"compute.precision": "bf16"})
    return {SEQ2SEQ, GPG}


def seeds_and_variants(project):
    project.set({"seeds": [1, 2], "single_seed": ["seq2seq"]})
    project.run("dvc", "repro", "train", "baseline")
    project.set({"seeds": [2], "variants": ["seq2seq"]})
    return {"toy-seq2seq-seed2"}


def damaged_store(project):
    for weights in project.folder.glob(".store/runs/toy-gpg*/model/model.safetensors"):
        weights.write_bytes(weights.read_bytes()[:1000])
    shutil.rmtree(project.folder / "runs/training")
    shutil.rmtree(project.folder / ".dvc/cache")
    return {GPG}


def copy_of(project, folder, *without):
    shutil.copytree(project.folder, folder, symlinks=True)
    for name in without:
        path = folder / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return Project(folder)


def results(project):
    """The hash of every model and figure."""
    roots = "models", "runs/evaluation", "runs/analysis", "reports/smoke", "reports/metrics.json"
    files = (file for root in roots for file in [project.folder / root, *(project.folder / root).rglob("*")])
    return {file.relative_to(project.folder): file_hash(file) for file in files if file.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_bert):
    project = Project.create(tmp_path_factory.mktemp("reruns") / "project", PARAMS)
    toy.write_corpus(project.folder / "corpus", 200)
    shutil.copytree(tiny_bert, project.folder / "bert")
    project.run("dvc", "repro", "report")
    return project


LONGER = (
    edit_head_and_report,
    k_and_a_metric,
    training_pairs,
    held_out_pairs,
    precision,
    seeds_and_variants,
    damaged_store,
)


def rerun_as_from_nothing(finished, tmp_path, change):
    """Returns the changed project and its rerun."""
    changed = copy_of(finished, tmp_path / "changed")
    must_train = change(changed)
    rerun = changed.run("dvc", "repro", "report")
    assert trained_in(rerun.stderr) == must_train

    made = ["data", "runs", "models", "reports", "dvc.lock", ".store", ".dvc/cache", ".dvc/tmp"]
    fresh = copy_of(changed, tmp_path / "fresh", *made)
    fresh.run("dvc", "repro", "report")
    assert results(changed) == results(fresh)
    assert (results(changed) == results(finished)) == (change is damaged_store)
    return changed, rerun


@pytest.mark.exhaustive
@pytest.mark.parametrize("change", LONGER)
def test_a_rerun_equals_a_run_from_nothing_and_trains_only_what_it_must(finished, tmp_path, change):
    changed, rerun = rerun_as_from_nothing(finished, tmp_path, change)
    if change is k_and_a_metric:
        assert not stages_run(rerun.stdout) & {"download", "validate", "prepare", "align", "baseline"}
        assert all(float(row["letters"]) > 0 for row in changed.table())
        assert "| Letters |" in (changed.folder / "reports/smoke/README.md").read_text()


@pytest.mark.parametrize(
    "release", [*(pytest.param(one, marks=pytest.mark.exhaustive) for one in (FIRST, SECOND)), THIRD]
)
def test_a_pulled_run_of_a_release_goes_on_without_training(tmp_path, release):
    project = Project.create(tmp_path / "project", {})
    unpack(project.folder, "checkout", release=release)
    declare_todays_code(project.folder / "gpg/pipeline/results/fingerprints.jsonl")
    shutil.rmtree(project.folder / ".store")
    params = (project.folder / "params.yaml").read_bytes()
    weights = {file: file_hash(file) for file in project.folder.glob("models/toy/*/model.safetensors")}
    before = project.table()

    log = project.run("dvc", "repro", "report").stderr
    assert not trained_in(log) and "Aligning" not in log
    assert (project.folder / "params.yaml").read_bytes() == params
    assert {file: file_hash(file) for file in weights} == weights
    for now, then in zip(project.table(), before, strict=True):
        for column in ("rouge1", "ppl_piece", "point_edited"):
            assert float(now[column] or 0) == pytest.approx(float(then[column] or 0), abs=0.01)
