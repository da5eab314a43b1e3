import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats as scipy_stats

from evalpair.stats import interval, mean_interval, permutation_test, resamples_for, summarize, unseen_share
from evalpair.stats.bootstrap import percentile_bounds
from evalpair.stats.draws import resampled_totals
from evalpair.stats.sampling import generator, random_below


def test_error_and_df_equal_their_matrix_definitions():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(6), [1, 2, 3, 5, 9, 20])
    deltas, w = rng.normal(size=40), rng.uniform(0.2, 3, 40)
    sums = summarize(np.zeros(40), deltas, clusters, weights=w)
    left_out = np.array([np.average(deltas[clusters != g], weights=w[clusters != g]) for g in range(6)])
    assert sums.mean == pytest.approx(np.average(deltas, weights=w))
    assert sums.se == pytest.approx(np.linalg.norm(left_out - sums.mean))

    members = (clusters == np.arange(6)[:, None]) * w / w.sum()
    residuals = members @ (np.eye(40) - w / w.sum()) / np.sqrt(1 - members.sum(axis=1))[:, None]
    eigenvalues = np.linalg.eigvalsh(residuals @ residuals.T)
    assert sums.df == pytest.approx(eigenvalues.sum() ** 2 / np.square(eigenvalues).sum())


@pytest.mark.parametrize("limit", [2, 7, 100**2, 255**2, 256**2])
def test_random_indices_are_uniform(limit):
    counts = np.bincount(random_below(generator(0), 2_000_001, limit))
    assert counts.size == limit
    assert scipy_stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("n", [2, 7, 100, 255, 256, 257, 1301])
def test_resamples_draw_n_clusters_uniformly(n):
    values = np.sort(np.random.default_rng(n).exponential(size=n))
    values[: n // 5] = 0
    counts, totals = np.hstack(list(resampled_totals(np.array([np.ones(n), values]), 20_000, 1)))
    assert counts.size == 20_000
    assert (counts == n).all()
    assert totals.mean() == pytest.approx(values.sum(), abs=4 * math.sqrt(n * values.var() / 20_000))
    assert totals.var() == pytest.approx(n * values.var(), rel=0.05)


@pytest.mark.parametrize("sizes", [[1] * 60, [1, 2, 3, 10] * 10])
def test_the_bootstrap_agrees_with_plain_resampling(sizes):
    rng = np.random.default_rng(0)
    n, clusters = np.array(sizes), np.repeat(np.arange(len(sizes)), sizes)
    deltas = -rng.exponential(size=clusters.size)

    def mean_and_error(s, n):
        mean = s.sum(-1) / n.sum(-1)
        return mean, np.linalg.norm(s - n * mean[..., None], axis=-1) / n.sum(-1)

    picks = rng.integers(n.size, size=(40_000, n.size))
    s = np.bincount(clusters, deltas)
    (_, se), (means, _) = mean_and_error(s, n), mean_and_error(s[picks], n[picks])
    sums = summarize(np.zeros(clusters.size), deltas, clusters)
    percentile = percentile_bounds(sums, 0.025, 40_000, 0)
    assert percentile == pytest.approx(np.quantile(means, [0.025, 0.975]), abs=0.08 * se)


def test_identical_pass_fail_runs_need_enough_units():
    assert interval([0, 1] * 10, [0, 1] * 10).low < -0.02
    assert -0.02 < interval([0, 1] * 1000, [0, 1] * 1000).low < 0


def test_identical_clusters_count_as_clusters():
    scores = [0, 1] * 1000
    assert interval(scores, scores, np.arange(2000) % 10).low < -0.25


@pytest.mark.parametrize("arguments", [([0, 1, 1], [1, 1, 0], "aaa"), ([3, 3, 3], [4, 4, 4], "abc")])
def test_no_interval_from_one_cluster_or_constant_scores(arguments):
    result = interval(*arguments[:2], list(arguments[2]))
    assert (result.low, result.high, result.method) == (-math.inf, math.inf, "none")


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (([3, 3, 3], [4, 4, 4]), {"value_range": (1, 10)}),
        (([0.1, 0.2, 0.7], [0.2, 0.3, 0.8]), {}),
        (([2, 3, 2, 3], [3, 2, 3, 2], [0, 0, 1, 1]), {}),
        (([0, 1] * 40, [1, 0] * 40, np.arange(80) // 2), {}),
    ],
)
def test_no_spread_still_gives_width(arguments, options):
    result = interval(*arguments, **options)
    assert -math.inf < result.low < result.estimate < result.high < math.inf


def test_datasets_pool_by_unit_or_equally():
    deltas, weights = np.repeat([0.1, -0.05], [10, 90]), np.repeat([1 / 10, 1 / 90], [10, 90])
    assert summarize(np.zeros(100), deltas).mean == pytest.approx(-0.035)
    assert summarize(np.zeros(100), deltas, weights=weights).mean == pytest.approx(0.025)


def test_a_small_alpha_raises_the_resamples():
    assert resamples_for(0.025, 10_000) == 10_000
    assert (
        interval([0, 1, 1], [1, 1, 0], alpha=0.001, n_resamples=100).n_resamples == resamples_for(0.001, 100) > 20_000
    )


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"alpha": 0.95},
        {"method": "bca"},
        {"method": "distribution_free"},
        {"value_range": (0, 1)},
        {"value_range": (9, 0)},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError):
        interval([1, 2, 3], [2, 2, 5], **options)


@pytest.mark.parametrize("passes", [0, 1, 37, 49, 50])
def test_a_pass_rate_gets_the_exact_binomial_interval(passes):
    result = mean_interval(np.arange(50) < passes)
    assert (result.low, result.high) == pytest.approx(scipy_stats.binomtest(passes, 50).proportion_ci())


def test_constant_scores_have_a_floor_only_with_a_range():
    assert mean_interval([9] * 30).method == "none"
    assert 1 < mean_interval([9] * 30, value_range=(1, 10)).low < 9


@pytest.mark.parametrize("rate", [0.02, 0.3, 0.5, 0.9, 0.99])
def test_distribution_free_bound_holds_by_enumeration(rate):
    lows = [mean_interval(np.arange(25) < k, method="distribution_free", n_resamples=1).low for k in range(26)]
    assert scipy_stats.binom.pmf(range(26), 25, rate)[np.array(lows) > rate].sum() <= 0.025


def test_unseen_share():
    assert (1 - unseen_share(12, 0.025)) ** 12 == pytest.approx(0.025)


@pytest.mark.parametrize("function", [interval, permutation_test])
def test_memory_does_not_follow_the_resamples(function):
    scores = np.random.default_rng(0).normal(size=(2, 40))

    def peak(n_resamples):
        tracemalloc.start()
        try:
            function(*scores, n_resamples=n_resamples)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    function(*scores, n_resamples=50_000)  # allocates the buffers that later calls reuse
    assert peak(500_000) < 2 * peak(50_000)


def test_a_weighted_pass_rate_never_exceeds_one():
    weights = np.random.default_rng(0).lognormal(size=(200, 7))
    assert {summarize(np.zeros(7), np.ones(7), weights=row).mean for row in weights} == {1}
