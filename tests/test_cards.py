"""A model folder says what it is."""

import re
import shutil
from pathlib import Path

import pytest
import toy
from transformers_toy import write_t5

from gpg.api.wrapping import wrap
from gpg.errors import ConfigError
from gpg.evaluation.metrics import METRICS
from gpg.evaluation.record import Evaluation
from gpg.files import path_hash
from gpg.model.card import public_name
from gpg.model.folder import CARD, TrainedModel
from gpg.pipeline import paths
from stages import evaluate, export, train


def test_an_exported_card_has_the_scores_of_evaluate_which_does_no_work_twice(plan, workspace, monkeypatch):
    plan({"variants": ["pointer_gen"], "k_sweep": [], "profiles.smoke.decode.beam_size": 3})
    train.main("toy", "pointer_gen")
    export.main("toy", "pointer_gen")
    folder = paths.MODELS / "toy/pointer_gen"
    card, before = (folder / CARD).read_text(), path_hash(folder)

    monkeypatch.setattr("gpg.pipeline.scoring.trials.Trial.load_model", None)
    evaluate.main("toy")
    figures = Evaluation.load(paths.evaluation_file("toy", "pointer_gen-1")).test
    shown = dict(re.findall(r"^- ([^:]+): \*\*(\d+\.\d+)\*\*", card, re.MULTILINE))
    assert {"ROUGE-1", "PPL per word"} <= shown.keys()
    assert shown == {one.label: f"{figures[one.name]:.2f}" for one in METRICS if one.label in shown}
    assert all(said in card for said in ("`toy`, with", "`beam_size: 3`", "`max_steps: 76`", "seed 1"))
    assert str(workspace) not in card and not any(pair.summary in card for pair in toy.pairs(200))

    export.main("toy", "pointer_gen")
    assert path_hash(folder) == before


def test_a_card_may_be_edited_or_deleted_and_an_edited_one_is_not_replaced(trained, tmp_path):
    old = TrainedModel.load(trained("gpg"))
    assert old.card is None
    model = old._replace(card="# Mine → yours\n")
    model.save(tmp_path)
    model.save(tmp_path)
    assert TrainedModel.load(tmp_path).card == model.card

    (tmp_path / CARD).write_text("My notes.")
    assert TrainedModel.load(tmp_path).card == "My notes."
    with pytest.raises(ConfigError, match=CARD):
        model.save(tmp_path)
    (tmp_path / CARD).unlink()
    assert TrainedModel.load(tmp_path).card is None
    model.save(tmp_path)


def test_a_users_readme_in_a_folder_without_a_card_is_no_card(trained, tmp_path):
    folder = shutil.copytree(trained("gpg"), tmp_path / "model")
    (folder / CARD).write_text("Private notes.")
    assert TrainedModel.load(folder).card is None


def test_a_wrapped_model_has_a_card_that_claims_no_score_and_names_no_path(tmp_path):
    wrap(str(write_t5(tmp_path / "hub")), tmp_path / "wrapped", toy.pairs(4), None, toy.CPU)
    card = TrainedModel.load(tmp_path / "wrapped").card
    assert "4 pairs" in card and "None were measured" in card and tmp_path.name not in card


def test_only_a_name_on_the_hub_is_public(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("secret/bert").mkdir(parents=True)
    assert public_name("owner/bert-1.5") == "`owner/bert-1.5`"
    assert not any(
        "secret" in public_name(name) for name in ("secret/bert", "/no/secret", "~/secret", "../secret")
    )
