"""The CPU's and the CUDA forms of each operation against the plain one, and a model's steps on `meta`."""

import math

import pytest
import torch
import toy
from test_model import BACKBONES, distribution, editors, every_model, gradients, read

from gpg.model import equations, ops, softmax
from gpg.model.heads.base import Pointer, add_copies
from gpg.model.heads.edit import Edit
from gpg.model.heads.pruning import EXACT_ROWS
from gpg.model.mixture import Mixture
from gpg.model.ops import cuda, kernel_twins, kernels, plain
from gpg.model.shortlist import Shortlisted

both_forms = pytest.mark.parametrize("form", [ops.cpu, cuda], ids=["cpu", "cuda"])


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setitem(softmax.CHUNK, "cpu", 3)
    monkeypatch.setitem(EXACT_ROWS, "cpu", 200)


def mixture():
    """The second token is padding, and no token has its third term."""
    torch.manual_seed(0)
    queries, log_weights, table = (torch.randn(size).double() for size in [(6, 4, 5), (6, 4), (11, 5)])
    log_weights[1], log_weights[:, 2] = -torch.inf, -torch.inf
    return *(part.requires_grad_() for part in (queries, log_weights, table)), torch.randint(11, (6,))


def test_the_device_chooses_the_form_unless_one_is_forced(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 0))

    def forms():
        return [ops.form_on(torch.device(name)) for name in ("cpu", "cuda", "meta")]

    with ops.using(plain):
        assert forms() == [plain] * 3
    assert forms() == [ops.cpu, cuda, cuda]
    with ops.using(None):
        ops.choose("plain")
        assert forms() == [ops.cpu] * 3
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    assert forms()[1] is ops.cpu


@both_forms
def test_the_mixtures_loss_and_gradients(form):
    def results(form):
        inputs = mixture()
        loss, log_probs = form.mixture_nll(*inputs)
        return loss, log_probs, torch.autograd.grad(0.3 * loss, inputs[:3])

    torch.testing.assert_close(results(form), results(plain))


@both_forms
@torch.no_grad()
def test_the_mixed_softmaxes(form):
    queries, log_weights, table, _ = mixture()
    inputs = queries, log_weights.exp(), table
    torch.testing.assert_close(form.mix_softmaxes(*inputs), plain.mix_softmaxes(*inputs))


@both_forms
def test_a_weight_that_is_not_a_number_reaches_the_loss(form):
    queries, log_weights, table, targets = mixture()
    log_weights.data[3, 0] = torch.nan
    assert form.mixture_nll(queries, log_weights, table, targets)[0].isnan()


