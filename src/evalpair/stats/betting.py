"""A bound that assumes only a known range and independent clusters.

To rule out a mean m, stake a fixed fraction on each cluster's mean lying above it, in proportion to the
cluster's size. If m is the size-weighted true mean, the expected final wealth is at most 1 (the
geometric mean of the expected returns is at most their arithmetic mean), so by Markov's inequality the
wealth reaches 1 / alpha at most alpha of the time. Fixed stakes make the order of the clusters
irrelevant; averaging over several stakes adapts to the spread.
"""

import math

import numpy as np

from evalpair.stats.arrays import Floats, check_alpha, runs
from evalpair.stats.roots import boundary
from evalpair.stats.sums import ClusterSums, Range

STAKE_RATIO = 2.5


def unseen_share(n_clusters: int, alpha: float) -> float:
    """How common a kind of cluster can be and still be absent from the sample alpha of the time."""
    check_alpha(alpha)
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}")
    return -math.expm1(math.log(alpha) / n_clusters)


def betting_bounds(sums: ClusterSums, alpha: float) -> Range:
    bottom, top = sums.support
    span = top - bottom
    starts, lengths = runs(sums.sums, sums.sizes)
    sizes, counts = sums.sizes[starts], lengths.astype(np.float64)
    means = np.clip((sums.sums[starts] / sizes - bottom) / span, 0, 1)
    exposure = sizes / sizes.max()
    return (
        bottom + span * _lower(means, exposure, counts, alpha),
        top - span * _lower(1 - means, exposure, counts, alpha),
    )


def _lower(means: Floats, exposure: Floats, counts: Floats, alpha: float) -> float:
    seen = float((counts * exposure * means).sum() / (counts * exposure).sum())
    if seen <= 0:
        return 0.0
    # From nearly everything down to about the best stake for the widest possible spread.
    smallest = math.sqrt(2 * math.log(1 / alpha) / float((counts * exposure**2).sum()))
    n_stakes = 1 + max(0, round(-math.log(smallest) / math.log(STAKE_RATIO)))
    stakes = [0.99 / STAKE_RATIO**step for step in range(n_stakes)]

    def is_plausible(mean: float) -> bool:
        returns = exposure * (means / mean - 1)
        log_wealth = [(counts * np.log1p(stake * returns)).sum() for stake in stakes]
        return bool(np.logaddexp.reduce(log_wealth) < math.log(n_stakes / alpha))

    return boundary(is_plausible, seen, 0.0, steps=30)
