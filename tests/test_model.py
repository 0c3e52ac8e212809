"""Laws of the four models, and each fast path against its plain twin."""

import math

import pytest
import torch
import toy
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from gpg.decoding.piece_keys import PieceKeys
from gpg.model import equations, ops, products, softmax
from gpg.model.heads import lexical, pruning, separable
from gpg.model.heads.copy import Copy
from gpg.model.mixture import Mixture
from gpg.model.ops import cpu, cuda, target_log_probs
from gpg.settings.schema import VARIANTS
from gpg.text.store import END, PAD
from gpg.tracing.forced import force
from gpg.training.align.online import online_candidates

MODELS = [(variant, "joint") for variant in VARIANTS] + [("gpg", "separable"), ("gpg_ptr", "separable")]
every_model = pytest.mark.parametrize(("variant", "relation"), MODELS)
editors = pytest.mark.parametrize("variant", ["gpg", "gpg_ptr"])
BACKBONES = [{}, {"input_feeding": True}, {"coverage": True}, {"input_feeding": True, "coverage": True}]


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    """Three rows at a time, so that every sum crosses chunks."""
    monkeypatch.setitem(softmax.CHUNK, "cpu", 3)


def read(network, batch):
    memory = network.backbone.encode(batch.source)
    return memory, network.backbone.read(memory, F.pad(batch.target[:, :-1], (1, 0), value=PAD))


def distribution(network, batch, **options):
    memory, readout = read(network, batch)
    return network.distribution(memory, network.keys(memory), readout, **options)


def gradients(network, log_prob):
    network.zero_grad()
    (log_prob * torch.linspace(0.5, 1.5, log_prob.shape[1])).sum().backward()
    return {
        name: weight.grad.clone() for name, weight in network.named_parameters() if weight.grad is not None
    }


@every_model
@pytest.mark.parametrize("options", [{}, {"skip_mass": 0.3}, {"pointing": -2.0}, {"pointing": math.inf}])
def test_distribution_sums_to_one(variant, relation, options):
    probs = distribution(toy.random_network(variant, relation), toy.random_batch(), **options)
    assert probs.min() >= 0
    torch.testing.assert_close(probs.sum(-1), torch.ones(probs.shape[:2]))


@every_model
def test_distribution_equals_its_plain_twin(variant, relation):
    network, batch = toy.random_network(variant, relation), toy.random_batch()
    torch.testing.assert_close(
        distribution(network, batch), equations.distribution(network, *read(network, batch))
    )


@pytest.mark.parametrize("form", [ops.cpu, cuda])
@pytest.mark.parametrize("feeding", [False, True])
def test_the_lstms_readout_is_that_of_the_equations(form, feeding):
    network, batch = toy.random_network("gpg", input_feeding=feeding), toy.random_batch()
    with ops.using(form):
        memory, readout = read(network, batch)
    plain = equations.attend(network.backbone.attention, readout.state, memory.states, memory.mask)
    torch.testing.assert_close((readout.log_attention, readout.context), plain)


@pytest.mark.parametrize("variant", ["pointer_gen", "gpg"])
def test_tracings_posterior_is_that_of_the_equations(variant):
    network, batch = toy.random_network(variant), toy.random_batch((7,), (4,))
    ((_, forced),) = force(network, batch.source.tolist(), batch.target.tolist(), skip_below=0)
    plain = equations.alignment(network, batch, read(network, batch)[1].log_attention)
    torch.testing.assert_close(torch.from_numpy(forced.posterior()), plain[0])


@every_model
@pytest.mark.parametrize("pointing", [0.0, 1.5, math.inf])
def test_likelihood_is_the_distribution_at_the_target(variant, relation, pointing):
    network, batch = toy.random_network(variant, relation), toy.random_batch()
    likelihood = network(batch, pointing=pointing)
    at_target = distribution(network, batch, pointing=pointing).gather(-1, batch.target[..., None])[..., 0]
    torch.testing.assert_close(likelihood.log_prob().exp()[likelihood.mask], at_target[likelihood.mask])


