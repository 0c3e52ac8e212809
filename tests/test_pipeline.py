"""The real DAG, offline, on the toy corpus. The tests share one project and leave it as they found it."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
import toy
from projects import BIN, Project, stages_run, trained_in
from ruamel.yaml import YAML
from test_extending import ENTRY, HEAD
from test_reruns import limits_and_code, rerun_as_from_nothing

from gpg.files import read_json
from gpg.pipeline.results.code import PLUMBING, code_hashes
from gpg.settings.schema import VARIANTS

pytestmark = pytest.mark.pipeline

TEXTS = ["the closure of the old mill", "", "the growth of the busy bank"]
ALWAYS = {"intake", "register"}
COLUMNS = (
    "corpus variant k seed rouge1 rouge2 rougeL ppl_piece ppl_word nn1 nn2 nn3 point_copied point_edited"
)
# Lists, for each stage, the files of the project that its processes open. Bytecode counts as its source.
NOTE_READS = """
import os, re, sys
if stage := os.environ.get("DVC_STAGE"):
    notes = open(os.path.join(os.path.dirname(__file__), "reads", stage), "a", buffering=1)
    def note(event, arguments):
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            file = re.sub(r"__pycache__/(\\w+)\\..*", r"\\1.py", os.path.relpath(arguments[0]))
            file.startswith("..") or print(file, file=notes)
    sys.addaudithook(note)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_bert):
    folder = tmp_path_factory.mktemp("pipeline")
    params = {"corpora": ["toy"], "files.toy": toy.write_corpus(folder / "corpus", 200), "k_sweep": [6]}
    project = Project.create(folder / "my project", params | {"align.encoder": tiny_bert})
    (folder / "reads").mkdir()
    (folder / "sitecustomize.py").write_text(NOTE_READS)
    Project(project.folder, PYTHONPATH=str(folder)).run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def restored(project):
    yield project
    project.run("git", "checkout", ".")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def identities(project):
    return Counter(
        tuple(run.data.params[name] for name in ("corpus", "variant", "k", "seed")) for run in project.runs()
    )


def test_one_command_makes_the_report_the_models_and_the_runs(project):
    rows = project.table()
    assert set(COLUMNS.split()) <= rows[0].keys()
    assert sorted(row["variant"] for row in rows) == sorted([*VARIANTS, "lead"])
    assert [row["k"] for row in project.table("k_sweep.csv")] == ["6"]
    files = {path.name for path in (project.folder / "reports/smoke").iterdir()}
    assert {"k.png", "abstraction.png", "copy_ratio.png", "README.md", "index.html", "settings.json"} <= files

    # The sweep's k = 6 and its baseline are main runs, not second ones.
    runs = {run.data.params["variant"]: run for run in project.runs()}
    assert len(project.runs()) == len(runs) == 4
    first_commit = project.run("git", "rev-parse", "HEAD~").stdout.strip()
    for row in rows:
        if row["variant"] != "lead":
            run = runs[row["variant"]]
            assert run.info.status == "FINISHED"
            assert run.data.metrics["test_rouge1"] == pytest.approx(float(row["rouge1"]), abs=0.01)
            assert {
                "validation_rouge1",
                "validation_ppl_piece",
                "train_loss",
                "validation_loss",
            } <= run.data.metrics.keys()
            assert run.data.tags["mlflow.source.git.commit"] == first_commit
            assert (
                run.data.tags["data_sha256"]
                == read_json(project.folder / "data/prepared/toy/prepared.json")["hash"]
            )
    assert not project.run("git", "ls-files", "data/raw", "runs", "models", "reports/smoke", ".store").stdout


def test_a_second_run_trains_nothing_logs_nothing_twice_and_ends_with_the_scores(project):
    def logged():
        client = project.mlflow()
        curves = [
            len(client.get_metric_history(run.info.run_id, name))
            for run in project.runs()
            for name in ("train_loss", "test_rouge1")
        ]
        return curves, len(client.search_model_versions())

    before = logged()
    done = project.run("dvc", "repro")
    assert stages_run(done.stdout) == ALWAYS
    assert logged() == before
    for row in project.table():
        assert re.search(rf"{row['variant']} +{float(row['rouge1']):.1f}", done.stderr)
    assert "reports/smoke/index.html" in done.stderr and "models/toy/gpg" in done.stderr


