"""The percentile interval from resampling whole clusters. It is reported, and never decides."""

import math

import numpy as np

from evalpair.stats.arrays import Floats, check_alpha, check_resamples
from evalpair.stats.draws import resampled_totals
from evalpair.stats.sums import ClusterSums, Range

TAIL_RESAMPLES = 25


def resamples_for(alpha: float, n_resamples: int) -> int:
    """At least `n_resamples`, and enough that 25 of them lie beyond each bound."""
    check_alpha(alpha)
    check_resamples(n_resamples)
    return max(int(n_resamples), math.ceil(TAIL_RESAMPLES / alpha) - 1)


def percentile_bounds(sums: ClusterSums, alpha: float, n_resamples: int, seed: int) -> Range:
    # Resampling as if the mean were positive makes swapped sides mirror each other exactly.
    sign = -1.0 if sums.mean < 0 else 1.0
    order = np.lexsort((sums.sizes, -sums.sums)) if sums.mean < 0 else slice(None)
    sizes = sums.sizes[order]
    residuals = sign * (sums.sums[order] - sizes * sums.mean)
    is_even = bool(sizes.min() == sizes.max())

    rank = max(1, int(alpha * (n_resamples + 1) + 1e-9))
    shifts = np.empty(0)
    for totals in resampled_totals(np.array([residuals] if is_even else [residuals, sizes]), n_resamples, seed):
        shifts = _tails(shifts, totals[0] / (sums.n_units if is_even else totals[1]), rank)
    low, high = sorted(sums.mean + sign * float(shift) for shift in shifts[[rank - 1, -rank]])
    return low, high


def _tails(kept: Floats, batch: Floats, rank: int) -> Floats:
    """The `rank` lowest and highest values so far, sorted."""
    values = np.sort(np.concatenate((kept, batch)))
    return values if values.size <= 2 * rank else np.concatenate((values[:rank], values[-rank:]))
