"""A GPU's training step without a GPU: on `meta`, and on a CPU with a recording in place of the graph."""

import json
import logging
import sys
from contextlib import suppress
from copy import deepcopy
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import recording
import test_transformer
import torch
import toy
from test_model import BACKBONES, every_model
from test_ops import HalfEdit, fake_kernels, no_compiler  # noqa: F401
from test_training import Killed
from test_transformer import corpus, prepared_for  # noqa: F401
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gpg.errors import TrainingError
from gpg.model import ops
from gpg.model.mixture import Mixture
from gpg.model.ops import cuda
from gpg.pipeline.runs import RECORD
from gpg.pipeline.training.fit import train_here
from gpg.settings.schema import ComputeSettings, TrainSettings
from gpg.text.batches import StoredCandidates, epoch_batches
from gpg.text.store import Ragged
from gpg.training import graphs
from gpg.training.align.online import online_candidates
from gpg.training.check import Trial
from gpg.training.gradients import Gradients
from gpg.training.objective import Objective
from gpg.training.update import Updater, make_accelerator

draw = np.random.default_rng(0).integers
STORE = toy.store_of(*([draw(2, 40, draw(1, most)).tolist() for _ in range(12)] for most in (12, 6)))
SHORT = toy.store_of([[2, 3]] * 12, [[4]] * 12)  # Each operation on `meta` runs Python.
# The last is short of pairs.
BATCHES = [np.arange(5), np.arange(4, -1, -1), np.arange(5, 10), np.arange(10, 12)]
SETTINGS = TrainSettings(batch_size=5, pointing_bonus=1.0, coverage_loss=0.5)
FULL = {"input_feeding": True, "coverage": True}


def stored(k=3):
    """A short source leaves slots spare."""
    lengths = np.repeat(STORE.sources.lengths(), STORE.targets.lengths())
    random = np.random.default_rng(1)
    positions = [[*random.permutation(length), *[-1] * k][:k] for length in lengths]
    return StoredCandidates(Ragged(np.array(positions, np.int16), STORE.targets.starts))


def candidates_for(variant, relation="joint", aligner="stored"):
    if not variant.startswith("gpg") or relation != "joint":
        return None
    return stored() if aligner == "stored" else online_candidates(aligner, 3)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(graphs, "capture", recording.capture)
    with ops.using(cuda):
        yield


def found_by(network, candidates, batches=BATCHES, bf16=False, **options):
    """Each batch's loss and gradients, and what found them."""
    gradients, found = (
        Gradients(Objective(network.train(), SETTINGS, candidates, bf16=bf16), 5, **options),
        [],
    )
    for rows in batches:
        nll = gradients(STORE, rows, 17)
        found.append((nll, [None if one.grad is None else one.grad.clone() for one in network.parameters()]))
    return found, gradients


class Traffic(TorchDispatchMode):
    """Notes each operation that brings data from the host to the device."""

    def __init__(self):
        super().__init__()
        self.uploads = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        given, made = (
            [t for t in tree_leaves(side) if torch.is_tensor(t)] for side in ((args, kwargs), result)
        )
        copies = function in (torch.ops.aten._to_copy.default, torch.ops.aten.copy_.default)
        if any(one.is_cpu and (copies or one.ndim) for one in given) and any(one.is_meta for one in made):
            self.uploads.append(function)
        return result


def step_on_meta(monkeypatch, network, candidates):
    monkeypatch.setattr(Trial, "check", lambda *_: None)  # It compares values, and `meta` has none.
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda weight: None)
    place = SimpleNamespace(
        device=torch.device("meta"), num_processes=1, process_index=0, mixed_precision="no"
    )
    update = Updater(network.train(), SETTINGS, place, candidates, skip_below=0.01)
    with Traffic() as traffic:
        update(SHORT, np.arange(2), 0.01)
    return update, traffic.uploads


@every_model
def test_a_whole_step_runs_on_meta_with_one_upload(variant, relation, monkeypatch):
    monkeypatch.setattr("gpg.model.heads.separable.KEPT_LOGITS", 0)
    network = toy.random_network(variant, relation, dropout=0.2, **FULL)
    two_each = StoredCandidates(Ragged(np.zeros((24, 3), np.int16), 2 * np.arange(13)))
    update, uploads = step_on_meta(monkeypatch, network, candidates_for(variant, relation) and two_each)
    assert (update.gradients.path, update.gradients.fallbacks) == ("graphs", [])
    # One is for the recording, and two are for its check.
    assert uploads == [torch.ops.aten.copy_.default] * 4
    with Traffic() as traffic:
        update(SHORT, np.arange(2, 5), 0.01)
    assert len(traffic.uploads) == 1
    unused = {name for name, weight in network.named_parameters() if weight not in update.optimizer.state}
    assert unused == ({"backbone.output.weight", "backbone.output.bias"} if variant == "gpg_ptr" else set())


