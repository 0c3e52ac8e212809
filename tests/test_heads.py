"""A head of one's own is one new file."""

import re
from pathlib import Path

import pytest
import recording
import test_transformer
import torch
import toy
from test_gpu_step import assert_replays_give_the_cpus, step_on_meta, stored
from test_model import distribution, of_the_mean, read
from test_transformer import corpus, prepared_for  # noqa: F401

import gpg
from gpg.errors import ConfigError
from gpg.model import equations, ops, softmax
from gpg.model.head_check import check_head
from gpg.model.heads.edit import Edit
from gpg.model.ops import cuda
from gpg.model.shortlist import shortlisted
from gpg.settings.heads import head_class, needs_candidates
from gpg.settings.schema import EditSettings, Profile

(GATED,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/model.md").read_text(), re.S)
IMPORTS = """
import torch
from gpg.model.heads.base import Pointer
from gpg.model.heads.copy import Copy
from gpg.model.heads.edit import Edit
from gpg.model.heads.separable import SeparableEdit
"""
COOLER = """
    def log_delta(self, pointed):
        return (super().log_delta(pointed).clamp(min=-30) / 2).log_softmax(-1)
"""
HEADS = {
    "gated": GATED,
    "shifted": """
class Mine(Edit):
    def shifts(self, *given):
        return super().shifts(*given).tanh()
""",
    "cooler_edit": f"class Mine(Edit):{COOLER}",
    "cooler_separable": f"class Mine(SeparableEdit):{COOLER}",
    "cooler_copy": f"class Mine(Copy):{COOLER}",
    "mixed_in": f"class Cooler:{COOLER}\nclass Mine(Cooler, Edit): ...",
    "no_bias": """
class Mine(Edit):
    def __init__(self, hidden, embedding, settings):
        super().__init__(hidden, embedding, settings)
        self.from_state = torch.nn.Sequential(torch.nn.Tanh(), self.from_state)
""",
}


@pytest.fixture
def head(add_head):
    return lambda name: add_head(name, IMPORTS + HEADS[name])


def profile_with(name):
    return Profile(edit=EditSettings(relation=name))


@pytest.mark.parametrize("form", [ops.cpu, cuda])
@pytest.mark.parametrize("name", HEADS)
def test_every_path_computes_the_heads_own_equation(head, name, form, monkeypatch):
    monkeypatch.setitem(softmax.CHUNK, "cpu", 50)
    network, batch = toy.random_network("gpg", head(name)).double(), toy.random_batch()
    check_head(profile_with(name))
    assert needs_candidates(name)
    for choose in (None, toy.by_embedding(6)):
        positions = choose and choose(network.backbone, batch, *read(network, batch))
        plain = -equations.log_prob(network, batch, positions).sum()
        with ops.using(form):
            loss = network.loss(batch, choose).objective
        torch.testing.assert_close([loss, of_the_mean(network, loss)], [plain, of_the_mean(network, plain)])
    with ops.using(form):
        probs = distribution(network, batch)
    torch.testing.assert_close(probs, equations.distribution(network, *read(network, batch)))


def test_skipping_leaves_out_only_a_plain_heads_small_terms(head):
    network, batch = toy.random_network("gpg", head("gated")), toy.random_batch()
    torch.nn.init.constant_(network.gate[-1].bias, 4)  # So that pointing weighs little.
    exact, fast = network(batch), network(batch, skip_below=0.3)
    skipped = fast.log_point.isinf() & exact.log_point.isfinite()
    assert skipped.any() and exact.pointing()[skipped].max() <= 0.3
    torch.testing.assert_close(fast.log_point[~skipped], exact.log_point[~skipped])


def test_only_a_head_with_the_papers_equation_keeps_its_fast_forms(head, add_head, prepared_for):  # noqa: F811
    scoring = add_head("scoring", f"{IMPORTS}class Mine(Edit):\n    def add_to(self, *given): ...")
    for name, is_kept in [(head("no_bias"), True), (head("shifted"), False), (scoring, False)]:
        network = test_transformer.untrained(prepared_for("t5"), "gpg", name).network
        assert bool(shortlisted(network, 4, 0)) == is_kept
        assert (head_class(name).candidate_queries is Edit.candidate_queries) == is_kept


def test_a_plain_head_trains_as_a_graph_and_decodes_without_reading_from_the_device(head, monkeypatch):
    with monkeypatch.context() as patch, ops.using(cuda):
        patch.setattr("gpg.training.graphs.capture", recording.capture)
        assert_replays_give_the_cpus(toy.random_network("gpg", head("gated")).double(), stored())
    network = toy.random_network("gpg", "gated")
    update, uploads = step_on_meta(monkeypatch, network, toy.by_embedding(3))
    assert (update.gradients.path, len(uploads)) == ("graphs", 4)
    batch = toy.random_batch((2, 3), (1, 1))
    batch = batch._replace(source=batch.source.to("meta"), target=batch.target.to("meta"))
    assert distribution(network, batch).shape == (2, 2, 40)


def test_a_plain_head_learns_is_saved_summarizes_and_traces(head, prepared, tmp_path):
    model = toy.untrained(prepared, "gpg", head("gated"))
    toy.train(model, prepared, tmp_path / "checkpoint", epochs=3)
    model.save(tmp_path / "model")
    assert model.config.parts()[1:] == ["gpg.model.heads.gated:Gated"]
    (found,) = gpg.load(tmp_path / "model", "cpu").summarize(["the closure of the old mill"])
    assert found.summary.startswith("mill ") and found.words[0].mode == "copied"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (None, "is not there"),
        ("class Mine(Edit)", r"cannot be imported \(SyntaxError"),
        ("import a_library_that_is_missing", r"cannot be imported \(ModuleNotFoundError"),
        ("", "defines 0 subclasses"),
        ("class One(Edit): ...\nclass Two(Edit): ...", "defines 2 subclasses"),
        ("class Mine(Pointer): ...", "fails .*defines log_delta, or both"),
        ("class Mine(Edit):\n    def __init__(self): ...", r"fails .*\(TypeError"),
        ("class Mine(Pointer):\n    def log_delta(self, at): return at.word @ at.table.T", "gives no prob"),
        (
            "class Mine(Edit):\n    def log_terms(self, *given): return super().log_terms(*given) - 1",
            "gives other probabilities in log_terms",
        ),
        (
            "class Mine(Edit):\n    def candidate_queries(self, *a): return -super().candidate_queries(*a)",
            "gives other probabilities in candidate_queries",
        ),
        (
            f"class Mine(Edit):{COOLER}    keys, log_terms, add_to = Edit.keys, Edit.log_terms, Edit.add_to",
            "gives other probabilities in log_delta",
        ),
    ],
)
def test_an_unknown_or_faulty_head_is_refused_at_intake_in_one_line(plan, add_head, source, fault):
    if source is not None:
        add_head("mine", IMPORTS + source)
    with pytest.raises(ConfigError, match=f"edit.relation: gpg/model/heads/mine.py {fault}") as caught:
        plan({"profiles.smoke.edit.relation": "mine"})
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["joint", "separable", "copy"])
def test_our_heads_pass_the_check_which_draws_no_random_number(name):
    before = torch.get_rng_state()
    check_head(profile_with(name))
    assert torch.get_rng_state().equal(before) and needs_candidates(name) == (name != "separable")
