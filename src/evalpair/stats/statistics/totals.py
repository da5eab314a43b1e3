"""Statistics that are a function of totals, to which each unit adds a row of counts."""

from abc import abstractmethod

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Quotient, Sample, Statistic


class OfTotals(Statistic):
    @abstractmethod
    def of_totals(self, totals: Floats) -> float | None: ...

    def counts(self, sample: Sample) -> Floats:
        return sample.columns["counts"]

    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats] | None:
        """Each unit's row at its worst and at its best, where there are such."""
        return None

    def linearise(self, sample: Sample) -> Linearised | None:
        counts = self.counts(sample)
        totals = (counts * sample.unit_weights[:, None]).sum(axis=0)
        if (value := self.of_totals(totals)) is None:
            return None
        gradient = np.array([self._slope(totals, column) for column in range(len(totals))])
        centre = float((gradient * totals).sum())

        def scores(rows: Floats) -> Floats:
            return value - centre + len(sample) * (rows * gradient).sum(axis=1)

        if not (extremes := self.extreme_counts(counts)):
            return Linearised(value, scores(counts))
        possible = np.concatenate([scores(rows) for rows in (counts, *extremes)])
        return Linearised(value, scores(counts), (float(possible.min()), float(possible.max())))

    def _slope(self, totals: Floats, column: int) -> float:
        step = 1e-5 * (abs(totals[column]) or 1.0) * (np.arange(len(totals)) == column)
        below = totals - step * (totals[column] != 0)
        low, high = self.of_totals(below), self.of_totals(totals + step)
        return 0.0 if low is None or high is None else (high - low) / float((totals + step - below)[column])


class Ratio(OfTotals):
    reads = "ratio"
    needs = "a `per` column whose total is above zero"

    def counts(self, sample: Sample) -> Floats:
        return np.column_stack([sample.scores, sample.columns["per"]])

    def of_totals(self, totals: Floats) -> float | None:
        return float(totals[0] / totals[1]) if totals[1] > 0 else None

    def linearise(self, sample: Sample) -> Linearised | None:
        if not (found := super().linearise(sample)):
            return None
        tops, bottoms = self.counts(sample).T / np.average(sample.columns["per"], weights=sample.weights)
        return Quotient(found.value, found.scores, tops=tops, bottoms=bottoms)