@pytest.mark.parametrize("aligner", ["own", "attention", "random"])
def test_no_aligner_makes_a_step_wait(aligner, monkeypatch):
    update, uploads = step_on_meta(monkeypatch, toy.random_network("gpg"), online_candidates(aligner, 3))
    assert (update.gradients.path, len(uploads)) == ("graphs", 4)


def assert_replays_give_the_cpus(network, candidates):
    found, gradients = found_by(network, candidates)
    assert (gradients.path, gradients.fallbacks) == ("graphs", [])
    torch.testing.assert_close(found, found_by(network, candidates, plain=True)[0])


@every_model
def test_a_replayed_step_gives_the_cpus_loss_and_gradients(as_on_a_gpu, variant, relation):
    assert_replays_give_the_cpus(
        toy.random_network(variant, relation, **FULL).double(), candidates_for(variant, relation)
    )


@pytest.mark.parametrize(
    ("aligner", "backbone"), list(zip(["own", "attention", "stored"], BACKBONES, strict=False))
)
def test_it_does_so_with_every_aligner_and_decoder(as_on_a_gpu, aligner, backbone):
    network = toy.random_network("gpg", freeze_embeddings=aligner == "own", **backbone)
    assert_replays_give_the_cpus(network, candidates_for("gpg", aligner=aligner))


@pytest.mark.parametrize(
    ("variant", "aligner"),
    [("seq2seq", None), ("pointer_gen", None), ("gpg", "random"), ("gpg_ptr", "stored")],
)
def test_the_check_allows_for_dropout_and_bf16(as_on_a_gpu, variant, aligner):
    network = toy.random_network(variant, dropout=0.3, **FULL)
    _, gradients = found_by(network, candidates_for(variant, aligner=aligner), BATCHES[:1], bf16=True)
    assert (gradients.path, gradients.fallbacks) == ("graphs", [])


def test_the_check_allows_for_candidates_that_rounding_reorders(as_on_a_gpu):
    def unsteady(backbone, batch, memory, readout):
        sign = 1 if ops.fixed_shapes(toy.CPU) else -1
        return online_candidates("attention", 1)(
            backbone, batch, memory, readout._replace(log_attention=sign * readout.log_attention.exp())
        )

    assert found_by(toy.random_network("gpg_ptr"), unsteady, BATCHES[:1])[1].path == "graphs"


@pytest.mark.parametrize("wrong", [False, True])
def test_the_check_allows_the_plain_paths_own_rounding_and_no_more(as_on_a_gpu, monkeypatch, wrong):
    monkeypatch.setattr("gpg.training.check.BF16_TOLERANCE", 0.004)
    network = toy.random_network("pointer_gen")
    if wrong:
        wrong_gradient(monkeypatch, network)
    assert found_by(network, None, BATCHES[:1], bf16=True)[1].path == ("plain" if wrong else "graphs")


@pytest.mark.parametrize(("variant", "path"), [("gpg", "plain"), ("pointer_gen", "graphs")])
def test_without_its_kernels_a_model_that_edits_takes_the_plain_path(
    as_on_a_gpu,
    fake_kernels,  # noqa: F811
    variant,
    path,
):
    fake_kernels(no_compiler)
    _, gradients = found_by(toy.random_network(variant), candidates_for(variant), BATCHES[:1], bf16=True)
    assert gradients.path == path and "cannot be built" in gradients.fallbacks[0]


@pytest.mark.parametrize(
    ("variant", "bf16", "width", "said"),
    [
        ("gpg", False, 8, "need bf16, so training takes the plain path"),
        ("pointer_gen", False, 8, "need bf16, so training takes the graphs path without them"),
        ("gpg", True, 768, "need embeddings up to 512 wide, so training takes the plain path"),
    ],
)
def test_a_training_that_the_kernels_do_not_fit_says_so(
    as_on_a_gpu,
    fake_kernels,  # noqa: F811
    monkeypatch,
    caplog,
    variant,
    bf16,
    width,
    said,
):
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    network = toy.random_network(variant, embedding_size=width)
    objective = Objective(network, SETTINGS, candidates_for(variant), bf16=bf16)
    (line,) = Gradients(objective, 5).fallbacks
    assert said in line and not Gradients(objective, 5, plain=True).fallbacks
    assert caplog.messages == [line]


@pytest.fixture
def on_a_card(monkeypatch):
    """An objective whose network says that it is on a card."""
    monkeypatch.setattr(Mixture, "device", torch.device("cuda"))
    return Objective(toy.random_network("seq2seq"), SETTINGS)