def test_dvc_plots_the_curves_and_k_and_shows_the_baseline(project):
    plots = json.loads(project.run("dvc", "plots", "diff", "--json").stdout)["data"]
    models = {
        Path(name).stem: {point["model"] for point in plot["content"]["data"]["values"]}
        for name, (plot,) in plots.items()
    }
    curves = {f"toy {variant}-1" for variant in VARIANTS}
    assert models == {"train_loss": curves, "validation_loss": curves, "k": {"toy gpg", "toy pointer_gen"}}
    assert "pointer_gen_val_rouge1" in project.run("dvc", "metrics", "diff", "--all").stdout


def test_a_stage_reads_only_what_it_declares_or_a_stamp_covers(project):
    stages = YAML(typ="safe").load(project.folder / "dvc.lock")["stages"]
    # These decide no result, since the store is checked by key. test_keys.py holds stages to their params.
    free = [".store", ".venv", "mlflow.db", "mlflow.db.lock", "params.yaml", "dvc.yaml", "dvc.lock"]
    free += ["gpg/pipeline/runs.py"]  # The plan imports it. test_stages.py asks for it where runs are used.
    free += [f"{name.replace('.', '/')}{ending}" for name in PLUMBING for ending in ("", ".py")]
    for name in stages.keys() - ALWAYS:
        declared = [one["path"] for one in stages[name]["deps"] + stages[name]["outs"]]
        if any(path.startswith(("data/prepared", "runs")) for path in declared):
            declared += ["data/prepared", "data/survey", "data/start", "data/raw/toy/corpus.json"]
        if name.startswith("export"):  # Like the store, these are checked by key. They only spare it work.
            declared += ["runs/summaries", "runs/likelihood"]
        if any(path.startswith("runs/training") for path in (one["path"] for one in stages[name]["outs"])):
            # Another model may have the same key. And a training notes the aligner's code with its own.
            declared += ["runs/training", "gpg/corpora/download.py"]
        if "runs/evaluation" in declared:
            declared += ["runs/training"]
        read = set(map(Path, (project.folder.parent / "reads" / name).read_text().splitlines()))
        assert any(file.parent == Path("stages") for file in read)
        assert not [
            (name, file)
            for file in read
            if (project.folder / file).is_file()
            and not any(map(file.is_relative_to, declared + free))
            and (file.name != "__init__.py" or code_hashes([".".join(file.parent.parts)]))
        ]


def test_a_rerun_with_other_limits_code_and_variants_equals_a_run_from_nothing(project, tmp_path):
    changed, _ = rerun_as_from_nothing(project, tmp_path, limits_and_code)
    assert read_json(changed.folder / "models/toy/seq2seq/config.json")["max_source"] == 60


def test_another_k_concerns_just_the_two_models_that_edit(project, tmp_path):
    copy = Project(shutil.copytree(project.folder, tmp_path / "copy", symlinks=True))
    copy.set({"k": 5})
    stale = json.loads(copy.run("dvc", "status", "--json").stdout)
    assert stale.keys() == {"train@toy-gpg", "train@toy-gpg_ptr", "report", *ALWAYS}

    copy.run("git", "checkout", ".")
    done = copy.run("dvc", "exp", "run", "-S", "k=5", "train")  # No other training is stale.
    assert trained_in(done.stderr) == {"toy-gpg-k5-seed1", "toy-gpg_ptr-k5-seed1"}
    assert stages_run(done.stdout) == {"intake", "train"}


