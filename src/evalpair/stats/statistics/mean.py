"""The mean of the units' scores."""

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Sample, Statistic


class Mean(Statistic):
    averages_scores = True

    def value(self, sample: Sample) -> float:
        return float(np.average(sample.scores, weights=sample.weights))

    def influence(self, sample: Sample) -> Floats:
        return sample.scores - self.value(sample)

    def unit_scores(self, sample: Sample) -> Floats:
        """The scores themselves, which saves two passes and keeps pass/fail scores exact."""
        return sample.scores
