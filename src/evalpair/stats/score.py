"""Bounds that take their spread from the metric's range, so they hold when few units move."""

import math

import numpy as np

from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.roots import boundary
from evalpair.stats.sums import ClusterSums, Range


def score_bounds(sums: ClusterSums, alpha: float) -> Range:
    """The wider of the bounds for independent units and for counts shrunk by the design effect."""
    bounds = _tango if sums.paired else _clopper_pearson
    low, high = bounds(sums, alpha, 1.0, math.inf)
    if not sums.clustered:
        return low, high
    cluster_low, cluster_high = bounds(sums, alpha, _design_effect(sums), sums.df)
    return min(low, cluster_low), max(high, cluster_high)


def null_variance(mean: float, disagreement: float, null: float) -> float:
    """A pass/fail delta's variance at the likeliest rates whose difference is `null` (Tango 1998)."""
    losses = (disagreement - mean) / 2
    b = (2 - mean) * null - disagreement
    likeliest_losses = (math.sqrt(max(0.0, b * b + 8 * losses * null * (1 - null))) - b) / 4
    return max(0.0, 2 * likeliest_losses + null * (1 - null))


def extreme_variance(sums: ClusterSums) -> float:
    """The variance of the mean delta, in ranges, if every gain and loss were all or nothing."""
    span = sums.support[1]
    mean = sums.mean / span
    squares = (sums.square_weighted_size - 2 * mean * sums.square_weighted_sum) / span
    return max(0.0, squares + mean**2 * sums.square_weight) / sums.n_units**2


def _design_effect(sums: ClusterSums) -> float:
    """Few moving clusters say little about it, so it is drawn toward its largest value."""
    if sums.unit_variance * sums.n_units <= sums.tolerance**2:
        return sums.largest_design_effect
    resting_levels = (0.0,) if sums.paired else sums.support
    moving = min(
        int(np.count_nonzero(np.abs(sums.sums - level * sums.sizes) > sums.tolerance * sums.sizes))
        for level in resting_levels
    )
    doubt = 0.25**moving
    return max(1e-9, doubt * sums.largest_design_effect + (1 - doubt) * sums.se**2 / sums.unit_variance)


def _tango(sums: ClusterSums, alpha: float, design_effect: float, df: float) -> Range:
    span = sums.support[1]
    mean = max(-1.0, min(1.0, sums.mean / span))
    # Losses not yet seen may fall on the heaviest units, so those set the count. The disagreement rate
    # is the one that gives, at that count, the variance that was seen.
    count = sums.n_units / sums.heaviest
    disagreement = max(abs(mean), min(1.0, count * extreme_variance(sums) + mean**2))
    scale = t_quantile(df, alpha) ** 2 * design_effect / count

    def lower(seen: float) -> float:
        return boundary(
            lambda null: (seen - null) ** 2 <= scale * null_variance(seen, disagreement, null), seen, -1.0
        )

    return span * lower(mean), -span * lower(-mean)


def _clopper_pearson(sums: ClusterSums, alpha: float, design_effect: float, df: float) -> Range:
    """Clopper and Pearson's bounds on Korn and Graubard's effective count.

    Weighted passes and failures are gamma variables matched on two moments, as in Fay and Feuer, and
    the one further failure that the bound supposes has the heaviest weight.
    """
    from scipy.special import fdtri

    bottom, top = sums.support
    span, n = top - bottom, sums.n_units
    shrink = design_effect * (t_quantile(df, alpha) / t_quantile(math.inf, alpha)) ** 2
    passes = n * min(1.0, max(0.0, (sums.mean - bottom) / span))
    square_passes = (sums.square_weighted_sum - bottom * sums.square_weight) / span

    def lower(good: float, square_good: float) -> float:
        if good <= 1e-9 or square_good <= 0:
            return 0.0
        extra = shrink * sums.heaviest
        bad = n - good + extra
        bad_variance = shrink * max(0.0, sums.square_weight - square_good) + extra**2
        odds = (
            good / bad * float(fdtri(2 * good**2 / (shrink * square_good), 2 * bad**2 / bad_variance, alpha))
        )
        return odds / (1 + odds)

    return (
        bottom + span * lower(passes, square_passes),
        top - span * lower(n - passes, sums.square_weight - square_passes),
    )
