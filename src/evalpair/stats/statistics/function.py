"""A statistic that the user gives as a Python function of the truth and the model's values."""

from collections.abc import Callable

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Sample, Statistic

MOST_UNITS = 10_000  # the function is called once for each


class UserFunction(Statistic):
    """Each unit's score is its jackknife pseudo-value, which suits smooth functions and not a median or a maximum."""

    reads = "function"
    needs = "the function to give a finite number, with any one unit left out too"
    shares_a_yardstick = False

    def __init__(self, function: Callable[[Floats, Floats], float]) -> None:
        self.function = function

    def linearise(self, sample: Sample) -> Linearised | None:
        truth, n_units = sample.columns["truth"], len(sample)
        if n_units < 2:
            return None
        value = float(self.function(truth.copy(), sample.scores.copy()))
        without = np.array([self.function(np.delete(truth, at), np.delete(sample.scores, at)) for at in range(n_units)])
        if not np.isfinite([value, *without]).all():
            return None
        return Linearised(value, value + (n_units - 1) * (without.mean() - without))
