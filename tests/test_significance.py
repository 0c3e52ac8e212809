import tracemalloc

import numpy as np
import pytest

from gpg.evaluation.record import Evaluation
from gpg.evaluation.significance import MIN_DOCUMENTS, RESAMPLES, Estimate, estimate, resampled_sums


def rouge(*seeds, variant="gpg"):
    runs = [
        Evaluation(
            corpus="toy",
            variant=variant,
            validation={},
            test={"rouge1": np.mean(scores)},
            documents={"rouge1": list(scores)},
        )
        for scores in seeds
    ]
    return estimate(runs)["rouge1"]


@pytest.fixture
def scores():
    return np.random.default_rng(1).normal(30, 10, 400)


def test_the_interval_of_a_mean_is_close_to_the_normal_one(scores):
    margin = 1.96 * scores.std() / np.sqrt(len(scores))
    assert rouge(scores).interval == pytest.approx((scores.mean() - margin, scores.mean() + margin), abs=0.1)


def test_the_same_scores_give_the_same_interval(scores):
    assert rouge(scores).interval == rouge(scores).interval


def test_pairing_finds_a_steady_gain_that_overlapping_intervals_hide(scores):
    better, worse = rouge(scores + 0.1), rouge(scores, variant="pointer_gen")
    assert better.interval.low < worse.interval.high
    assert ((better - worse).direction, (worse - better).direction) == (1, -1)


def test_equal_systems_do_not_differ(scores):
    difference = rouge(scores) - rouge(scores, variant="pointer_gen")
    assert (difference.direction, difference.p_value) == (0, 1)


def test_chance_rarely_makes_a_finding():
    rng = np.random.default_rng(2)
    assert sum(rouge(rng.normal(size=60)).direction != 0 for _ in range(60)) <= 8


@pytest.mark.parametrize("below_zero", [0, 49, 50, 1000, RESAMPLES - 50, RESAMPLES - 49])
def test_the_p_value_and_the_interval_agree(below_zero):
    difference = Estimate(0, draws=np.arange(RESAMPLES) - below_zero + 0.5)
    assert (difference.p_value <= 0.05) == (difference.direction != 0)


def test_seeds_give_a_mean_and_a_spread(scores):
    figure = rouge(scores - 1, scores, scores + 1)
    assert (figure.value, figure.spread) == pytest.approx((scores.mean(), 1))
    assert rouge(scores).spread is None


def test_a_gain_that_rests_on_one_lucky_seed_is_no_finding(scores):
    baseline = rouge(scores, scores, scores, variant="pointer_gen")
    lucky = rouge(scores - 0.5, scores - 0.5, scores + 4) - baseline
    steady = rouge(scores + 0.9, scores + 1, scores + 1.1) - baseline
    assert lucky.value == pytest.approx(steady.value)
    assert (lucky.direction, steady.direction) == (0, 1)


def test_too_few_documents_give_no_interval_and_no_finding(scores):
    few = scores[: MIN_DOCUMENTS - 1]
    difference = rouge(few + 50) - rouge(few)
    assert (difference.interval, difference.p_value, difference.direction) == (None, None, 0)


def test_resampled_figures_follow_their_definitions():
    each = {"nll": 12, "pieces": 6, "words": 4, "copied": 2, "edited": 1, "novel2": 1, "ngrams2": 4}
    test = {"ppl_piece": np.e**2, "ppl_word": np.e**3, "point_copied": 40, "point_edited": 20, "nn2": 25}
    documents = {name: [value] * 40 for name, value in each.items()}
    figures = estimate(
        [Evaluation(corpus="toy", variant="gpg", validation={}, test=test, documents=documents)]
    )
    for name, value in {**test, "point_total": 60}.items():
        assert (figures[name].value, *figures[name].interval) == pytest.approx([value] * 3)


def test_resampling_a_whole_test_set_holds_few_resamples_at_once():
    size = 11_490
    tracemalloc.start()
    try:
        sums = resampled_sums(np.ones((size, 1)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (sums == size).all()
    assert peak < RESAMPLES * size * 8 / 5