@every_model
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("k", [None, 2, 6])
def test_fused_loss_equals_its_plain_twin_in_value_and_gradients(variant, relation, frozen, k):
    network, batch = (
        toy.random_network(variant, relation, freeze_embeddings=frozen).double(),
        toy.random_batch(),
    )
    choose = k and toy.by_embedding(k)
    positions = k and choose(network.backbone, batch, *read(network, batch))
    fused, plain = network(batch, choose).log_prob(), equations.log_prob(network, batch, positions)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(gradients(network, fused), gradients(network, plain))


@every_model
@pytest.mark.parametrize("form", [ops.cpu, cuda])
@pytest.mark.parametrize("k", [None, 2, 6])
@pytest.mark.parametrize("frozen", [False, True])
def test_the_training_loss_has_the_plain_value_and_gradients(variant, relation, form, k, frozen):
    network, batch = (
        toy.random_network(variant, relation, freeze_embeddings=frozen).double(),
        toy.random_batch(),
    )
    choose = k and toy.by_embedding(k)
    positions = k and choose(network.backbone, batch, *read(network, batch))
    with ops.using(form):
        loss = network.loss(batch, choose)
    plain = -equations.log_prob(network, batch, positions).sum()
    torch.testing.assert_close([loss.objective, loss.nll], [plain, plain])
    torch.testing.assert_close(of_the_mean(network, loss.objective), of_the_mean(network, plain))


def of_the_mean(network, loss):
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    return torch.autograd.grad(loss / 7, weights, allow_unused=True)


@editors
@pytest.mark.parametrize("k", [2, 6])
@pytest.mark.parametrize("bonus", [0.0, 1.0])
def test_the_training_loss_forms_each_logit_once_and_its_bonus_is_a_charge_on_generating(
    variant, k, bonus, monkeypatch
):
    network, batch, formed = toy.random_network(variant, vocabulary=41).double(), toy.random_batch(), []
    found = network(batch, toy.by_embedding(k))
    charged = -found._replace(log_generate=found.log_generate - bonus * found.mask).log_prob().sum()
    expected = of_the_mean(network, charged)
    loss = network.loss(batch, toy.by_embedding(k), bonus=bonus)
    monkeypatch.setattr(cpu, "logits_of", formed.append)
    torch.testing.assert_close([loss.objective, loss.nll], [charged, -found.log_prob().sum()])
    torch.testing.assert_close(of_the_mean(network, loss.objective), expected)
    assert not formed


@pytest.mark.parametrize("rows", [1, products.FEWEST_ROWS + 3])
def test_inner_products_are_the_plain_product_in_any_layout(rows):
    left, right = torch.randn(2, 70, 70, generator=torch.Generator().manual_seed(0))
    for one, other in [(left[:rows], right), (left.T[:rows], right.T), (left[:rows, :9], right[:50, :9])]:
        torch.testing.assert_close(products.inner_products(one, other), one @ other.T)


@editors
def test_a_lexical_shortlist_gives_a_distribution_that_is_exact_with_every_token_on_it(variant):
    network, batch = toy.random_network(variant), toy.random_batch()
    memory, readout = read(network, batch)
    exact, gaps = equations.distribution(network, memory, readout), []
    for size in (1, 8, 30, 1000):
        probs = network.distribution(memory, network.keys(memory, size), readout)
        assert probs.min() >= 0 and probs.sum(-1).max() < 1 + 1e-5
        gaps.append((probs - exact).abs().sum().item())
    assert gaps == sorted(gaps, reverse=True) and gaps[0] > 1 and gaps[-1] < 1e-4


@editors
def test_a_pieces_shortlist_is_the_same_whichever_sources_came_before(variant, monkeypatch):
    network, encoded = toy.random_network(variant), []
    kept, encode = PieceKeys(network), network.backbone.encode
    with torch.no_grad():
        for batch in (toy.random_batch(seed=seed) for seed in (0, 1, 0)):
            memory, readout = read(network, batch)
            fresh, whole = (PieceKeys(network)(memory, size) for size in (8, 40))
            with monkeypatch.context() as patch:
                patch.setattr(
                    network.backbone, "encode", lambda ids: encoded.extend(ids.tolist()) or encode(ids)
                )
                torch.testing.assert_close(kept(memory, 8), fresh)
            exact = equations.distribution(network, memory, readout)
            torch.testing.assert_close(network.distribution(memory, whole, readout), exact)
    assert len(encoded) == len(set(map(tuple, encoded)))


