"""Variation between whole runs of one model, such as training seeds. More units don't average it away."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.cluster_t import t_quantile


@dataclass(frozen=True)
class RunVariation:
    """Both variances are those of the mean over the runs."""

    seen: float  # from the spread of the runs' means
    noise: float  # what the units' own noise would give
    df: int
    noise_df: int
    means: tuple[float, ...]

    @classmethod
    def of(cls, scores: Floats, weights: Floats | None = None) -> "RunVariation | None":
        """`scores` has a row for each unit and a column for each run. Only units with every score count."""
        complete = ~np.isnan(scores).any(axis=1)
        scores, n_units, n_runs = scores[complete], int(complete.sum()), scores.shape[1]
        if n_units < 2:
            return None
        shares = np.full((n_units, 1), 1 / n_units) if weights is None else weights[complete, None]
        shares = shares / shares.sum()
        means = (shares * scores).sum(axis=0)
        residuals = shares * (scores - scores.mean(axis=1, keepdims=True) - (means - means.mean()))
        noise_df = (n_units - 1) * (n_runs - 1)
        noise = float(np.square(residuals).sum()) * n_units / noise_df
        return cls(float(means.var(ddof=1)) / n_runs, noise / n_runs, n_runs - 1, noise_df, tuple(means.tolist()))

    def scaled(self, factor: float) -> "RunVariation":
        return replace(self, seen=self.seen * factor**2, noise=self.noise * factor**2)

    @property
    def p_value(self) -> float:
        """An F test of "the runs differ only by the units' noise"."""
        from scipy.special import fdtrc

        if self.noise == 0:
            return float(np.ptp(self.means) <= 1e-12 * np.abs(self.means).max())
        return float(fdtrc(self.df, self.noise_df, self.seen / self.noise))


def excess_variance(variations: Sequence[RunVariation]) -> float:
    """What the runs add to the variance of the estimate. The units' noise is already counted."""
    return max(0.0, sum(one.seen - one.noise for one in variations))


def lasting(variations: Sequence[RunVariation]) -> list[RunVariation]:
    """What more units would leave of the variation: the excess, without the noise."""
    parts = [max(0.0, one.seen - one.noise) for one in variations]
    excess = excess_variance(variations)
    if excess == 0:
        return []
    return [
        replace(one, seen=excess * part / sum(parts), noise=0.0) for one, part in zip(variations, parts, strict=True)
    ]


def added_square_reach(variations: Sequence[RunVariation], variance: float, df: float, alpha: float) -> float:
    """What to add to the square of an interval's reach, given the units' variance and degrees of freedom."""
    return max(_reach_of_the_sum(variations, variance, df, alpha), _reach_of_the_runs(variations, alpha))


def _reach_of_the_runs(variations: Sequence[RunVariation], alpha: float) -> float:
    """The runs' own squared t reach, less what noise typically explains.

    A few runs usually show less spread than they have, and that is just when Satterthwaite's rule trusts them most.
    """
    seen = sum(one.seen for one in variations)
    if seen == 0:
        return 0.0

    from scipy.special import chdtri

    pooled_df = sum(one.df for one in variations)
    median_noise = sum(one.noise for one in variations) * float(chdtri(pooled_df, 0.5)) / pooled_df
    df = 1 / sum((one.seen / seen) ** 2 / one.df for one in variations)
    return t_quantile(df, alpha) ** 2 * max(0.0, seen - median_noise)


def _reach_of_the_sum(variations: Sequence[RunVariation], variance: float, df: float, alpha: float) -> float:
    excess = excess_variance(variations)
    if excess == 0:
        return 0.0
    # Satterthwaite's degrees of freedom for the sum. They are never more than the units' own.
    combined = (variance + excess) ** 2 / (variance**2 / df + sum(one.seen**2 / one.df for one in variations))
    combined = max(1.0, min(combined, df))
    return t_quantile(combined, alpha) ** 2 * (variance + excess) - t_quantile(df, alpha) ** 2 * variance


def widened(reach: float, added_square: float) -> float:
    return math.sqrt(reach**2 + added_square) if added_square else reach
