import itertools
import math

import numpy as np
import pytest
from scipy import stats as scipy_stats

from evalpair.stats import clustering_p, holm, permutation_test, sign_flip, summarize


def on_deltas(deltas, clusters=None, **options):
    return permutation_test(np.zeros(len(deltas)), deltas, clusters, **options)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("largest", "method"), [(3, "convolution"), (10**6, "enumeration")])
def test_exact_p_equals_brute_force_over_integers(seed, largest, method):
    rng = np.random.default_rng(seed)
    deltas, clusters = rng.integers(-largest, largest + 1, 30), np.arange(30) % 11
    sums = np.bincount(clusters, deltas)
    null = np.array(list(itertools.product((-1, 1), repeat=11))) @ sums
    result = permutation_test(np.full(30, 0.7), 0.7 + deltas / 10, clusters)
    assert (result.method, result.exact) == (method, True)
    assert result.p_value == pytest.approx(np.mean(abs(null) >= abs(sums.sum())))
    assert result.p_greater == pytest.approx(np.mean(null >= sums.sum()))
    assert result.p_less == pytest.approx(np.mean(null <= sums.sum()))
    assert result.null_sd == pytest.approx(null.std() / 300)
    assert result.null_mass.sum() == pytest.approx(1)


@pytest.mark.parametrize(("wins", "losses"), [(8, 0), (30, 27), (130, 90), (20_000, 21_001)])
def test_unclustered_pass_fail_is_the_exact_binomial_test(wins, losses):
    candidate = np.repeat([1, 0, 1], [wins, losses, 92])
    result = permutation_test(np.repeat([0, 1, 1], [wins, losses, 92]), candidate)
    assert result.method == "mcnemar"
    assert result.p_value == pytest.approx(scipy_stats.binomtest(wins, wins + losses).pvalue, rel=1e-9)


@pytest.mark.parametrize(("n", "repeated"), [(45, 0), (1500, 0), (5000, 3000)])
def test_sampled_null_has_the_right_spread(n, repeated):
    deltas = np.random.default_rng(n).normal(size=n)
    deltas[:repeated] = np.resize([1.3, -1.3], repeated)
    deltas[repeated:] += (1.5 * np.linalg.norm(deltas) - deltas.sum()) / (n - repeated)
    result = on_deltas(deltas, n_resamples=20_000)
    expected = scipy_stats.norm.sf(deltas.sum() / np.linalg.norm(deltas))
    assert (result.method, result.exact) == ("sampled", False)
    assert result.p_greater == pytest.approx(expected, abs=0.008)
    assert result.p_value == pytest.approx(2 * expected, abs=0.01)
    assert result.null_mass.sum() == pytest.approx(1)
    assert len(result.null_edges) == len(result.null_mass) + 1


def test_p_is_never_zero():
    assert on_deltas(np.sqrt(np.arange(1, 41)), n_resamples=999).p_value == 0.001
    assert on_deltas(np.ones(5000)).p_value > 0


def test_ties_survive_rounding():
    assert permutation_test([0.1, 0.2, 0.6, 0.7], [0.3, 0.4, 0.4, 0.5]).p_value == 1


def test_identical_runs_give_one():
    result = permutation_test([0, 1] * 10, [0, 1] * 10)
    assert (result.p_value, result.p_greater, result.p_less, result.smallest_p) == (1, 1, 1, 1)


def test_clusters_flip_together():
    result = on_deltas(np.ones(30), np.repeat(["a", "b", "c"], 10))
    assert (result.p_value, result.smallest_p) == (0.25, 0.125)


def test_one_sided_alternatives():
    assert on_deltas([1, 2, 3, 4, 5], alternative="greater").p_value == 1 / 32
    assert on_deltas([1, 2, 3, 4, 5], alternative="less").p_value == 1


def test_weights_enter_the_flipped_sums():
    sums = summarize([0, 0, 1], [1, 1, 0], weights=[1, 1, 2])
    assert sign_flip(sums, n_resamples=99, seed=2**63 + 5).p_greater == 5 / 8


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (([1, math.nan], [1, 2]), {}),
        (([1, 2], [1, math.inf]), {}),
        (([1, 2], [1]), {}),
        (([], []), {}),
        ((["a"], ["b"]), {}),
        (([1, 2], [2, 1], ["a"]), {}),
        (([1, 2], [2, 1], ["a", None]), {}),
        (([1, 2], [2, 1], [1, math.nan]), {}),
        (([1, 2], [2, 1]), {"n_resamples": 0}),
        (([1, 2], [2, 1]), {"alternative": "bigger"}),
    ],
)
def test_bad_input_is_refused(arguments, options):
    with pytest.raises(ValueError):
        permutation_test(*arguments, **options)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([]).size == 0
    with pytest.raises(ValueError):
        holm([math.nan])


def test_clustering_p_is_close_to_anova_on_normal_deltas():
    labels = np.arange(600) % 20
    deltas = np.random.default_rng(0).normal(size=600) + 0.02 * labels
    anova = scipy_stats.f_oneway(*(deltas[labels == label] for label in range(20))).pvalue
    assert clustering_p(deltas, labels) == pytest.approx(anova, rel=0.02)
    assert clustering_p(deltas, np.arange(600)) == clustering_p(np.ones(600), labels) == 1


def test_clustering_p_stays_quiet_on_sparse_deltas_in_uneven_groups():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(23), [100] * 3 + [1] * 20)
    alarms = [clustering_p(rng.random(labels.size) < 0.02, labels) < 0.01 for _ in range(1000)]
    assert np.mean(alarms) < 0.03
