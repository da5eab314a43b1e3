import numpy as np
import pytest

from evalpair import stats
from evalpair.stats import flips, sampling


@pytest.fixture
def scores():
    return np.random.default_rng(0).normal(size=(2, 3000))


def test_flips_do_not_depend_on_scipy_sharing_the_index_buffer(scores, monkeypatch):
    def on_a_copy(indices, edges, n_entries):
        return sampling.lookup_matrix(indices.copy(), edges, n_entries)

    expected = stats.permutation_test(*scores)
    monkeypatch.setattr(flips, "lookup_matrix", on_a_copy)
    assert np.array_equal(stats.permutation_test(*scores).null_mass, expected.null_mass)


def test_reused_buffers_carry_nothing_over_from_another_job(scores):
    expected = stats.interval(*scores)
    stats.interval(*scores[:, :2900] * 5, seed=1)
    stats.permutation_test(*scores)
    again = stats.interval(*scores)
    assert (again.low, again.high) == (expected.low, expected.high)