def test_the_manuals_head_is_trained_alone_and_compared_and_a_users_files_stay(project, tmp_path):
    copy = Project(shutil.copytree(project.folder, tmp_path / "copy", symlinks=True))
    (copy.folder / "gpg/model/heads/linear.py").write_text(HEAD)
    copy.set(YAML(typ="safe").load(ENTRY))
    notes = [copy.folder / folder / "NOTES.md" for folder in ("models/toy/gpg", "reports/smoke")]
    for file in notes:
        file.write_text("mine")

    assert trained_in(copy.run("dvc", "repro").stderr) == {"toy-mine-k6-seed1"}
    assert [row for row in copy.table() if row["variant"] != "mine"] == project.table()
    tested = {
        row["metric"]
        for row in copy.table("comparisons.csv")
        if (row["variant"], row["baseline"]) == ("mine", "gpg") and row["p_value"]
    }
    assert {"rouge1", "ppl_word"} <= tested
    with_its_code = Project(copy.folder, PYTHONPATH=".")
    assert with_its_code.run("gpgsum", "summarize", "--model", "toy-smoke-mine", "params.yaml").stdout.strip()
    assert [file.read_text() for file in notes] == ["mine", "mine"]
    assert not list((copy.folder / "mlartifacts").rglob("NOTES.md"))


@pytest.mark.exhaustive
def test_the_steps_of_make_paper_train_every_model_at_once_and_none_twice(tmp_path, tiny_bert):
    params = {"corpora": ["toy"], "files.toy": toy.write_corpus(tmp_path / "corpus", 200)}
    project = Project.create(tmp_path / "paper", params | {"align.encoder": tiny_bert})
    project.set({"k_sweep": [2, 6]})
    assert not trained_in(project.run("dvc", "repro", "align").stderr)
    assert len(trained_in(project.run("python", "-m", "stages.train").stderr)) == len(VARIANTS) + 1
    assert not trained_in(project.run("dvc", "exp", "run").stderr)
    assert [row["k"] for row in project.table("k_sweep.csv")] == ["2", "6"]
    assert [run.info.status for run in project.runs()] == ["FINISHED"] * (len(VARIANTS) + 1)


def test_a_name_that_a_shell_would_run_is_refused_before_any_command(restored):
    restored.set({"corpora": ["toy", "x; touch ran"]})
    done = restored.run("dvc", "repro", check=False)
    assert done.returncode and "a name has only letters" in done.stderr
    assert stages_run(done.stdout) == {"intake"} and not (restored.folder / "ran").exists()


def test_a_bad_param_is_one_line(restored):
    restored.set({"k": 20})
    done = restored.run("python", "-m", "stages.train", "toy", "gpg", 1, check=False)
    assert done.returncode
    assert done.stderr.count("\n") == 1 and "k: 20 is above align.max_k" in done.stderr


def test_a_registered_model_agrees_with_the_command_line_and_answers_http(project, tmp_path):
    (tmp_path / "texts").write_text("\n".join(TEXTS) + "\n")
    printed = project.run(
        "gpgsum", "summarize", "--json", "--model", "toy-smoke-gpg", tmp_path / "texts"
    ).stdout
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        "models",
        "serve",
        "-m",
        "models:/toy-smoke-gpg@workspace",
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    env = project.activated().env
    server = subprocess.Popen([BIN / "mlflow", *command], cwd=project.folder, env=env, start_new_session=True)
    try:
        session = requests.Session()
        session.mount(
            "http://",
            requests.adapters.HTTPAdapter(
                max_retries=requests.adapters.Retry(90, backoff_factor=1, backoff_max=1)
            ),
        )
        good, bad = (
            session.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": inputs})
            for inputs in (TEXTS, [{"a": "b", "c": "d"}])
        )
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
    assert good.json()["predictions"] == [json.loads(line) for line in printed.splitlines()]
    assert bad.status_code == 400 and "Give the text as 'text'" in bad.json()["message"]


