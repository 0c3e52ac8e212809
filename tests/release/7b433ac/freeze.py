"""How the files beside this one were made. It runs against the released code, never against today's:

    git worktree add ../released 7b433ac && cd ../released
    PYTHONPATH=.:tests python PATH/TO/freeze.py

All text is made up by tests/toy.py.
"""

import inspect
import json
import os
import shutil
import tarfile
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import toy
import transformers_toy
import typer
from gpg.config import ComputeSettings, FileSettings, Profile
from gpg.workflows.fit import train_here
from gpg.workflows.params import AlignSettings, Params, load_params
from gpg.workflows.plan import main_run
from projects import Project

import gpg
from gpg.cli import app

HERE = Path(__file__).parent
TEXTS = "the closure of the old mill\n\nOfficials confirmed the growth of the busy bank.\n"
SETTINGS = {
    "corpora": ["toy"],
    "files.toy": "corpus",
    "k_sweep": [2],
    "ablations": ["random"],
    "align.encoder": "bert",
    "compute.jobs": 1,
    "profiles.smoke.model": {"embedding_size": 16, "hidden_size": 16},
    "profiles.smoke.edit.relation_size": 16,
    "profiles.smoke.train.epochs": 20,
    "profiles.smoke.train.learning_rate": 0.03,
}


def project_in(folder, settings):
    project = Project.create(folder, settings, PYTHONPATH=str(folder))
    toy.write_corpus(folder / "corpus", 200)
    toy.write_bert(folder / "bert")
    (folder / "texts.txt").write_text(TEXTS)
    return project


def pack(name, folder, parts):
    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return None if "__pycache__" in member.name or member.name.endswith("safetensors.lock") else member

    with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
        for part in parts:
            archive.add(folder / part, part, filter=anonymous)


def printed(project, model):
    commands = [
        f"summarize --model {model} texts.txt",
        f"summarize --model {model} texts.txt --json --exact",
        f"align --model {model} corpus/test.jsonl",
    ]
    return {command: project.run("gpgsum", *command.split()).stdout for command in commands}


def interface(project):
    sections = {f"profile.{name}": field.annotation for name, field in Profile.model_fields.items()}
    sections |= {"": Params, "align": AlignSettings, "compute": ComputeSettings, "columns": FileSettings}
    callables = {"load": gpg.load, "Summarizer": gpg.Summarizer, "Summary": gpg.Summary, "Word": gpg.Word}
    callables["Summarizer.summarize"] = gpg.Summarizer.summarize
    report = project.folder / "reports/smoke"
    return {
        "commands": {
            name: [parameter.opts[0] for parameter in command.params]
            for name, command in typer.main.get_command(app).commands.items()
        },
        "params": {name: list(kind.model_fields) for name, kind in sections.items()},
        "python": {name: list(inspect.signature(one).parameters) for name, one in callables.items()},
        "report": {
            file.name: file.read_text().splitlines()[0].split(",") if file.suffix == ".csv" else []
            for file in sorted(report.iterdir())
        },
    }


def stop(curve):
    raise InterruptedError


with tempfile.TemporaryDirectory() as temporary:
    root = Path(temporary)
    lstm = project_in(root / "lstm", SETTINGS)
    lstm.run("dvc", "repro")
    with chdir(lstm.folder), suppress(InterruptedError):
        run = main_run(load_params(), "toy", "gpg", 1)
        train_here(run, ComputeSettings(), stop)
    kept = ["params.yaml", "dvc.lock", "corpus", "bert", "texts.txt", "data", "runs", "models"]
    pack("checkout", lstm.folder, [*kept, ".store/runs", "reports/smoke/results.csv"])
    pack("checkpoint", lstm.folder, [".store/checkpoints"])
    output = {}
    for variant in ("seq2seq", "pointer_gen", "gpg", "gpg_ptr"):
        output |= printed(lstm, f"models/toy/{variant}")
    for command in (
        "corpus corpus/validation.jsonl",
        "score runs/summaries/toy/gpg-1/test.jsonl corpus/test.jsonl",
    ):
        output[command] = lstm.run("gpgsum", *command.split()).stdout

    lstm.run("mlflow", "artifacts", "download", "-u", "models:/toy-smoke-gpg/1", "-d", root / "registered")
    manifest = root / "registered/MLmodel"
    manifest.write_text(manifest.read_text().replace(str(lstm.folder) + os.sep, "").replace("file://", ""))
    pack("registered", root, ["registered"])

    changes = {"profile": "pretrained", "profiles.pretrained.prepare.backbone": "tiny-t5", "ablations": []}
    changes |= {"variants": ["gpg"], "k_sweep": [], "profiles.pretrained.train.learning_rate": 0.01}
    t5 = project_in(root / "t5", SETTINGS | changes | {"profiles.pretrained.train.backbone_rate": 0.01})
    transformers_toy.write_t5(t5.folder / "tiny-t5")
    t5.run("dvc", "repro")
    shutil.copytree(t5.folder / "models/toy/gpg", t5.folder / "t5")
    pack("t5", t5.folder, ["t5"])
    output |= printed(t5, "t5")

    (HERE / "printed.json").write_text(json.dumps(output, indent=1) + "\n")
    (HERE / "interface.json").write_text(json.dumps(interface(lstm), indent=1) + "\n")
