"""The paper's corpora and ELMo through the whole DAG, and fine-tuning."""

import os
from pathlib import Path

import layouts
import pytest
import servers
import toy
from elmo_weights import write_elmo
from projects import Project

from gpg.files import read_json

pytestmark = [pytest.mark.pipeline, pytest.mark.exhaustive]

ROOT = Path(__file__).parents[1]
CORPORA = ["cnndm", "gigaword", "xsum"]
ALLENNLP = Path(os.environ.get("GPG_ALLENNLP_PYTHON", ROOT / ".venv-allennlp/bin/python"))
FIXTURE = ROOT.parent / "shared/data/elmo"
ONLY_GPG = {"variants": ["gpg"], "k_sweep": []}


def test_each_corpus_from_a_server_with_our_elmo_and_from_its_layout_with_allennlp(tmp_path):
    if not ALLENNLP.exists():
        pytest.skip("needs `make allennlp`")
    splits = layouts.made_up_splits(40, 6, 7)
    served = {path: data for name in CORPORA for path, data in layouts.served_files(name, splits).items()}
    site = layouts.small_corpora_site(tmp_path / "site", dict.fromkeys(CORPORA, splits))
    weights = FIXTURE if FIXTURE.exists() else write_elmo(tmp_path / "elmo")
    params = ONLY_GPG | {"corpora": CORPORA, "align.encoder": "elmo", "align.elmo": weights}
    params |= {"profiles.smoke.download": {}}
    env = {
        "GPG_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": "0",  # The hub is the server below.
        "PYTHONPATH": str(site),
        "GPG_ALLENNLP_PYTHON": str(ALLENNLP),
    }
    with servers.serve(served) as server:
        project = Project.create(tmp_path / "project", params, HF_ENDPOINT=server.url, **env)
        project.run("dvc", "repro")
    assert [(row["corpus"], row["variant"]) for row in project.table() if row["variant"] == "gpg"] == [
        (name, "gpg") for name in CORPORA
    ]

    def caches():
        return [read_json(project.folder / f"data/alignment/{name}/alignment.json") for name in CORPORA]

    ours = caches()
    files = {name: str(layouts.write_original_layout(name, tmp_path / name, splits)) for name in CORPORA}
    project.set({"files": files, "align.encoder": "allennlp"})
    project.run("dvc", "repro")
    assert [(cache["encoder"], cache["hash"]) for cache in caches()] == [
        ("allennlp", cache["hash"]) for cache in ours
    ]
    assert len(project.table()) == 6


def test_a_csv_fine_tunes_a_model_in_one_line(tmp_path, trained):
    rows = "".join(f"{pair.source};{pair.summary}\r\n" for pair in toy.pairs(150, seed=5))
    (tmp_path / "mine.csv").write_text("Text;Headline\r\n" + rows)
    project = Project.create(tmp_path / "project", {"profiles.smoke.train.learning_rate": 1e-5})
    changes = ["corpora=[mine]", f"++files.mine={tmp_path / 'mine.csv'}", "variants=[gpg]", "k_sweep=[]"]
    project.run(
        "dvc", "exp", "run", *(f"-S{change}" for change in [*changes, f"start_from={trained('gpg')}"])
    )
    assert {row["variant"]: float(row["rouge1"]) for row in project.table()}["gpg"] > 90
