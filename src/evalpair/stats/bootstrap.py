"""Percentile and studentized bounds from resampling whole clusters."""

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


def bootstrap_bounds(
    sums: ClusterSums, alpha: float, n_resamples: int, seed: int, *, studentize: bool
) -> tuple[Range, Range]:
    """The percentile interval and the bootstrap-t interval, which is infinite unless asked for."""
    # Resampling as if the mean were positive makes swapped sides mirror each other exactly.
    sign = -1.0 if sums.mean < 0 else 1.0
    order = np.lexsort((sums.sizes, -sums.sums)) if sums.mean < 0 else slice(None)
    n = sums.sizes[order]
    e = sign * (sums.sums[order] - n * sums.mean)
    is_even = bool(n.min() == n.max())
    columns = [e] if is_even else [e, n]
    if studentize:
        columns += [e * e] if is_even else [e * e, e * n, n * n]

    rank = max(1, int(alpha * (n_resamples + 1) + 1e-9))
    shifts = pivots = np.empty(0)
    for totals in resampled_totals(np.array(columns), n_resamples, seed):
        shift = totals[0] / (sums.n_units if is_even else totals[1])
        shifts = _tails(shifts, shift, rank)
        if studentize:
            if is_even:
                squares, spread = totals[1], totals[1] - totals[0] ** 2 / n.size
            else:
                squares, spread = totals[2], totals[2] - 2 * shift * totals[3] + shift**2 * totals[4]
            # A resample of equal clusters has no spread but for rounding: its pivot is infinite.
            spread[spread <= 1e-12 * squares] = 0
            with np.errstate(divide="ignore", invalid="ignore"):
                pivot = np.where(np.abs(shift) <= sums.tolerance, 0, totals[0] / np.sqrt(spread))
            pivots = _tails(pivots, pivot, rank)

    def ends(tails: Floats, scale: float) -> Range:
        low, high = sorted(sums.mean + sign * scale * float(tail) for tail in tails[[rank - 1, -rank]])
        return low, high

    plain_error = math.sqrt(float(np.square(e).sum())) / sums.n_units
    return ends(shifts, 1), ends(pivots, -plain_error) if studentize else (-math.inf, math.inf)


def _tails(kept: Floats, batch: Floats, rank: int) -> Floats:
    """The `rank` lowest and highest values so far, sorted."""
    values = np.sort(np.concatenate((kept, batch)))
    return values if values.size <= 2 * rank else np.concatenate((values[:rank], values[-rank:]))
