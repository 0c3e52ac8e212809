"""The two promises: programs written against a release keep working, and what it stored opens whole."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy
import typer
from projects import Project
from released import FIRST, FOLDER, INTERFACE, PRINTED, RELEASES, SECOND, THIRD, trains_as_released, unpack
from safetensors.torch import load_file
from test_report import FACTS, FALLING, all_systems, sweep_of, write_report
from typer.testing import CliRunner

import gpg
from gpg.cli import app
from gpg.corpora.checks.validate import validate_corpus
from gpg.evaluation.analysis import Analysis
from gpg.evaluation.record import Evaluation
from gpg.files import path_hash, read_json
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.results import code
from gpg.pipeline.runs import WEIGHTS
from gpg.pipeline.training.align import alignment_result
from gpg.pipeline.training.fit import train_here
from gpg.pipeline.training.train import taken_over
from gpg.settings.columns import FileSettings
from gpg.settings.params import AlignSettings, Params
from gpg.settings.resolve import load_params
from gpg.settings.schema import VARIANTS, ComputeSettings, Profile
from gpg.text.batches import make_batch
from gpg.text.tokenizer import load_tokenizer
from gpg.training.align.cache import Alignment
from gpg.training.prepare.prepared import Prepared
from stages import intake

CPU = ComputeSettings(device="cpu")


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(autouse=True)
def checkout(release, tmp_path, monkeypatch, as_released):
    archives = ["checkout", "checkpoint", "t5", "registered", *["wrapped"] * (release != FIRST)]
    monkeypatch.chdir(unpack(tmp_path, *archives, release=release))
    return tmp_path


def assert_agrees(now, then, fields=None):
    """Every field that the release printed has its value. More may have been added."""
    if isinstance(then, dict):
        for key in then.keys() & (fields or then.keys()):
            assert_agrees(now[key], then[key], fields)
    elif isinstance(then, list):
        for one, other in zip(now, then, strict=True):
            assert_agrees(one, other, fields)
    else:
        assert now == pytest.approx(then, abs=1e-4)


@pytest.mark.parametrize(("release", "command"), [(name, one) for name in RELEASES for one in PRINTED[name]])
def test_a_command_prints_what_it_printed(release, command):
    if command.startswith("trace --model models/toy/seq2seq"):
        # That release called every word generated, with a warning.
        assert "cannot point" in str(CliRunner().invoke(app, command.split()).exception)
        return
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    now, then = done.stdout.splitlines(), PRINTED[release][command].splitlines()
    if release != FIRST and "--model" in command:
        now = now[:5]  # No more were kept.
    if release == SECOND and command == "summarize --model wrapped texts.txt":
        # That release gave T5 an engine that searched it wrongly. Its exact search was right.
        then = [
            json.loads(line)["summary"] for line in PRINTED[release][f"{command} --json --exact"].splitlines()
        ]
    on_t5 = release == FIRST and "t5" in command.split()
    if then[0].startswith("{"):
        # On a pretrained backbone, that release's modes were wrong.
        fields = {"summary", "words", "text", "probability"} if on_t5 else None
        assert_agrees([json.loads(line) for line in now], [json.loads(line) for line in then], fields)
    elif on_t5 and command.startswith("align"):
        assert [len(line.split()) for line in now] == [len(line.split()) for line in then]
    else:
        assert now == then


def test_every_command_flag_key_and_argument_is_still_there(release):
    commands = typer.main.get_command(app).commands
    for name, flags in INTERFACE[release]["commands"].items():
        now = [parameter.opts[0] for parameter in commands[name].params]
        assert set(flags) <= set(now)
        assert not [one.name for one in commands[name].params if one.required and one.opts[0] not in flags]
    sections = {f"profile.{name}": field.annotation for name, field in Profile.model_fields.items()}
    sections |= {"": Params, "align": AlignSettings, "compute": ComputeSettings, "columns": FileSettings}
    for name, keys in INTERFACE[release]["params"].items():
        assert set(keys) <= sections[name].model_fields.keys()
    assert {"GpgError", *(name for name in INTERFACE[release]["python"] if "." not in name)} <= set(
        gpg.__all__
    )
    for name, arguments in INTERFACE[release]["python"].items():
        owner, _, method = name.partition(".")
        signature = inspect.signature(getattr(getattr(gpg, owner), method) if method else getattr(gpg, owner))
        by_position = [one.name for one in signature.parameters.values() if one.kind != one.KEYWORD_ONLY]
        assert all(now == then for now, then in zip(by_position, arguments, strict=False))
        signature.bind(**dict.fromkeys(arguments))


def test_the_report_keeps_its_files_and_columns(release, no_plots):
    analysis = Analysis.load(paths.analysis_file("toy"))
    write_report(Path("new"), "quick", all_systems(), sweep_of(FALLING), {"news": FACTS}, {"news": analysis})
    for name, columns in INTERFACE[release]["report"].items():
        if name == "settings.json":  # The stage adds it, and test_pipeline.py looks for it.
            continue
        header = Path("new", name).read_text().partition("\n")[0].split(",")
        assert header[: len(columns)] == columns


@pytest.mark.parametrize("profile", ["quick", "pretrained", "paper", "smoke"])
def test_its_params_work_unchanged(profile):
    assert load_params([f"profile={profile}"]).corpora == ["toy"]


def test_its_data_and_evaluations_open():
    prepared = Prepared.open(paths.PREPARED / "toy")
    store, pair = prepared.tokens("train"), next(prepared.text("train"))
    tokenizer, batch = load_tokenizer(prepared.folder), make_batch(store, torch.arange(1).numpy(), "cpu")
    assert batch.source[0].tolist() == tokenizer.closed(tokenizer.ids([pair.source])[0])
    candidates = Alignment.open(paths.ALIGNMENT / "toy").candidates(prepared, 3)(None, batch)
    assert candidates.shape == (1, batch.target.shape[1], 3)
    assert batch.source[0, candidates[0, -1, 0]] == tokenizer.end
    validate_corpus(paths.RAW / "toy", Path("checks"), prepared.settings)
    assert read_json(Path("checks/result.json"))["splits"]["train"]["rows"] == 200
    assert Evaluation.load(paths.evaluation_file("toy", "gpg-1")).test["rouge1"] == 100


def trainings():
    """What the pipeline would train or find, by name."""
    intake.main()
    plan = Plan("toy")
    return {one.run.name: one for one in taken_over(plan, plan.runs)}


def kept():
    return {name for name, training in trainings().items() if training.result.find()}


@pytest.mark.skipif(not trains_as_released(), reason="No line of fingerprints.jsonl says that it should.")
def test_its_checkpoint_goes_on_with_the_same_curve():
    """The next epoch agrees with the release's own, which is also why its models may be kept."""
    finished = read_json(next(paths.TRAINING.rglob("gpg-1/run.json")))["curve"]
    for folder in (paths.TRAINING, paths.store() / "runs"):
        shutil.rmtree(folder)
    run, _, result, *_ = trainings()["gpg-1"]
    curves = []

    def stop(curve):
        curves.append(curve)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train_here(run, CPU, result.checkpoint, Path("out"), stop)
    assert [point["step"] for point in curves[0]] == [13, 25, 26]
    assert curves[0] == [pytest.approx(point, rel=1e-2) for point in finished[:3]]


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({}, {*(f"{variant}-1" for variant in VARIANTS), "sweep-2", "sweep-baseline", "ablation-random"}),
        ({"k": 3}, {"seq2seq-1", "pointer_gen-1", "sweep-2", "sweep-baseline"}),
        ({"profiles.smoke.train.learning_rate": 0.5}, set()),
    ],
)
def test_just_the_models_that_answer_the_params_are_kept(checkout, change, names):
    Project(checkout).set(change)
    before = path_hash(checkout)
    assert CliRunner().invoke(app, ["upgrade"]).stdout.count(": kept.") == len(names)
    assert path_hash(checkout) == before, "It only tells."
    assert kept() == names
    for run, _, result, *_ in trainings().values():
        if run.role == "main" and run.name in names:
            exported = paths.MODELS / "toy" / run.variant / WEIGHTS.name
            torch.testing.assert_close(load_file(result.find() / WEIGHTS), load_file(exported))