def test_listed_tokens_have_their_exact_probability_where_edits_do_not_depend_on_the_state():
    torch.manual_seed(0)
    table, queries = torch.randn(300, 8), 2 * torch.randn(7, 8)
    tokens, probs, log_others = lexical.shortlists(queries, table, 5)
    torch.testing.assert_close((probs, tokens), tuple((queries @ table.T).softmax(1).topk(5)))
    torch.testing.assert_close(lexical.listed_probs(queries, table, tokens, log_others), probs)


def test_a_sure_target_has_no_gradient_in_bf16_with_the_separable_relation():
    table = F.normalize(torch.randn(50, 64, generator=torch.Generator().manual_seed(0)), dim=-1)
    by_step, by_position = ((20 * table[None, :1]).requires_grad_() for _ in range(2))
    with torch.autocast("cpu", torch.bfloat16):
        log_edits = separable._log_edits(table, by_step, by_position, table[None, :1])
    log_edits.sum().backward()
    assert by_step.grad.abs().max() < 1e-6 and by_position.grad.abs().max() < 1e-6


def test_the_lstm_cell_runs_outside_autocast(monkeypatch):
    """CUDA's autocast would run it in bf16. The CPU's would not, so the result cannot show it."""
    cell, seen = torch.lstm_cell, set()

    def watched(inputs, *rest):
        seen.add((torch.is_autocast_enabled("cpu"), inputs.dtype))
        return cell(inputs, *rest)

    monkeypatch.setattr(torch, "lstm_cell", watched)
    with torch.autocast("cpu", torch.bfloat16):
        toy.random_network("gpg", input_feeding=True)(toy.random_batch())
    assert seen == {(False, torch.float32)}


def test_separable_gradients_are_the_same_when_backward_recomputes(monkeypatch):
    network, batch = toy.random_network("gpg", "separable"), toy.random_batch()
    kept = gradients(network, network(batch).log_prob())
    monkeypatch.setattr(separable, "KEPT_LOGITS", 0)
    torch.testing.assert_close(gradients(network, network(batch).log_prob()), kept)


def test_separable_edit_survives_logits_that_would_underflow():
    network, batch = toy.random_network("gpg_ptr", "separable"), toy.random_batch()
    with torch.no_grad():
        network.pointer.of_state[1].last.weight *= 300
        network.pointer.log_scale += 5
    assert all(
        gradient.isfinite().all() for gradient in gradients(network, network(batch).log_prob()).values()
    )
    torch.testing.assert_close(distribution(network, batch).sum(-1), torch.ones(batch.target.shape))


@pytest.mark.parametrize("frozen", [False, True])
def test_fused_loss_never_holds_a_logit_for_every_candidate(monkeypatch, frozen):
    vocabulary, sizes = 3000, []
    monkeypatch.setitem(softmax.CHUNK, "cpu", 8)

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    network = toy.random_network("gpg", vocabulary=vocabulary, freeze_embeddings=frozen)
    batch = toy.random_batch([10] * 4, [9] * 4, vocabulary)
    with Watch():
        network(batch, toy.by_embedding(6)).log_prob().sum().backward()
    assert max(sizes) < batch.target.numel() * vocabulary


@editors
@pytest.mark.parametrize("aligner", ["own", "attention", "random"])
def test_top_k_likelihood_never_exceeds_exact_and_reaches_it_at_the_source_length(variant, aligner):
    network, batch = toy.random_network(variant), toy.random_batch()
    exact, before = network(batch).log_prob(), -torch.inf
    for k in (1, 2, 6, batch.source.shape[1]):
        torch.manual_seed(0)
        bound = network(batch, online_candidates(aligner, k)).log_prob()
        assert (bound <= exact + 1e-5).all() and (bound >= before - 1e-5).all()
        assert k > 6 or bound.sum() < exact.sum()
        before = bound
    torch.testing.assert_close(bound, exact)