def test_a_sure_target_has_no_gradient_in_bf16_in_the_cuda_form():
    table = torch.randn(50, 64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    queries = (3 * table[:10]).detach().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        log_probs = cuda.target_log_probs(queries, table, torch.arange(10))
    log_probs.sum().backward()
    assert queries.grad.abs().max() < 1e-9 and table.grad.abs().max() < 1e-9


@pytest.mark.parametrize("backbone", BACKBONES[1:])
@pytest.mark.parametrize("attention", [None, torch.nn.Identity(), torch.nn.Linear(12, 12), torch.nn.Tanh()])
def test_the_cuda_forms_decoder_equals_the_plain_loop_with_any_attention(backbone, attention):
    network, batch = toy.random_network("gpg", **backbone), toy.random_batch()
    network.backbone.attention = attention or network.backbone.attention

    def results(form):
        with ops.using(form):
            found = network.double()(batch)
        return found[:3], gradients(network, found.log_prob())

    torch.testing.assert_close(results(cuda), results(plain))


@every_model
@pytest.mark.parametrize("pointing", [0.0, math.inf])
def test_the_cuda_forms_distribution_is_exact_whatever_the_shortcuts(variant, relation, pointing):
    network, batch = toy.random_network(variant, relation), toy.random_batch()
    memory, readout = read(network, batch)
    with ops.using(cuda):
        found = network.distribution(memory, network.keys(memory, 4), readout, 0.3, pointing)
    exact = (
        distribution(network, batch, pointing=pointing)
        if pointing
        else equations.distribution(network, memory, readout)
    )
    torch.testing.assert_close(found, exact)


def shortlisted_step(network, batch):
    heads, (memory, readout) = Shortlisted(network, network.pointer, 8), read(network, batch)
    return heads.distribution(memory, heads.keys(memory), readout, 0.3, 0.0)


def on_meta(network, batch):
    return network.to("meta"), batch._replace(source=batch.source.to("meta"), target=batch.target.to("meta"))


@editors
@torch.no_grad()
def test_a_shortlist_gives_the_same_with_fixed_shapes(variant):
    network, batch = toy.random_network(variant), toy.random_batch()
    expected = shortlisted_step(network, batch)
    with ops.using(cuda):
        torch.testing.assert_close(shortlisted_step(network, batch), expected)
    assert shortlisted_step(*on_meta(network, batch)).shape == expected.shape


@every_model
@pytest.mark.parametrize("pointing", [0.0, math.inf])
@torch.inference_mode()
def test_a_step_of_decoding_reads_nothing_from_the_device(variant, relation, pointing):
    network, batch = on_meta(
        toy.random_network(variant, relation, **BACKBONES[3]), toy.random_batch((2, 3, 1))
    )
    memory = network.backbone.encode(batch.source)
    readout, _ = network.backbone.step(memory, batch.target[:, :1], network.backbone.begin(memory))
    assert network.distribution(memory, network.keys(memory, 4), readout, 0.3, pointing).shape == (3, 1, 40)


class NextToken(Pointer):
    """A user's head, with only the two methods that docs/extending.md names."""

    def log_terms(self, memory, readout, target, log_weight, log_rest, skip_below):
        return log_weight.masked_fill(target[..., None] != (memory.ids[:, None] + 1) % 40, -torch.inf)

    def add_to(self, probs, memory, keys, readout, weight, skip_mass):
        add_copies(probs, memory._replace(ids=(memory.ids + 1) % 40), weight)


class HalfEdit(Edit):
    def log_terms(self, *arguments):
        return super().log_terms(*arguments) - math.log(2)

    def add_to(self, probs, memory, keys, readout, weight, skip_mass):
        super().add_to(probs, memory, keys, readout, weight / 2, skip_mass)


@both_forms
@pytest.mark.parametrize("kind", [NextToken, HalfEdit])
def test_a_users_head_is_trained_on_what_it_decodes(form, kind):
    gpg, batch = toy.random_network("gpg"), toy.random_batch()
    gpg.pointer.__class__ = HalfEdit
    network = Mixture(gpg.backbone, True, gpg.pointer if kind is HalfEdit else NextToken())
    with ops.using(form):
        loss = network.loss(batch, toy.by_embedding(batch.source.shape[1]))
        at_target = distribution(network, batch).gather(-1, batch.target[..., None])[..., 0]
    torch.testing.assert_close(loss.objective, -at_target[batch.target != 0].log().sum())


@pytest.fixture
def fake_kernels(monkeypatch):
    """Takes the CPU for a card, on which the test says what each kernel is."""
    monkeypatch.setattr(kernels, "KERNEL_DEVICES", ("cpu",))
    monkeypatch.setattr(kernels, "faults", [])
    kernels.checked.cache_clear()
    yield lambda load: monkeypatch.setattr(kernels, "_launches", load)
    kernels.checked.cache_clear()


def no_compiler():
    raise RuntimeError("Failed to find C compiler.\nPlease specify via CC.")


class Wrong:
    log_sums = staticmethod(lambda *inputs: kernel_twins.log_sums(*inputs) + 0.01)
    sum_of_exps = staticmethod(lambda *inputs: kernel_twins.sum_of_exps(*inputs) * torch.nan)


@pytest.mark.parametrize(
    ("load", "said"),
    [
        (lambda: kernel_twins, None),
        (no_compiler, "cannot be built or run (Failed to find C compiler)"),
        (Wrong, "differs from its plain twin"),
    ],
)
@torch.no_grad()
def test_a_kernel_that_is_wrong_or_does_not_build_is_named_once_and_not_used(fake_kernels, load, said):
    fake_kernels(load)
    queries, log_weights, table = (part.float() for part in mixture()[:3])
    inputs, before = (queries, log_weights.exp(), table), torch.get_rng_state()
    for _ in range(2):
        torch.testing.assert_close(cuda.mix_softmaxes(*inputs), plain.mix_softmaxes(*inputs))
    assert [said in fault for fault in kernels.faults] == ([True, True] if said else [])
    assert torch.get_rng_state().equal(before)