@pytest.mark.parametrize("without", [".store", "runs"])
def test_its_models_and_alignment_are_found_in_the_outputs_or_in_the_store(without):
    shutil.rmtree(without)
    assert {f"{variant}-1" for variant in VARIANTS} <= kept()
    assert alignment_result(Plan("toy")).find()


def test_upgrade_tells_of_a_checkpoint_and_leaves_it(checkout):
    for folder in (paths.TRAINING, paths.store() / "runs"):
        shutil.rmtree(folder)
    before = path_hash(checkout)
    assert "toy-gpg-k6-seed1: goes on from its checkpoint." in CliRunner().invoke(app, ["upgrade"]).stdout
    assert path_hash(checkout) == before


@pytest.mark.parametrize("release", [SECOND, THIRD])
def test_its_fine_tuned_t5_is_kept(release, checkout, monkeypatch):
    monkeypatch.chdir(unpack(checkout / "other", "t5-checkout", release=release))
    assert kept() == {"gpg-1"}


def test_nothing_is_kept_for_training_code_that_the_user_has_edited(monkeypatch):
    shutil.copytree(code.ROOT / "gpg", "copy/gpg", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "ROOT", Path("copy"))
    with Path("copy/gpg/model/heads/edit.py").open("a") as file:
        file.write("CHANGED = True\n")
    assert kept() == {"seq2seq-1", "pointer_gen-1", "sweep-baseline"}


@pytest.mark.parametrize("release", [THIRD])
def test_a_check_keeps_its_fields():
    def fields(value):
        if isinstance(value, dict):
            return {*value, *(f"{key}.{field}" for key in value for field in fields(value[key]))}
        return fields(value[0]) if isinstance(value, list) and value else set()

    toy.write_entailment(Path("judge"))
    command = "check --model models/toy/gpg corpus/test.jsonl --json --entailment judge"
    now = CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout.splitlines()[0]
    assert fields(read_json(FOLDER / THIRD / "checked.json")) <= fields(json.loads(now))


@pytest.mark.parametrize("first", ["import gpg", "pass"])
def test_its_registered_model_predicts_with_todays_code_and_with_its_own(release, first):
    texts = Path("texts.txt").read_text().splitlines()
    predict = f"mlflow.pyfunc.load_model('registered').predict({texts})"
    program = f"{first}\nimport json, mlflow\nprint(json.dumps({predict}))"
    now = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    then = PRINTED[release]["summarize --model models/toy/gpg texts.txt --json --exact"].splitlines()
    assert_agrees(now, [json.loads(line) for line in then])
