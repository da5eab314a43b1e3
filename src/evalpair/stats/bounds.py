"""The interval that decides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalpair.stats.arrays import check_alpha
from evalpair.stats.bootstrap import percentile_bounds, resamples_for
from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.gaffke import Tally, gaffke_bound
from evalpair.stats.sums import ClusterSums, Range, summarize, summarize_scores
from evalpair.stats.whole_runs import RunVariation, added_square_reach, widened

METHODS = ("default", "distribution_free", "estimated")
# These two widen what no range can guarantee: an extrapolated value, and a claim about clusters that weren't seen.
LEAN_ALLOWANCE = 3
BUNCH_ALLOWANCE = 2


@dataclass(frozen=True)
class Bounds:
    """Each end is a one-sided bound at alpha."""

    estimate: float
    low: float
    high: float
    method: str  # gaffke, distribution_free, estimated, or none with infinite ends


@dataclass(frozen=True)
class Interval(Bounds):
    """Bounds, with the percentile bootstrap's ends beside them for comparison."""

    bootstrap_low: float
    bootstrap_high: float
    n_resamples: int


def interval(
    baseline: ArrayLike,
    candidate: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    alpha: float = 0.025,
    n_resamples: int = 10_000,
    seed: int = 0,
    value_range: Range | None = None,
    method: str = "default",
) -> Interval:
    """Bound the mean of candidate minus baseline. Alpha is one-sided: 0.025 gives a 95% interval."""
    sums = summarize(baseline, candidate, clusters, value_range=value_range)
    return _with_bootstrap(sums, alpha, n_resamples, seed, method)


def mean_interval(
    values: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    value_range: Range | None = None,
    pass_fail: bool | None = None,
    alpha: float = 0.025,
    n_resamples: int = 10_000,
    seed: int = 0,
    method: str = "default",
) -> Interval:
    """Bound one model's own mean score, for an absolute floor or ceiling."""
    sums = summarize_scores(values, clusters, weights=weights, value_range=value_range, pass_fail=pass_fail)
    return _with_bootstrap(sums, alpha, n_resamples, seed, method)


def _with_bootstrap(sums: ClusterSums, alpha: float, n_resamples: int, seed: int, method: str) -> Interval:
    n_resamples = resamples_for(alpha, n_resamples)
    found = bound(sums, alpha=alpha, method=method)
    ends = (found.low, found.high) if found.method == "none" else percentile_bounds(sums, alpha, n_resamples, seed)
    return Interval(found.estimate, found.low, found.high, found.method, *ends, n_resamples)


def bound(sums: ClusterSums, *, alpha: float, method: str = "default", runs: Sequence[RunVariation] = ()) -> Bounds:
    """Bound the mean of summarized scores, with no resampling and never with zero width."""
    check_alpha(alpha)
    method = method_for(sums, method)
    if method == "none":
        return Bounds(sums.mean, -math.inf, math.inf, method)
    added = added_square_reach(runs, sums.se**2, sums.df, alpha)
    ends = []
    for side, limit in zip((-1, 1), sums.support, strict=True):
        reach = widened(side * (_end(sums, side, alpha, method) - sums.mean), added)
        end = sums.mean + side * reach
        ends.append(limit if sums.bounded and side * end > side * limit else end)
    return Bounds(sums.mean, ends[0], ends[1], method)


def method_for(sums: ClusterSums, asked: str) -> str:
    if asked not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {asked!r}")
    if asked == "distribution_free" and not sums.bounded:
        raise ValueError("a distribution-free interval needs a bounded metric; declare its range")
    if sums.n_clusters == 1 or (sums.constant and not sums.bounded):
        return "none"
    if asked == "distribution_free":
        return asked
    # A sample of plain passes and failures has no smaller move to extrapolate from than the worst one.
    return "gaffke" if sums.bounded and (asked == "default" or sums.all_or_nothing) else "estimated"


def _end(sums: ClusterSums, side: int, alpha: float, method: str) -> float:
    limit = sums.support[side > 0]
    if method == "distribution_free" and sums.clustered:
        clusters = Tally.of(sums.sums / sums.sizes, sums.sizes)
        return gaffke_bound(clusters, side, limit, float(sums.sizes.max()), alpha)
    further = extrapolated_value(sums, side) if method == "estimated" else limit
    effect, further_size = 1.0, sums.heaviest
    if sums.clustered:
        effect = design_effect(sums, alpha)
        # Under a guarantee the further value is one effective unit. An extrapolated one is a single real unit.
        further_size /= effect if method == "estimated" else 1
        further_size += _bunching(sums, side) / max(abs(further - sums.mean), sums.tolerance, 1e-300) / effect
    end = gaffke_bound(sums.units.discounted(effect), side, further, further_size, alpha)
    if method == "estimated":  # a bound can't pass its further value, which in a tiny sample is too near
        end = sums.mean + side * max(side * (end - sums.mean), t_quantile(sums.df, alpha) * sums.se)
    return end


def extrapolated_value(sums: ClusterSums, side: int) -> float:
    """The further value where no range gives one: beyond the sample, above all on the side where it leans."""
    below, above = sums.mean - float(sums.units.values[0]), float(sums.units.values[-1]) - sums.mean
    largest, limit = max(below, above), sums.support[side > 0]
    if largest <= sums.tolerance:  # with no spread to go by, allow for a unit that doesn't move, or moves fully
        return sums.mean + side * abs(sums.mean) if sums.paired and sums.mean else limit
    value = sums.mean + side * largest * (1 + LEAN_ALLOWANCE * sums.leans[side > 0])
    return limit if sums.bounded and side * value > side * limit else value


def design_effect(sums: ClusterSums, alpha: float) -> float:
    """How many clustered units are worth one independent unit: Korn and Graubard's effective count."""
    effect = sums.largest_design_effect
    if sums.unit_variance * sums.n_units > sums.tolerance**2:
        doubt = 0.25**sums.n_moving  # a few moving clusters say little about how alike their units are
        effect = doubt * effect + (1 - doubt) * sums.se**2 / sums.unit_variance
    return max(1.0, effect * (t_quantile(sums.df, alpha) / t_quantile(math.inf, alpha)) ** 2)


def _bunching(sums: ClusterSums, side: int) -> float:
    """How far the clusters' totals lean toward this side. Where losses come in bunches, so may the next one."""
    residuals = (sums.sums - sums.sizes * sums.mean) / np.sqrt(sums.sizes)
    lean = side * float(residuals.max() + residuals.min())
    evenness = sums.df / (sums.n_clusters - 1)  # uneven clusters are already allowed for, by their low df
    return BUNCH_ALLOWANCE * evenness**2 * max(0.0, lean) * math.sqrt(float(np.median(sums.sizes)))
