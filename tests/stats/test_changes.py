import math

import numpy as np
import pytest
from scipy import stats as scipy_stats

from evalpair.stats import quantile_change, ratio_change

COSTS = np.random.default_rng(0).lognormal(size=(2, 400))
ONES = np.ones(400)


def test_a_mean_gets_nearly_the_paired_t_interval():
    change = ratio_change(COSTS[0], ONES, COSTS[1], ONES)
    expected = scipy_stats.ttest_rel(COSTS[1], COSTS[0]).confidence_interval()
    assert (change.low, change.high) == pytest.approx(expected, abs=0.001)


def test_halving_every_cost_halves_the_mean_exactly():
    change = ratio_change(COSTS[0], ONES, COSTS[0] / 2, ONES)
    assert (change.relative_low, change.relative_high) == pytest.approx((-0.5, -0.5))


def test_cost_per_success_is_undefined_without_successes():
    change = ratio_change(COSTS[0], ONES, COSTS[1], 0 * ONES)
    assert change.baseline == pytest.approx(COSTS[0].mean())
    assert np.isnan([change.candidate, change.low, change.relative_high]).all()


def test_one_cluster_gives_values_without_bounds():
    for change in ratio_change(COSTS[0], ONES, COSTS[1], ONES, ONES), quantile_change(*COSTS, ONES):
        assert change.baseline > 0
        assert math.isnan(change.low)


def test_a_tail_quantile_needs_enough_units():
    assert math.isnan(quantile_change(*COSTS[:, :30], q=0.95).high)
    change = quantile_change(*COSTS, q=0.95)
    assert change.candidate == np.quantile(COSTS[1], 0.95)
    assert change.low < change.candidate - change.baseline < change.high
