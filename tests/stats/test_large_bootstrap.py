"""Large samples are resampled by bands. The answer must be the plain bootstrap's, within sampling error."""

import numpy as np
import pytest

from evalpair import stats


@pytest.mark.parametrize("shape", ["normal", "lognormal", "one outlier"])
def test_the_percentile_interval_is_that_of_plain_resampling(shape):
    rng = np.random.default_rng(5)
    values = rng.lognormal(0, 2, 3500) if shape == "lognormal" else rng.normal(size=3500)
    values[0] += 300 * (shape == "one outlier")
    means = np.array([values[rng.integers(0, values.size, values.size)].mean() for _ in range(20_000)])
    found = stats.mean_interval(values, n_resamples=20_000)
    below = [np.mean(means < end) for end in (found.bootstrap_low, found.bootstrap_high)]
    assert below == pytest.approx([0.025, 0.975], abs=0.005)