@pytest.mark.parametrize("relation", ["joint", "separable"])
def test_gpg_without_a_relation_tends_to_the_pointer_generator_as_its_scale_grows(relation):
    gpg, batch = toy.random_network("gpg", relation), toy.random_batch()
    copier = Mixture(gpg.backbone, True, Copy())
    copier.gate = gpg.gate
    gaps = []
    with torch.no_grad():
        for name, weight in gpg.pointer.named_parameters():
            if name.endswith("last.weight"):
                weight.zero_()
        for scale in (1, 5, 25, 500):
            gpg.pointer.log_scale.fill_(math.log(scale))
            gaps.append((distribution(gpg, batch) - distribution(copier, batch)).abs().sum(-1).max().item())
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[0] > 0.1 and gaps[-1] < 1e-4


@editors
@pytest.mark.parametrize("share", [0.001, 0.05])
def test_skipped_terms_are_each_under_their_share_of_the_probability(variant, share):
    network, batch = toy.random_network(variant), toy.random_batch()
    with torch.no_grad():
        network.pointer.log_scale.fill_(math.log(14))
    exact, fast = network(batch), network(batch, skip_below=share)
    skipped = fast.log_point.isinf() & exact.log_point.isfinite()
    assert skipped.any()
    assert exact.pointing()[skipped].max() <= share
    torch.testing.assert_close(fast.log_point[~skipped], exact.log_point[~skipped])


@torch.no_grad()
def test_ruling_terms_out_holds_no_embedding_for_each_step_and_position(monkeypatch):
    network, batch, sizes = toy.random_network("gpg"), toy.random_batch([30], [20]), []
    queries = pruning._queries
    monkeypatch.setattr(
        pruning, "_queries", lambda *given: sizes.append(len(given[-1][0])) or queries(*given)
    )
    kept = network(batch, skip_below=0.01).log_point.isfinite().sum()
    assert max(sizes) <= kept < sum(sizes) / 2


def test_gradients_with_skipping_are_those_of_the_plain_twin_on_the_terms_kept():
    network, batch = toy.random_network("gpg").double(), toy.random_batch()
    fast = network(batch, skip_below=0.02)
    kept = torch.where(fast.log_point.isfinite(), torch.arange(batch.source.shape[1]), -1)
    plain = equations.log_prob(network, batch, kept)
    torch.testing.assert_close(gradients(network, fast.log_prob()), gradients(network, plain))


@editors
@pytest.mark.parametrize("mass", [0.01, 0.2, 0.99])
def test_pruned_distribution_is_within_the_skipped_mass_of_the_exact_one(variant, mass):
    network, batch = toy.random_network(variant), toy.random_batch()
    with torch.no_grad():
        network.backbone.attention.weight *= 10
    distance = (distribution(network, batch, skip_mass=mass) - distribution(network, batch)).abs().sum(-1) / 2
    assert 1e-5 < distance.max() <= mass


@every_model
@pytest.mark.parametrize("logit", [-100, 100])
def test_saturated_gate_and_a_target_absent_from_the_source_stay_finite(variant, relation, logit):
    network = toy.random_network(variant, relation)
    if network.gate is not None:
        torch.nn.init.constant_(network.gate[-1].bias, logit)
    batch = toy.batch_of([[5, 6, 7], [8]], [[30, 31], [32]])
    log_prob = network(batch, toy.by_embedding(6) if variant.startswith("gpg") else None).log_prob()
    assert log_prob.isfinite().all()
    assert all(gradient.isfinite().all() for gradient in gradients(network, log_prob).values())


