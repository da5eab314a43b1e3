"""The bound draws no weights, so check it against the distributions that define it."""

import numpy as np
import pytest
from scipy.stats import beta

from evalpair.stats import bound, summarize, summarize_scores
from evalpair.stats.bounds import design_effect
from evalpair.stats.gaffke import Tally, gaffke_bound

ALPHA = 0.025
SAMPLES = {
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.beta(8, 0.5, n),
    "rubric": lambda rng, n: rng.integers(6, 11, n) / 10,
}


def assert_leaves_alpha(found, values, sizes, further_size, support, count=1.0):
    """Each end should have alpha of the randomly weighted means beyond it."""
    draws = np.random.default_rng(0).gamma(np.append(np.full(len(values), count), 1), size=(40_000, len(values) + 1))
    weights = draws * np.append(sizes, further_size)
    low, high = ((weights * np.append(values, end)).sum(axis=1) / weights.sum(axis=1) for end in support)
    assert (np.mean(low < found.low), np.mean(high > found.high)) == pytest.approx((ALPHA, ALPHA), abs=0.004)


@pytest.mark.parametrize("alpha", [0.001, 0.025, 0.2])
@pytest.mark.parametrize(("passes", "n"), [(1, 2), (1, 30), (17, 30), (29, 30), (9000, 10_000)])
def test_passes_and_failures_give_clopper_and_pearsons_bound(passes, n, alpha):
    exact = beta.ppf(alpha, passes, n - passes + 1), beta.isf(alpha, passes + 1, n - passes)
    scores = (np.arange(n) < passes).astype(float)
    found = bound(summarize_scores(scores), alpha=alpha)
    assert (found.low, found.high, found.method) == (*map(pytest.approx, exact), "gaffke")

    # A score just short of 1 takes the saddlepoint's route to the same answer.
    scores[0] -= 1e-9
    near = bound(summarize_scores(scores, value_range=(0, 1)), alpha=alpha)
    assert (near.low, near.high) == pytest.approx(exact, abs=0.01 * (exact[1] - exact[0]))


@pytest.mark.parametrize("n", [5, 60])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_mean_agrees_with_dirichlet_sampling(kind, weighted, n):
    rng = np.random.default_rng(n)
    values, weights = SAMPLES[kind](rng, n), rng.choice([1.0, 4.0], n) if weighted else np.ones(n)
    found = bound(summarize_scores(values, weights=weights, value_range=(0, 1)), alpha=ALPHA)
    assert_leaves_alpha(found, values, weights, weights.max(), (0, 1))


@pytest.mark.parametrize(("gains", "losses"), [(0, 3), (12, 7), (30, 0)])
def test_paired_outcomes_agree_with_dirichlet_sampling(gains, losses):
    deltas = np.repeat([1, -1, 0], [gains, losses, 60 - gains - losses])
    found = bound(summarize(deltas < 0, deltas > 0), alpha=ALPHA)
    assert_leaves_alpha(found, deltas, np.ones(60), 1, (-1, 1))


def test_new_clusters_allow_for_one_more_as_large_as_the_largest():
    rng, sizes = np.random.default_rng(0), np.array([1, 2, 3, 10, 25] * 4)
    clusters = np.repeat(np.arange(20), sizes)
    baseline, candidate = rng.random((2, clusters.size))
    found = bound(summarize(baseline, candidate, clusters, value_range=(0, 1)), alpha=ALPHA, method="distribution_free")
    assert_leaves_alpha(found, np.bincount(clusters, candidate - baseline) / sizes, sizes, 25, (-1, 1))


def test_clustered_units_count_for_less():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(12), 6)
    moves = 0.5 * rng.random(36)
    deltas = np.append(moves, -moves)  # symmetric, so nothing is allowed for bunched losses
    sums = summarize(np.full(72, 0.5), 0.5 + deltas, clusters, value_range=(0, 1))
    effect = design_effect(sums, ALPHA)
    assert effect > 2
    assert_leaves_alpha(bound(sums, alpha=ALPHA), deltas, np.ones(72), 1, (-1, 1), count=1 / effect)


@pytest.mark.parametrize("seed", range(10))
def test_the_clustered_bound_contains_the_bound_over_units(seed):
    rng = np.random.default_rng(seed)
    scores, clusters = rng.random((2, 200)) ** 3, rng.integers(15, size=200)
    units, clustered = (bound(summarize(*scores, by, value_range=(0, 1)), alpha=ALPHA) for by in (None, clusters))
    assert clustered.low <= units.low + 1e-9
    assert clustered.high >= units.high - 1e-9


@pytest.mark.parametrize("method", ["default", "distribution_free", "estimated"])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("kind", SAMPLES)
def test_swapping_mirrors_the_bound_and_row_order_changes_no_bit(kind, clustered, method):
    rng = np.random.default_rng(1)
    columns = SAMPLES[kind](rng, 150), SAMPLES[kind](rng, 150), rng.choice([1, 0.3], 150), rng.integers(20, size=150)

    def ends(baseline, candidate, weights, clusters):
        sums = summarize(baseline, candidate, clusters if clustered else None, weights=weights, value_range=(0, 1))
        found = bound(sums, alpha=ALPHA, method=method)
        return found.low, found.high

    (low, high), order = ends(*columns), rng.permutation(150)
    assert ends(*(column[order] for column in columns)) == (low, high)
    assert ends(columns[1], columns[0], *columns[2:]) == pytest.approx((-high, -low), rel=1e-9)


def test_a_sample_all_at_the_worst_end_is_its_own_bound():
    assert gaffke_bound(Tally.of(np.zeros(9)), -1, 0.0, 1.0, ALPHA) == 0