def test_a_clone_pulls_everything_trains_nothing_and_fills_its_own_mlflow(project, tmp_path):
    project.run("dvc", "remote", "add", "--local", "-d", "shared", tmp_path / "remote")
    project.run("dvc", "push")
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    (clone.folder / ".venv").symlink_to(BIN.parent)
    clone.run("dvc", "remote", "add", "--local", "-d", "shared", tmp_path / "remote")
    clone.run("dvc", "pull")
    assert stages_run(clone.run("dvc", "repro").stdout) == ALWAYS

    # With no store of its own, the clone still keeps the pulled models that a change leaves alone.
    clone.set({"k_sweep": [], "compute.precision": "fp32"})
    assert not trained_in(clone.run("dvc", "repro", "train@toy-gpg", "baseline@toy-seq2seq").stderr)

    def curves(of):
        history = of.mlflow().get_metric_history
        return {
            run.info.run_name: sorted(
                (point.step, point.value) for point in history(run.info.run_id, "train_loss")
            )
            for run in of.runs()
        }

    assert curves(clone) == curves(project)
    # A checkout that has moved still finds its models.
    moved = Project(clone.folder.rename(tmp_path / "moved"))
    moved.run("python", "-m", "stages.register")
    model = "mlflow.pyfunc.load_model('models:/toy-smoke-pointer_gen/1')"
    load = f"import mlflow; print(len({model}.predict(['a', 'b'])))"
    assert moved.run("python", "-c", load).stdout.strip() == "2"


@pytest.mark.exhaustive
def test_a_queued_experiment_retrains_the_editors_with_its_own_code_and_outlives_its_copy(restored):
    project, before = restored, identities(restored)
    project.run("dvc", "exp", "run", "--queue", "-n", "five", "-S", "k=5")
    # Were the queued copy to import the live package, it would stop here.
    (project.folder / "gpg/__init__.py").write_text("raise SystemExit('the live package')\n")
    project.activated().run("dvc", "exp", "run", "--run-all")
    project.run("git", "checkout", ".")

    assert identities(project) - before == {("toy", "gpg", "5", "1"): 1, ("toy", "gpg_ptr", "5", "1"): 1}
    assert {run.data.tags["dvc_experiment"] for run in project.runs() if run.data.params["k"] == "5"} == {
        "five"
    }
    client = project.mlflow()
    assert len(client.search_model_versions()) == 6
    assert int(client.get_model_version_by_alias("toy-smoke-gpg", "workspace").version) == 1
    assert project.run("gpgsum", "summarize", "--model", "toy-smoke-gpg/2", "params.yaml").stdout.strip()
    shown = project.run("dvc", "exp", "show", "--csv").stdout.splitlines()
    assert "val_rouge1,val_ppl,val_edited,k," in shown[0] and any("five" in line for line in shown)


@pytest.mark.parametrize("processes", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_a_killed_training_resumes_as_the_same_run_and_another_k_starts_afresh(project, tmp_path, processes):
    copy = Project(tmp_path / "copy")
    shutil.copytree(
        project.folder, copy.folder, symlinks=True, ignore=shutil.ignore_patterns(".store", "ml*", ".dvc")
    )
    settings = {"profiles.smoke.train.epochs": 12, "profiles.smoke.train.patience": 99, "variants": ["gpg"]}
    copy.set(settings | {"compute.processes": processes})
    train = ["-m", "stages.train", "toy", "gpg", "1"]
    running = subprocess.Popen([BIN / "python", *train], cwd=copy.folder, env=copy.env)
    while not list(copy.folder.glob(".store/checkpoints/toy*.safetensors")):
        assert running.poll() is None
        time.sleep(0.02)
    workers = psutil.Process(running.pid).children(recursive=True)
    running.kill()
    running.wait()
    for _ in range(200):
        if not any(map(is_alive, workers)):
            break
        time.sleep(0.05)
    assert workers and not any(map(is_alive, workers)), "Workers end with their stage."

    copy.set({"k": 3, "profiles.smoke.train.epochs": 1, "compute.processes": 1})
    assert "Resuming" not in copy.run("python", *train).stderr
    copy.set(settings | {"k": 6, "compute.processes": processes})
    assert copy.run("python", *train).stderr.count("Resuming toy-gpg-k6-seed1") == 1
    assert set(identities(copy).values()) == {1}
    (run,) = [run for run in copy.runs() if run.data.params["k"] == "6"]
    steps = [point.step for point in copy.mlflow().get_metric_history(run.info.run_id, "validation_loss")]
    assert sorted(steps) == list(range(13, 13 * 12 + 1, 13))
