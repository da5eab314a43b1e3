"""Statistics of how scores rank the positive units above the negative ones."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Mask, Sample, Statistic


class Rates(NamedTuple):
    """A value, and how fast it changes with the weight of a positive or a negative at each distinct score."""

    value: float
    of_positive: Floats
    of_negative: Floats


class RankingStatistic(Statistic):
    reads = "ranking"
    direction = "higher"
    scale = (0.0, 1.0)
    needs = "both positive and negative units"
    shares_a_yardstick = False  # two models' raw scores are on different scales

    @abstractmethod
    def rates(self, positives: Floats, negatives: Floats) -> Rates:
        """From the weight of each class at each distinct score, the lowest first. Both ends are empty."""

    def linearise(self, sample: Sample) -> Linearised | None:
        is_positive, weights = sample.columns["truth"] == 1, sample.unit_weights
        if is_positive.all() or not is_positive.any():
            return None
        distinct, ranks = np.unique(sample.scores, return_inverse=True)
        ranks += 1  # the empty ends stand for a unit that is ranked below, or above, all those seen
        value, of_positive, of_negative = self.rates(
            *(
                np.bincount(ranks, weights * chosen, len(distinct) + 2).astype(float)
                for chosen in (is_positive, ~is_positive)
            )
        )
        rates = np.where(is_positive, of_positive[ranks], of_negative[ranks])
        ends = min(of_positive.min(), of_negative.min()), max(of_positive.max(), of_negative.max())
        low, high = (value + len(sample) * float(end) for end in ends)
        return Linearised(value, value + len(sample) * rates, (low, high))

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample:
        return sample.with_scores(where, np.where((sample.columns["truth"] == 1) == is_best, np.inf, -np.inf))


class Auc(RankingStatistic):
    """The rates are DeLong's placement values."""

    def rates(self, positives: Floats, negatives: Floats) -> Rates:
        n_positive, n_negative = positives.sum(), negatives.sum()
        beats = (np.cumsum(negatives) - negatives / 2) / n_negative
        is_beaten = 1 - (np.cumsum(positives) - positives / 2) / n_positive
        value = float((positives * beats).sum() / n_positive)
        return Rates(value, (beats - value) / n_positive, (is_beaten - value) / n_negative)


class AveragePrecision(RankingStatistic):
    def rates(self, positives: Floats, negatives: Floats) -> Rates:
        n_positive, found, retrieved = positives.sum(), _at_or_above(positives), _at_or_above(positives + negatives)
        retrieved[-1] = found[-1] = 1
        precision = found / retrieved
        value = float((positives * precision).sum() / n_positive)
        # A unit changes the precision of every positive that isn't ranked above it.
        of_negative = -np.cumsum(positives * precision / retrieved) / n_positive
        of_positive = (precision - value + np.cumsum(positives / retrieved)) / n_positive + of_negative
        return Rates(value, of_positive, of_negative)


class Hits(RankingStatistic):
    """The share of positives above the K-th highest negative. All positives share that one uncertain threshold."""

    def __init__(self, k: int) -> None:
        self.k, self.needs = k, f"a positive unit, and at least {k:,} negative ones"

    def linearise(self, sample: Sample) -> Linearised | None:
        return super().linearise(sample) if np.count_nonzero(sample.columns["truth"] == 0) >= self.k else None

    def rates(self, positives: Floats, negatives: Floats) -> Rates:
        n_positive, n_negative, ahead = positives.sum(), negatives.sum(), _at_or_above(negatives)

        def hits(k: float) -> float:
            return float(positives[ahead < k - 1e-9].sum() / n_positive)

        value = hits(self.k)
        # What one more high negative costs: the steeper slope over the ranks that the threshold could have had.
        step = math.ceil(2 * math.sqrt(self.k))
        slope = max((hits(self.k + step) - value) / step, (value - hits(self.k - step)) / min(step, self.k))
        is_high = ahead - negatives < self.k - 1e-9
        of_negative = -slope * (is_high - negatives[is_high].sum() / n_negative)
        return Rates(value, ((ahead < self.k - 1e-9) - value) / n_positive, of_negative)


def _at_or_above(weights: Floats) -> Floats:
    return np.cumsum(weights[::-1])[::-1]