def test_a_training_on_an_old_card_says_so(on_a_card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    gradients = Gradients(on_a_card, 5)
    assert gradients.path == "plain" and "need an A100 or a later card" in gradients.fallbacks[-1]


def test_each_training_captures_on_a_stream_of_its_own(on_a_card, monkeypatch):
    monkeypatch.setattr(torch, "cuda", cuda := MagicMock())
    cuda.Stream.side_effect = cuda.CUDAGraph.side_effect = lambda *_: MagicMock()
    first, second = graphs.Graphs(on_a_card), graphs.Graphs(on_a_card)
    for owner in (first, first, second):
        graphs.capture(lambda: None, owner)
    recorded, _, streams = zip(*(call.args for call in cuda.graph.call_args_list), strict=True)
    assert streams[0] is streams[1] is not streams[2]
    first.close()
    assert [graph.reset.called for graph in recorded] == [True, True, False]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_trainings_graphs_end_with_it(as_on_a_gpu, prepared, tmp_path, monkeypatch, is_stopped):
    def capture(work, owner):
        owner.recorded.append(graph)
        return work

    def on_curve(curve):
        assert not graph.reset.called
        if is_stopped:
            raise Killed

    graph, model = MagicMock(), toy.untrained(prepared, "seq2seq")
    monkeypatch.setattr(graphs, "capture", capture)
    with suppress(Killed):
        toy.train(model, prepared, tmp_path / "checkpoint", on_curve, max_steps=1, validation_pairs=8)
    assert graph.reset.called


def test_an_epoch_needs_few_shapes_and_each_holds_its_batches():
    lengths = np.random.default_rng(0).integers(1, [401, 101], (3000, 2))
    store = toy.store_of(*([[2] * length for length in side] for side in lengths.T))
    buckets, shapes = graphs.Buckets.of(store, 32), set()
    for rows in epoch_batches(store, 32, 1, 0):
        shapes.add(shape := buckets.shape(store, rows))
        assert (np.array(shape) >= [len(rows), *lengths[rows].max(0) + 1]).all()
    assert len(shapes) <= graphs.SOURCE_BUCKETS * graphs.TARGET_BUCKETS
    assert {shape.pairs for shape in shapes} == {32}


def test_50_replayed_steps_with_a_stop_equal_50_without(as_on_a_gpu, prepared, tmp_path):
    def train(checkpoint, on_curve=None):
        model = toy.untrained(prepared, "gpg", freeze_embeddings=False, input_feeding=True, dropout=0.3)
        settings = {"max_steps": 50, "validate_every": 23, "validation_pairs": 8, "patience": 99}
        return toy.train(
            model, prepared, tmp_path / checkpoint, on_curve, **settings
        ), model.network.state_dict()

    def kill(curve):
        raise Killed

    expected, weights = train("whole")
    with pytest.raises(Killed):
        train("cut", kill)
    progress, resumed = train("cut")
    assert progress == expected and (progress.best_step, progress.fallbacks) == (50, [])
    torch.testing.assert_close(resumed, weights, rtol=0, atol=0)


def test_a_pretrained_backbone_takes_the_cuda_forms_with_no_graph(as_on_a_gpu, prepared_for):  # noqa: F811
    prepared = prepared_for("t5")
    network, store = test_transformer.untrained(prepared, "gpg").network, prepared.tokens("train")
    updates = [
        Updater(
            deepcopy(network).train(),
            SETTINGS,
            make_accelerator(ComputeSettings(device="cpu")),
            toy.by_embedding(3),
            0,
            kernels,
        )
        for kernels in ("auto", "plain")
    ]
    losses = []
    for update in updates:
        torch.manual_seed(0)
        losses.append([update(store, rows, 0.001)[0] for rows in BATCHES[:2]])
    assert [(one.gradients.path, one.gradients.fallbacks) for one in updates] == [
        ("kernels", []),
        ("plain", []),
    ]
    torch.testing.assert_close(*losses, rtol=1e-4, atol=0)


def replaying_old_inputs(monkeypatch, network):
    def capture(work, *rest):
        inputs = next(
            cell.cell_contents for cell in work.__closure__ if isinstance(cell.cell_contents, graphs.Inputs)
        )
        old, replay = inputs.buffer.clone(), recording.capture(work, *rest)

        def stale():
            new = inputs.buffer.clone()
            inputs.buffer.copy_(old)
            replay()
            inputs.buffer.copy_(new)

        return stale

    monkeypatch.setattr(graphs, "capture", capture)


def failing_capture(monkeypatch, network):
    def capture(*_):
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing\nMore.")

    monkeypatch.setattr(graphs, "capture", capture)


def wrong_gradient(monkeypatch, network):
    right = cuda.kernels.table_gradient
    monkeypatch.setattr(cuda.kernels, "table_gradient", lambda *inputs: 0.8 * right(*inputs))


def memory_for(pairs, monkeypatch, network):
    encode = network.backbone.encode

    def limited(source):
        if len(source) > pairs:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return encode(source)

    monkeypatch.setattr(network.backbone, "encode", limited)


def little_memory(monkeypatch, network):
    memory_for(2, monkeypatch, network)


def memory_lost_in_a_backward_pass(monkeypatch, network):
    """Once, when the other weights already have their gradients."""
    faults = [torch.OutOfMemoryError("CUDA out of memory.")] * 3

    def fail(gradient):
        if faults:
            raise faults.pop()

    network.backbone.embeddings.register_hook(fail)


@pytest.mark.parametrize(
    ("inject", "path", "said"),
    [
        (replaying_old_inputs, "kernels", ["graphs path differs from the plain one in the loss"]),
        (
            failing_capture,
            "kernels",
            ["failed (CUDA error: operation not permitted when stream is capturing)"],
        ),
        (wrong_gradient, "plain", ["in the gradient of backbone.embeddings"] * 2),
        (little_memory, "plain", ["graphs path ran out", "kernels path ran out", "2 parts", "4 parts"]),
        (memory_lost_in_a_backward_pass, "plain", ["ran out", "ran out", "2 parts"]),
    ],
)
def test_a_fault_costs_speed_and_never_the_result(as_on_a_gpu, monkeypatch, caplog, inject, path, said):
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    network = toy.random_network("gpg", **FULL).double()
    expected, _ = found_by(network, stored(), plain=True)
    inject(monkeypatch, network)
    found, gradients = found_by(network, stored())
    torch.testing.assert_close(found, expected)
    assert gradients.path == path
    assert all(words in line for words, line in zip(said, gradients.fallbacks, strict=True))
    assert caplog.messages == gradients.fallbacks


def test_a_graph_that_repeats_its_dropout_is_caught(as_on_a_gpu, monkeypatch):
    def capture(*arguments):
        replay = recording.capture(*arguments)
        return lambda: (torch.manual_seed(0), replay())

    monkeypatch.setattr(graphs, "capture", capture)
    assert found_by(toy.random_network("seq2seq", dropout=0.3), None, BATCHES[:1])[1].path == "kernels"


def test_a_users_head_that_reads_from_the_device_trains_without_a_graph(as_on_a_gpu):
    network = toy.random_network("gpg").double()
    network.pointer.__class__ = HalfEdit
    found, gradients = found_by(network, stored())
    assert gradients.path == "kernels"
    torch.testing.assert_close(found, found_by(network, stored(), plain=True)[0])


def test_validation_goes_on_in_parts_and_no_memory_at_all_is_one_line(as_on_a_gpu, monkeypatch):
    network = toy.random_network("gpg")
    gradients = Gradients(Objective(network, SETTINGS), 5)
    expected = gradients.nll(STORE, BATCHES[0], 0.01)
    memory_for(1, monkeypatch, network)
    torch.testing.assert_close(gradients.nll(STORE, BATCHES[0], 0.01), expected)
    memory_for(0, monkeypatch, network)
    with pytest.raises(TrainingError, match="out of memory with one pair at a time"):
        gradients(STORE, BATCHES[0], 17)


@pytest.mark.parametrize("kernels", ["auto", "plain"])
def test_the_runs_record_says_what_was_given_up_also_before_a_stop(
    as_on_a_gpu,
    fake_kernels,  # noqa: F811
    plan,
    tmp_path,
    monkeypatch,
    kernels,
):
    run = plan({"profiles.smoke.train.max_steps": 2, "profiles.smoke.train.validate_every": 1})[
        "pointer_gen-1"
    ]
    compute = ComputeSettings(device="cpu", kernels=kernels)

    def kill(curve):
        raise Killed

    fake_kernels(no_compiler)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        failing_capture(patch, None)
        train_here(run, compute, tmp_path / "checkpoint", tmp_path / "out", kill)
    train_here(run, compute, tmp_path / "checkpoint", tmp_path / "out", lambda curve: None)
    record = json.loads((tmp_path / "out" / RECORD).read_text())
    said = [
        "The kernel log_sums cannot be built",
        "The gradients' kernels need bf16",
        "The graphs path failed",
    ]
    said *= kernels == "auto"
    assert all(line.startswith(words) for words, line in zip(said, record["fallbacks"], strict=True))
    assert record["path"] == ("graphs" if kernels == "auto" else "plain")
