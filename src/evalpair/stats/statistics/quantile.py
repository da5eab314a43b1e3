"""The median and other quantiles."""

import math
from collections.abc import Sequence

import numpy as np

from evalpair.stats.arrays import Floats, Integers
from evalpair.stats.changes import quantile_bounds, quantile_difference
from evalpair.stats.statistics.base import Linearised, Mask, Sample, Statistic
from evalpair.stats.sums import Range


class Quantile(Statistic):
    """A missing result is infinitely bad or good, so it lies beyond every finished one."""

    def __init__(self, share: float) -> None:
        self.share = share

    def linearise(self, sample: Sample) -> Linearised | None:
        finite = sample.scores[np.isfinite(sample.scores)]
        if not len(finite):
            return None
        scores, share = np.clip(sample.scores, finite.min(), finite.max()), self.share
        width = 2 * math.sqrt(share * (1 - share) / len(scores))
        shares = [max(0.0, share - width), share, min(1.0, share + width)]
        low, value, high = np.quantile(scores, shares).tolist()
        is_above = (sample.scores > value) | ((sample.scores == value) & (value == high > low))
        return Linearised(value, value + (high - low) / (shares[2] - shares[0]) * (is_above - is_above.mean()))

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample:
        return sample.with_scores(where, sign * (np.inf if is_best else -np.inf))

    def fewest_units(self, alpha: float) -> int:
        """With fewer, the true quantile may well lie beyond every unit seen."""
        return math.ceil(math.log(alpha) / math.log(max(self.share, 1 - self.share)))

    def bounds(self, sides: Sequence[Sequence[Floats]], clusters: Integers | None, alpha: float) -> Range:
        """From order statistics, for one model's runs or for the difference between two models'."""
        units = np.arange(len(sides[0][0])) if clusters is None else clusters
        found = [quantile_bounds(np.concatenate(runs), np.tile(units, len(runs)), self.share, alpha) for runs in sides]
        low, high = quantile_difference(*found) if len(found) == 2 else (found[0].low, found[0].high)
        return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high