@every_model
@pytest.mark.parametrize("backbone", [{}, {"input_feeding": True}])
def test_mixed_precision_on_very_unequal_lengths_is_close_to_float32(variant, relation, backbone):
    network, batch = toy.random_network(variant, relation, **backbone), toy.random_batch((1, 50), (3, 5))
    choose = online_candidates("random", 6) if variant.startswith("gpg") else None
    torch.manual_seed(0)
    full = network(batch, choose).log_prob()
    torch.manual_seed(0)
    with torch.autocast("cpu", torch.bfloat16):
        half = network(batch, choose)
        gradient = gradients(network, half.log_prob())
    torch.testing.assert_close(half.log_prob(), full, atol=0.15, rtol=0.03)
    assert all(part.isfinite().all() for part in gradient.values())
    assert half.log_point[0, :, 2:].isinf().all()


@pytest.mark.parametrize("aligner", ["own", "attention", "random"])
def test_candidates_avoid_padding_never_repeat_and_pair_the_end_tokens(aligner):
    network, batch = toy.random_network("gpg"), toy.random_batch((1, 50), (3, 5))
    short, long = online_candidates(aligner, 6)(network.backbone, batch, *read(network, batch)).tolist()
    assert short[:4] == [[0, 1, -1, -1, -1, -1]] * 3 + [[1, 0, -1, -1, -1, -1]]
    assert all(len(set(positions)) == 6 and min(positions) >= 0 for positions in long)
    assert batch.source[1, long[5][0]] == END


@pytest.mark.parametrize("backbone", BACKBONES)
def test_stepping_equals_reading_a_whole_target(backbone):
    network, batch = toy.random_network("gpg", **backbone), toy.random_batch()
    memory, whole = read(network, batch)
    state = network.backbone.begin(memory)
    for step, previous in enumerate(F.pad(batch.target[:, :-1], (1, 0), value=PAD).split(1, dim=1)):
        one, state = network.backbone.step(memory, previous, state)
        torch.testing.assert_close(list(one[:5]), [part[:, step : step + 1] for part in whole[:5]])


def test_encoder_equals_a_packed_bidirectional_lstm():
    backbone, batch = toy.random_network("seq2seq").backbone, toy.random_batch()
    twin = torch.nn.LSTM(8, 6, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": weight for name, weight in backbone.leftward.state_dict().items()}
    twin.load_state_dict(backbone.rightward.state_dict() | leftward)
    memory, rnn = backbone.encode(batch.source), torch.nn.utils.rnn
    packed = rnn.pack_padded_sequence(memory.table[batch.source] * 8**0.5, memory.mask.sum(1), True, False)
    expected, _ = rnn.pad_packed_sequence(twin(packed)[0], batch_first=True)
    torch.testing.assert_close(memory.states[memory.mask], expected[memory.mask])


@pytest.mark.parametrize("size", [5, 384, 1000, 1023])
def test_the_largest_by_blocks_are_those_of_topk(size):
    values = torch.rand(3, 20, size, generator=torch.Generator().manual_seed(size), dtype=torch.float64)
    values[0, 0, -3:] += 1
    torch.testing.assert_close(softmax.largest(values, 3), tuple(values.topk(3)))


def test_pruning_loses_nothing_where_edits_are_few_and_do_not_depend_on_the_state():
    network, batch = toy.random_network("gpg", vocabulary=4), toy.random_batch((40, 30, 50), vocabulary=4)
    torch.nn.init.zeros_(network.pointer.from_state.weight)
    torch.testing.assert_close(distribution(network, batch, skip_mass=0.9), distribution(network, batch))


def test_a_gradient_holds_no_subnormal_number():
    table = torch.eye(3).requires_grad_()
    target_log_probs(torch.tensor([[95.0, 0, 1]]), table, torch.tensor([0])).backward()
    assert table.grad[table.grad != 0].abs().min() > torch.finfo().tiny


def test_a_sure_target_has_no_gradient_in_bf16():
    table = torch.randn(50, 64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    targets = torch.arange(10)
    queries = (3 * table[targets]).detach().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        log_probs = target_log_probs(queries, table, targets)
    (0.3 * log_probs).sum().backward()
    assert queries.grad.abs().max() < 1e-9 and table.grad.abs().max() < 1e-9
