"""dvc.yaml against the code: a stage declares all that it imports, and nothing idle."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gpg.model.assembly import BACKBONES, COPY, EDIT_HEADS
from gpg.pipeline.results.code import PLUMBING, code_hashes, module_file

ROOT = Path(__file__).parents[1]
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
PARTS = [*BACKBONES.values(), COPY, *EDIT_HEADS.values()]


def test_each_stage_has_its_script():
    assert {file.stem for file in (ROOT / "stages").glob("[a-z]*.py")} == STAGES.keys()
    assert all(f"stages.{name}" in stage["cmd"].split() for name, stage in STAGES.items())


@pytest.mark.parametrize("name", [name for name, stage in STAGES.items() if not stage.get("always_changed")])
def test_a_stage_declares_the_code_that_it_imports(name):
    modules = code_hashes([f"stages.{name}"])
    if "gpg.model.assembly" in modules:
        modules |= code_hashes(PARTS)
    imported = [module_file(module) for module in modules]
    declared = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith(("gpg/", "stages/"))]
    assert not [file for file in imported if not any(map(file.is_relative_to, declared))], (
        "Add it to dvc.yaml."
    )
    assert not [dep for dep in declared if not any(file.is_relative_to(dep) for file in imported)], (
        "Remove it."
    )


def test_every_name_that_reaches_a_shell_has_passed_intake():
    outs = {
        next(iter(out)) if isinstance(out, dict) else out: name
        for name, stage in STAGES.items()
        for out in stage.get("outs", ())
    }

    def follows_intake(name):
        before = {
            maker
            for dep in STAGES[name].get("deps", ())
            for out, maker in outs.items()
            if dep.startswith(out)
        }
        return "intake" in before or any(map(follows_intake, before))

    assert "$" not in STAGES["intake"]["cmd"].replace("${run}", "")
    assert all(follows_intake(name) for name, stage in STAGES.items() if "${item" in stage["cmd"])


def test_the_modules_that_no_key_covers_exist():
    assert all(map(module_file, PLUMBING))
