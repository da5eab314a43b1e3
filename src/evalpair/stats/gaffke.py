"""Gaffke's bound on a mean: allow for one more value, at the worst end.

Each value, and the further one, gets a random weight from a Dirichlet distribution. The bound is the alpha quantile
of the weighted mean. No weights are drawn: that quantile is the m at which the sum of
Gamma(count) * size * (value - m) is negative with probability alpha, and a saddlepoint gives that probability.
"""

import math
from typing import NamedTuple

import numpy as np

from evalpair.stats.arrays import Floats, check_alpha, runs
from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.roots import falling_root


class Tally(NamedTuple):
    """Values, how many times each was seen, and how much one sighting weighs in the mean."""

    values: Floats
    counts: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Floats, sizes: Floats | None = None) -> "Tally":
        """The entries are sorted, so nothing depends on the order of the rows."""
        if sizes is None:
            values = np.sort(values)
            starts, lengths = runs(values)
            return cls(values[starts], lengths.astype(np.float64), np.broadcast_to(1.0, starts.size))
        order = np.lexsort((sizes, values))
        starts, lengths = runs(values[order], sizes[order])
        return cls(values[order][starts], lengths.astype(np.float64), sizes[order][starts])

    def discounted(self, design_effect: float) -> "Tally":
        return Tally(self.values, self.counts / design_effect, self.sizes)


def unseen_share(n_clusters: int, alpha: float) -> float:
    """How common a kind of cluster can be and still be absent from the sample alpha of the time."""
    check_alpha(alpha)
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}")
    return -math.expm1(math.log(alpha) / n_clusters)


def gaffke_bound(seen: Tally, side: int, further_value: float, further_size: float, alpha: float) -> float:
    """The lower bound if `side` is -1, and the upper if it is 1. The further value lies at or beyond that end."""
    # Mirroring the order too makes swapped models give mirrored bounds to the last bit.
    values, counts, sizes = (column[::-side] for column in seen)
    heights = np.append(0.0, np.maximum(0.0, side * (further_value - values)))
    tallest = float(heights.max())
    if tallest == 0:
        return further_value
    shares = _quantile(heights / tallest, np.append(1.0, counts), np.append(further_size, sizes), alpha)
    return further_value - side * tallest * shares


def _quantile(values: Floats, counts: Floats, sizes: Floats, alpha: float) -> float:
    """The alpha quantile of the randomly weighted mean of values that run from 0 to 1."""
    from scipy.special import betaincinv

    if values.size <= 3 and sizes.min() == sizes.max() and not np.any(values % 1):
        # Two values give a beta distribution, and so exactly Clopper and Pearson's bound.
        return float(betaincinv(counts[values == 1].sum(), counts[values == 0].sum(), alpha))

    masses = counts * sizes
    mean, z = float((masses * values).sum() / masses.sum()), t_quantile(math.inf, alpha)
    error = math.sqrt(float((masses * sizes * np.square(values - mean)).sum())) / float(masses.sum())
    tilt = math.nan

    def excess_evidence(bound: float) -> tuple[float, float]:
        """Barndorff-Nielsen's r* against a mean of `bound`, less the z that alpha needs; and roughly its slope."""
        nonlocal tilt
        terms = sizes * (values - bound)
        tilt = _saddlepoint(terms, counts, tilt)
        terms *= tilt
        root = math.sqrt(max(0.0, 2 * float((counts * np.log1p(terms)).sum())))
        if root < 1e-4:
            return -z, 0.0
        damping = 1 / (1 + terms)
        curvature = math.sqrt(float((counts * np.square(1 - damping)).sum()))
        return root + math.log(curvature / root) / root - z, -tilt * float((masses * damping).sum()) / root

    return falling_root(excess_evidence, 0.0, mean, mean - z * error)


def _saddlepoint(terms: Floats, counts: Floats, start: float) -> float:
    """The tilt at which the sum of counts * terms / (1 + tilt * terms) is zero."""

    def tilted_total(tilt: float) -> tuple[float, float]:
        tilted = terms / (1 + tilt * terms)
        weighted = counts * tilted
        spread = math.sqrt(float((weighted * tilted).sum()))
        return float(weighted.sum()) / spread, -spread

    if math.isnan(start):
        start = float((counts * terms).sum() / (counts * np.square(terms)).sum())
    return falling_root(tilted_total, 0.0, -(1 - 1e-12) / float(terms.min()), start)
