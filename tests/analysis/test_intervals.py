"""Intervals and tests, against scipy and against known truth."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import Regime, best_layer, coverage, simulate
from probing.analysis.statistics.bootstrap import Estimate, cross_fit, estimate, holm, ranks, resample


@pytest.mark.parametrize("seed_noise", [0, 1, 6])
def test_intervals_hold_the_truth_93_to_97_times_in_100(seed_noise):
    found = coverage(Regime(60, seed_noise), trials=700)
    assert 93 <= found.score <= 97
    assert 93 <= found.gap <= 97


def test_a_deep_model_does_not_win_by_having_more_tries():
    highest, cross_fitted, covered = best_layer(Regime(60, 0), [55] * 13, trials=150)
    assert highest > 2
    assert abs(cross_fitted) < 0.5
    assert covered >= 93


def test_one_seed_gives_the_error_of_scipys_bootstrap():
    words, right = simulate(np.random.default_rng(0), Regime(300, 0, seeds=1), [60, 58])
    one, other = resample(list(right[:, None]), words)
    expected = stats.bootstrap(
        (right[0, 0] - right[1, 0], words),
        lambda gap, total, axis: 100 * gap.sum(axis) / total.sum(axis),
        paired=True,
        method="percentile",
        random_state=0,
    )
    assert estimate(one - other).error == pytest.approx(expected.standard_error, rel=0.05)
    assert estimate(one - other).interval() == pytest.approx(expected.confidence_interval, abs=0.15)


def test_seed_noise_alone_gives_the_paired_t_test():
    one, other = np.array([61, 64, 60]), np.array([58, 57, 56])
    hits = [np.repeat(scores[None, :, None], 40, axis=2) for scores in (one, other)]
    first, second = resample(hits, np.full(40, 100))
    expected = stats.ttest_rel(one, other)
    assert estimate(first - second).p_value() == pytest.approx(expected.pvalue)
    assert estimate(first - second).interval() == pytest.approx(expected.confidence_interval())


def test_a_models_interval_does_not_depend_on_its_rivals():
    words, right = simulate(np.random.default_rng(0), Regime(50, 1), [60, 58])
    assert estimate(resample([right[:1]], words)[0]) == estimate(resample([right[1:], right[:1]], words)[1])


@pytest.mark.parametrize("freedom", [1, 2, 2.7, 11.3, 400, 50_000])
def test_an_estimate_follows_students_t(freedom):
    for t in (0, 1e-6, 0.3, -1.7, 2, 6, 40):
        found = Estimate(3 * t, 3, freedom)
        assert found.p_value() == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-7, abs=1e-300)
        assert found.interval() == pytest.approx(stats.t.interval(0.95, freedom, 3 * t, 3))


def test_holm_steps_down_and_never_falls():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_copies_share_a_rank_and_the_next_counts_both():
    words, right = simulate(np.random.default_rng(0), Regime(200, 0), [60, 40])
    assert ranks(resample([right[:1], right[1:], right[:1]], words)) == [1, 3, 1]


def test_a_sentence_has_no_say_in_the_layer_that_scores_it():
    hits = np.ones((2, 1, 10), int) * np.array([2, 1])[:, None, None]
    hits[1, 0, 3] = 50
    assert cross_fit(hits, np.full_like(hits, 9)).tolist() == [1, 1, 1, 0, 1, 1, 1, 1, 0, 1]
