"""Bounds that take their spread from the metric's range, so they hold when few units move."""

import math

import numpy as np

from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.roots import boundary
from evalpair.stats.sums import ClusterSums, Range


def score_bounds(sums: ClusterSums, alpha: float) -> Range:
    """The wider of the bounds for independent units and for counts shrunk by the design effect."""
    end = _tango if sums.paired else _clopper_pearson
    low, high = (end(sums, side, alpha, 1.0, math.inf) for side in (-1, 1))
    if not sums.clustered:
        return low, high
    for_low, for_high = _design_effects(sums)
    return min(low, end(sums, -1, alpha, for_low, sums.df)), max(high, end(sums, 1, alpha, for_high, sums.df))


def bunching_allowance(skew: float, n_moving: float, n_clusters: float, df: float) -> float:
    """A factor on the design effect, fitted to simulations.

    When rare outcomes bunch up, most samples miss the worst clusters and understate the design effect,
    chiefly on the side of their skew. Uneven clusters need less, as their low df already widens the bound.
    """
    return 1 + (df / (n_clusters - 1)) ** 3 * min(1.25, 3 * max(0.0, skew) + 4 / max(1, n_moving))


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


def _design_effects(sums: ClusterSums) -> Range:
    """For the lower and the upper end. Few moving clusters say little, so it leans to its largest value."""
    largest, moving = sums.largest_design_effect, sums.n_moving
    if sums.unit_variance * sums.n_units <= sums.tolerance**2:
        return largest, largest
    doubt = 0.25**moving
    effect = max(1e-9, doubt * largest + (1 - doubt) * sums.se**2 / sums.unit_variance)
    skew = 0.0  # one model's binomial bound already leans with its rate
    if sums.paired and sums.se > sums.tolerance:
        residuals = (sums.sums - sums.sizes * sums.mean) / (np.sqrt(sums.sizes) * sums.se)
        squares = np.square(residuals)
        skew = float((squares * residuals).sum() / squares.sum() ** 1.5)
    for_low, for_high = (
        min(effect * bunching_allowance(side * skew, moving, sums.n_clusters, sums.df), max(effect, largest))
        for side in (-1, 1)
    )
    return for_low, for_high


def _tango(sums: ClusterSums, side: int, alpha: float, design_effect: float, df: float) -> float:
    span = sums.support[1]
    mean = max(-1.0, min(1.0, -side * sums.mean / span))  # mirrored, so that the end sought is the lower
    # Losses not yet seen may fall on the heaviest units, so those set the count. The disagreement rate
    # is the one that gives, at that count, the variance that was seen.
    count = sums.n_units / sums.heaviest
    disagreement = max(abs(mean), min(1.0, count * extreme_variance(sums) + mean**2))
    scale = t_quantile(df, alpha) ** 2 * design_effect / count

    def is_plausible(null: float) -> bool:
        return (mean - null) ** 2 <= scale * null_variance(mean, disagreement, null)

    return -side * span * boundary(is_plausible, mean, -1.0)


def _clopper_pearson(sums: ClusterSums, side: int, alpha: float, design_effect: float, df: float) -> float:
    """Clopper and Pearson's bound on Korn and Graubard's effective count.

    Weighted passes and failures are gamma variables matched on two moments, as in Fay and Feuer, and
    the one further failure that the bound supposes has the heaviest weight.
    """
    from scipy.special import fdtri

    worst, best = sums.support if side < 0 else sums.support[::-1]
    passes = sums.n_units * min(1.0, (sums.mean - worst) / (best - worst))
    square_passes = (sums.square_weighted_sum - worst * sums.square_weight) / (best - worst)
    if passes <= 1e-9 or square_passes <= 0:
        return worst
    shrink = design_effect * (t_quantile(df, alpha) / t_quantile(math.inf, alpha)) ** 2
    extra = shrink * sums.heaviest
    failures = sums.n_units - passes + extra
    failure_variance = shrink * max(0.0, sums.square_weight - square_passes) + extra**2
    ratio = fdtri(2 * passes**2 / (shrink * square_passes), 2 * failures**2 / failure_variance, alpha)
    odds = passes / failures * float(ratio)
    return worst + (best - worst) * odds / (1 + odds)
