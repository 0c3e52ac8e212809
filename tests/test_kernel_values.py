"""Each Triton kernel against the plain form: on a GPU, or in Triton's interpreter (`make test-kernels`).

The interpreter has no bf16, so float16 stands in for it there.
"""

import os

import pytest
import torch
from torch.nn import functional as F

from gpg.model.ops import cuda, kernel_twins, kernels, plain

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
if not INTERPRETED and not torch.cuda.is_available():
    pytest.skip("needs a GPU, or `make test-kernels`", allow_module_level=True)

from gpg.model.ops import launches  # noqa: E402

# A span whose only token is left out sums to nothing.
pytestmark = pytest.mark.filterwarnings("ignore:divide by zero encountered in log")
DEVICE, HALF = ("cpu", torch.float16) if INTERPRETED else ("cuda", torch.bfloat16)
ROUNDING = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}
NAMES = ["log_sums", "log_sums_and_means", "table_gradient", "sum_of_exps"]
every_width = pytest.mark.parametrize("width", [128, 300, 512])
# Tokens, terms and vocabulary: one row; ends inside blocks; a last block that holds a single token.
ragged = pytest.mark.parametrize("size", [(1, 1, 5), (23, 7, 203), (3, 70, 257)], ids=str)


@pytest.fixture(autouse=True)
def _kernels_and_no_twin(monkeypatch):
    monkeypatch.setattr(kernels, "_chosen", lambda name, table: getattr(launches, name))
    if INTERPRETED:
        monkeypatch.setattr(launches, "shared_memory", lambda device: 227 * 1024)  # An H100's.


def mixture(size, width, dtype):
    """Queries, log weights, table and targets, which `dtype` holds exactly. Some terms have no weight."""
    (tokens, terms, vocabulary), random = size, torch.Generator().manual_seed(0)
    queries = 3 * torch.randn(tokens, terms, width, generator=random)
    table = F.normalize(torch.randn(vocabulary, width, generator=random), dim=-1)
    log_weights = torch.randn(tokens, terms, generator=random).log_softmax(-1)
    log_weights[1::4], log_weights[:, 2::3] = -torch.inf, -torch.inf
    targets = torch.randint(vocabulary, (tokens,), generator=random)
    targets[0] = vocabulary - 1
    return [
        part.to(DEVICE) for part in (queries.to(dtype).float(), log_weights, table.to(dtype).float(), targets)
    ]


def assert_near(found, expected, dtype):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape
        assert (ours - theirs).abs().max() <= ROUNDING[dtype] * theirs.abs().max()


def loss_and_gradients(form, queries, log_weights, table, targets):
    inputs = [part.clone().requires_grad_() for part in (queries, log_weights, table)]
    loss, log_probs = form.mixture_nll(*inputs, targets)
    return loss, log_probs, *torch.autograd.grad(loss, inputs)


@every_width
@ragged
@pytest.mark.parametrize("spans", [1, 16])
def test_the_loss_and_its_gradients(width, size, spans, monkeypatch):
    monkeypatch.setattr(launches, "MOST_SPANS", spans)
    inputs = mixture(size, width, HALF)
    with torch.autocast(DEVICE, HALF):
        found = loss_and_gradients(cuda, *inputs)
    assert_near(found, loss_and_gradients(plain, *inputs), HALF)


@pytest.mark.parametrize("width", [8, 192, 448])
def test_other_widths_in_the_blocks_of_a_small_card(width, monkeypatch):
    monkeypatch.setattr(launches, "shared_memory", lambda device: launches.SMALLEST_SHARED)
    inputs = mixture((23, 7, 203), width, HALF)
    with torch.autocast(DEVICE, HALF):
        found = loss_and_gradients(cuda, *inputs)
    assert_near(found, loss_and_gradients(plain, *inputs), HALF)


@every_width
@ragged
@pytest.mark.parametrize("dtype", [torch.float32, HALF], ids=str)
@torch.no_grad()
def test_perplexitys_terms_and_decodings_sum(width, size, dtype):
    queries, log_weights, table, targets = mixture(size, width, dtype)

    def results(form):
        log_probs = form.target_log_probs(queries, table, targets[:, None])
        return log_probs, form.mix_softmaxes(queries, log_weights.exp(), table)

    with torch.autocast(DEVICE, HALF, enabled=dtype == HALF):
        found = results(cuda)
    assert_near(found, results(plain), dtype)


def test_huge_logits_stay_finite_and_a_sure_target_has_no_gradient():
    _, log_weights, table, targets = mixture((9, 2, 203), 128, HALF)
    queries = 500 * table[targets, None].expand(-1, 2, -1)
    with torch.autocast(DEVICE, HALF):
        loss, _, of_queries, _, of_table = loss_and_gradients(cuda, queries, log_weights, table, targets)
    assert loss.abs() < 1e-5 and of_queries.abs().max() < 1e-9 and of_table.abs().max() < 1e-9


def test_a_batch_of_nothing_but_padding_has_no_loss_and_no_gradient():
    queries, log_weights, table, targets = mixture((5, 3, 203), 128, HALF)
    with torch.autocast(DEVICE, HALF):
        found = loss_and_gradients(cuda, queries, log_weights - torch.inf, table, targets)
    assert not any(part.any() for part in found)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, HALF) for name in NAMES), (NAMES[0], torch.float32), (NAMES[3], torch.float32)],
)
def test_the_check_at_start_up_accepts_each_kernel(name, dtype):
    chosen = kernels.checked.__wrapped__(name, torch.device(DEVICE), dtype, 300)
    assert chosen is getattr(launches, name) is not getattr(kernel_twins, name)
