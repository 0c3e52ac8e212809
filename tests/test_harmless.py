"""Results outlive a change to the code that is declared harmless, and no other."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from projects import IDENTITY, Project
from released import THIRD, unpack

from gpg.errors import ConfigError, DataError
from gpg.files import path_hash, read_json, value_hash
from gpg.pipeline import paths
from gpg.pipeline.plan import Plan
from gpg.pipeline.results import code, fingerprints
from gpg.pipeline.results.earlier import as_made_earlier
from gpg.pipeline.results.fingerprints import Change, declare, gives_the_same
from gpg.pipeline.results.store import Result
from gpg.pipeline.scoring.decode import summaries_result
from gpg.pipeline.scoring.trials import trials
from gpg.pipeline.training.align import alignment_result
from gpg.pipeline.training.keys import planned_trainings, refuse_other_code
from stages import download, intake

LOOP, HEAD = Path("gpg/training/loop.py"), Path("gpg/model/heads/edit.py")
EDITORS = {"gpg-1", "gpg_ptr-1", "ablation-random", "sweep-2"}


@pytest.fixture
def nothing_declared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fingerprints, "FILE", tmp_path / "fingerprints.jsonl")
    fingerprints.FILE.touch()


def said_harmless(before, after):
    declare(Change(since="then", before=before, after=after))


def test_declared_changes_chain_and_can_be_undone(nothing_declared):
    first, second, renamed = {"a": "1", "b": "1"}, {"a": "2", "b": "1"}, {"a": "2", "c": "1"}
    said_harmless(first, {"a": "tried", "b": "1"})
    said_harmless(first, second)
    said_harmless(second, renamed)
    assert gives_the_same(first, renamed) and gives_the_same(renamed, first)
    assert gives_the_same({"a": "tried", "b": "1"}, renamed)
    assert gives_the_same({"a": "1"}, {"a": "2"}), "A piece of work has only some of the modules."
    assert not gives_the_same(first, {"a": "2", "c": "edited"})
    assert not gives_the_same({"a": "1", "b": "edited"}, renamed)


def test_a_users_own_module_comes_along_and_half_a_change_does_not(nothing_declared):
    said_harmless({"a": "1", "b": "1"}, {"a": "2", "b": "2"})
    assert gives_the_same({"a": "1", "b": "1", "mine": "1"}, {"a": "2", "b": "2", "mine": "1"})
    assert not gives_the_same({"a": "1", "b": "1", "mine": "1"}, {"a": "2", "b": "2", "mine": "2"})
    assert not gives_the_same({"a": "1", "b": "1"}, {"a": "2", "b": "1"})


def test_many_declarations_are_followed_and_do_not_multiply(nothing_declared):
    states = [{str(module): str(module < done) for module in range(40)} for done in range(41)]
    for done in range(40):
        said_harmless(states[done], states[done + 1])
    assert gives_the_same(states[0], states[-1])
    assert not gives_the_same(states[0], states[-1] | {"7": "edited"})


def test_unfinished_work_goes_on_and_a_new_setting_counts_as_its_default(nothing_declared):
    def result(train, version):
        return Result("runs", "run", None, {"train": train}, {"data": "x"}, {"loop": version})

    def stop(_):
        begun.checkpoint.touch()
        raise InterruptedError

    begun = result({"batch_size": 2}, "1")
    with pytest.raises(InterruptedError):
        begun.keep(stop)
    default, chosen = (result({"batch_size": 2, "patience": patience}, "2") for patience in (3, 9))
    assert as_made_earlier(default, Path("runs")) == default
    said_harmless({"loop": "1"}, {"loop": "2"})
    assert as_made_earlier(default, Path("runs")).checkpoint == begun.checkpoint
    assert as_made_earlier(chosen, Path("runs")) == chosen


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True, env=os.environ | IDENTITY)


@pytest.fixture
def checkout(tmp_path, monkeypatch, as_released):
    """A finished run, with its own copy of the code in git."""
    shutil.copytree(code.ROOT / "gpg", tmp_path / "gpg", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(code.ROOT / "dvc.yaml", tmp_path)
    monkeypatch.setattr(code, "ROOT", tmp_path)
    monkeypatch.chdir(unpack(tmp_path, "checkout", release=THIRD))
    git("init")
    git("add", "gpg", "dvc.yaml")
    git("commit", "-m", "Start")
    intake.main()
    return Project(tmp_path)


def add(file, line):
    with file.open("a") as source:
        source.write(f"{line}\n")


def to_make():
    plan = Plan("toy")
    results = {one.run.name: one.result for one in planned_trainings(plan, plan.runs)}
    return {name for name, one in (results | {"alignment": alignment_result(plan)}).items() if not one.find()}


@pytest.mark.parametrize("committed", [False, True])
def test_a_declared_change_costs_no_training_and_a_later_edit_does(checkout, committed, capsys):
    fingerprints.note_as_run(fingerprints.todays_code())
    add(Path("gpg/text/batches.py"), "GREETING = 'hello'")
    if committed:
        git("commit", "-am", "Greet")
    assert {"alignment", "seq2seq-1", *EDITORS} <= to_make()
    fingerprints.main()
    assert "to gpg.text.batches." in capsys.readouterr().out
    assert not to_make()
    add(HEAD, "SCALE = 2")
    assert to_make() == EDITORS


@pytest.mark.parametrize("was", ["committed", "run"])
def test_a_declaration_does_not_reach_back_over_a_real_edit(checkout, was):
    fingerprints.note_as_run(fingerprints.todays_code())
    os.utime(fingerprints.LAST_RUN, (0, 0))
    add(HEAD, "SCALE = 2")
    if was == "committed":
        git("commit", "-am", "Scale")
    else:
        fingerprints.note_as_run(fingerprints.todays_code())
    add(LOOP, "GREETING = 'hello'")
    fingerprints.main()
    assert to_make() == EDITORS
    fingerprints.main("HEAD~" if was == "committed" else "HEAD")
    assert not to_make()
    with pytest.raises(ConfigError, match="Name a commit"):
        fingerprints.main("--nothing")


@pytest.mark.parametrize(
    ("statement", "file"),
    [("from .mine import X", "training/mine"), ("from .. import mine", "mine"), ("import mine", "../mine")],
)
def test_a_module_of_the_users_own_counts_however_it_is_imported(checkout, statement, file):
    def keys():
        intake.main()
        plan = Plan("toy")
        return planned_trainings(plan, plan.runs[:1])[0].result.key, path_hash(paths.intake_file("code"))

    mine = Path(f"gpg/{file}.py")
    add(LOOP, statement)
    add(mine, "X = 1")
    before = keys()
    add(mine, "X = 2")
    assert [now != then for now, then in zip(keys(), before, strict=True)] == [True, file == "../mine"]
    add(mine, "X =")
    with pytest.raises(ConfigError, match=r"mine\.py:3: invalid syntax"):
        keys()


def test_a_constant_or_a_method_of_the_schema_counts_for_the_code_that_imports_it(checkout):
    def key():
        return summaries_result(trials(Plan("toy"))[0]).key

    schema = Path("gpg/settings/schema.py")
    add(schema, "SHORTEST = 1\nclass Limits(Settings):\n    a: int = 1\n    def b(self): return SHORTEST")
    add(Path("gpg/decoding/search.py"), "from gpg.settings.schema import Limits")
    before = key()
    schema.write_text(schema.read_text().replace("a: int = 1", "a: int = 2"))
    assert key() == before, "A field counts by its value."
    schema.write_text(schema.read_text().replace("SHORTEST = 1", "SHORTEST = 2"))
    assert key() != before and not to_make()


def test_an_edit_while_a_stage_runs_stops_it_and_nothing_is_made_under_the_wrong_key(checkout, monkeypatch):
    monkeypatch.setenv("DVC_STAGE", "train@toy-gpg")
    monkeypatch.setattr(code, "code_at_start", code.code_at_start.__wrapped__().copy)
    plan = Plan("toy")
    (training,) = planned_trainings(plan, [plan.exported["gpg"]])
    add(Path("gpg/evaluation/metrics.py"), "MORE = 1")
    code.refuse_edits()
    refuse_other_code(training.run, value_hash(training.code))
    add(Path("gpg/training/objective.py"), "WEIGHT = 2")
    with pytest.raises(ConfigError, match=r"objective\.py: changed while this stage ran"):
        Result("things", "thing", None, {}, {}, {}).keep(print)
    with pytest.raises(ConfigError, match="changed while this stage ran"):
        refuse_other_code(training.run, value_hash(training.code))


def test_splits_of_an_earlier_file_never_pass_for_those_of_a_file_that_is_away(checkout):
    def run():
        intake.main()
        download.main("toy")
        return read_json(paths.RAW / "toy/corpus.json")["written"]["train"]

    assert run() == 200
    Path("corpus").rename("away")
    assert run() == 200
    Path("away").rename("corpus")
    add(Path("corpus/train.jsonl"), '{"id": "new", "source": "A new mill", "summary": "Mill"}')
    intake.main()  # And the run stops here.
    Path("corpus").rename("away")
    with pytest.raises(DataError, match="has changed since it was last read"):
        run()
    Path("away").rename("corpus")
    assert run() == 201
