"""Ablations and a further test set through the whole DAG."""

import re
from contextlib import chdir

import pytest
import toy
from projects import Project

from gpg.text.pairs import write_pairs
from tools.studies import record

pytestmark = [pytest.mark.pipeline, pytest.mark.exhaustive]


def test_ablations_and_a_test_set_add_their_own_results_and_train_no_other(tmp_path):
    corpus = "gigaword-sample"
    params = {"corpora": [corpus], f"files.{corpus}": toy.write_corpus(tmp_path / "corpus", 200)}
    project = Project.create(
        tmp_path / "project", params | {"variants": ["pointer_gen", "gpg"], "k_sweep": []}
    )
    project.run("dvc", "repro")
    results, metrics = project.table(), (project.folder / "reports/metrics.json").read_text()

    write_pairs(tmp_path / "more.jsonl", toy.pairs(40, seed=9))
    project.set({"ablations": ["own", "random", "separable"], "test_sets.more": tmp_path / "more.jsonl"})
    log = project.run("dvc", "repro").stderr
    assert re.findall(r"Training \S+-seed1-?(\w*)", log) in (["random", "separable"], ["separable", "random"])
    assert (project.table(), (project.folder / "reports/metrics.json").read_text()) == (results, metrics)

    # The smoke profile's aligner is `own`, so that ablation is the main run.
    variants = sorted(run.data.params["variant"] for run in project.runs())
    assert variants == ["gpg", "gpg-random", "gpg-separable", "pointer_gen"]
    assert len(project.mlflow().search_model_versions()) == 2
    rows = [row for row in project.table("ablations.csv") if row["metric"] == "ppl_word"]
    assert {row["ablation"] for row in rows if row["test"] == rows[0]["test"]} == {"main", "own"}
    assert {"lead", "pointer_gen", "gpg"} <= {row["variant"] for row in project.table("test_sets.csv")}

    with chdir(project.folder):
        record(corpus)
    study = project.folder / "reports/studies" / corpus
    recorded = b"".join(file.read_bytes() for file in study.rglob("*") if file.is_file())
    assert not [
        pair for pair in [*toy.pairs(260), *toy.pairs(40, seed=9)] if pair.source.encode() in recorded
    ]
