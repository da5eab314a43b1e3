import multiprocessing
import pickle
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalpair.stats import bound, interval, percentile_bounds, quantile_change, ratio_change, sign_flip, summarize

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@st.composite
def evals(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(2, 300))
    levels = draw(st.sampled_from([1, 10, 2**40]))
    baseline, candidate = rng.integers(levels + 1, size=(2, n)) / levels
    candidate = np.where(rng.random(n) < draw(st.sampled_from([0, 0.5, 0.97])), baseline, candidate)
    clusters = rng.integers(draw(st.integers(2, n)), size=n) if draw(st.booleans()) else np.arange(n)
    return baseline, candidate, clusters, rng.choice([1, 0.3], n) if draw(st.booleans()) else np.ones(n)


def analyse(baseline, candidate, clusters, weights, method="default", **options):
    sums = pickle.loads(pickle.dumps(summarize(baseline, candidate, clusters, weights=weights, **options)))
    return (
        asdict(bound(sums, alpha=0.025, method=method)) | {"bootstrap": percentile_bounds(sums, 0.025, 999, 7)},
        asdict(sign_flip(sums, n_resamples=999, seed=7)),
    )


@seeded
@given(evals(), st.sampled_from(["default", "distribution_free"]))
def test_row_order_and_labels_change_no_bit(data, method):
    order = np.random.default_rng(0).permutation(len(data[0]))
    baseline, candidate, clusters, weights = (column[order] for column in data)
    labels = [f"user {-label}" for label in clusters]
    np.testing.assert_equal(
        analyse(baseline, candidate, labels, weights, method, value_range=(0, 1)),
        analyse(*data, method, value_range=(0, 1)),
    )
    np.testing.assert_equal(
        asdict(ratio_change(baseline, weights, candidate, weights, labels)),
        asdict(ratio_change(data[0], data[3], data[1], data[3], data[2])),
    )
    np.testing.assert_equal(asdict(quantile_change(baseline, candidate, labels)), asdict(quantile_change(*data[:3])))


@seeded
@given(evals())
def test_swapping_sides_mirrors_the_result(data):
    (ends, test), (swapped_ends, swapped_test) = analyse(*data), analyse(data[1], data[0], *data[2:])
    assert ends["low"] <= ends["estimate"] <= ends["high"]
    assert ends["low"] < ends["high"]
    assert swapped_test["p_value"] == test["p_value"]
    assert swapped_test["p_less"] == pytest.approx(test["p_greater"], abs=0 if ends["estimate"] else 0.1)
    if ends["estimate"]:
        assert swapped_ends["low"] == pytest.approx(-ends["high"])


@seeded
@given(evals(), st.sampled_from([1e-9, 0.3, 100, 1e12]), st.sampled_from([0, 7]))
def test_rescaling_a_metric_rescales_the_result(data, scale, shift):
    ends, test = analyse(*data, pass_fail=False)
    scaled_ends, scaled_test = analyse(*(scale * (side + shift) for side in data[:2]), *data[2:], pass_fail=False)
    # Rounding may reorder tied clusters, which moves sampled results within their Monte Carlo error.
    assert scaled_test["p_value"] == pytest.approx(test["p_value"], abs=1e-9 if test["exact"] else 0.08)
    assert scaled_ends["method"] == ends["method"]
    if ends["method"] != "none":
        assert scaled_ends["low"] / scale == pytest.approx(ends["low"], abs=1e-6 * (ends["high"] - ends["low"]))


@pytest.mark.parametrize("n_clusters", [2500, 10**9])
def test_thread_count_changes_no_bit(monkeypatch, n_clusters):
    rng = np.random.default_rng(0)
    data = *rng.normal(size=(2, 9001)), rng.integers(n_clusters, size=9001), None
    results = []
    for threads in "123":
        monkeypatch.setenv("EVALPAIR_THREADS", threads)
        results.append(analyse(*data))
    np.testing.assert_equal(results[1:], [results[0]] * 2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_resamples_after_its_parent_has():
    pair = tuple(np.random.default_rng(0).normal(size=(2, 3000)))
    expected = interval(*pair)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(interval, pair).get(timeout=60) == expected
