"""Descriptive paired intervals for ratios and quantiles, as cost and latency tables need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evalpair.stats.arrays import (
    Floats,
    Integers,
    as_scores,
    check_alpha,
    cluster_codes,
    cluster_sizes,
    cluster_totals,
    total,
)
from evalpair.stats.cluster_t import degrees_of_freedom, t_quantile
from evalpair.stats.sums import ROUNDING, Range

UNDEFINED = (math.nan, math.nan)


@dataclass(frozen=True)
class Change:
    """Bounds on candidate - baseline and on candidate / baseline - 1. NaN where undefined."""

    baseline: float
    candidate: float
    low: float = math.nan
    high: float = math.nan
    relative_low: float = math.nan
    relative_high: float = math.nan


def ratio_change(
    baseline_top: ArrayLike,
    baseline_bottom: ArrayLike,
    candidate_top: ArrayLike,
    candidate_bottom: ArrayLike,
    clusters: ArrayLike | None = None,
    alpha: float = 0.025,
) -> Change:
    """The change in sum(top) / sum(bottom), such as cost per success, by the cluster jackknife."""
    check_alpha(alpha)
    top = as_scores(baseline_top, "baseline_top")
    n = top.size
    codes = cluster_codes(clusters, n)
    before, before_influence = _ratio(top, as_scores(baseline_bottom, "baseline_bottom", n), codes)
    after, after_influence = _ratio(
        as_scores(candidate_top, "candidate_top", n), as_scores(candidate_bottom, "candidate_bottom", n), codes
    )
    if before_influence is None or after_influence is None:
        return Change(before, after)
    se = math.sqrt(total(np.square(after_influence - before_influence)))
    if se <= ROUNDING * max(abs(before), abs(after)):
        return Change(before, after)
    t = _critical_value(cluster_sizes(codes, n), alpha)
    relative = UNDEFINED
    if before > 0 and after > 0:
        half_width = min(700, t * math.sqrt(total(np.square(after_influence / after - before_influence / before))))
        relative = after / before * math.exp(-half_width) - 1, after / before * math.exp(half_width) - 1
    return Change(before, after, after - before - t * se, after - before + t * se, *relative)


def quantile_change(
    baseline: ArrayLike, candidate: ArrayLike, clusters: ArrayLike | None = None, q: float = 0.5, alpha: float = 0.025
) -> Change:
    """The change in a quantile: Woodruff's interval for each model, joined by Zou and Donner's MOVER."""
    check_alpha(alpha)
    if not 0 < q < 1:
        raise ValueError(f"q must be between 0 and 1, not {q}")
    first = as_scores(baseline, "baseline")
    sides = first, as_scores(candidate, "candidate", first.size)
    before, after = (quantile_bounds(side, clusters, q, alpha) for side in sides)
    correlation = _correlation(before, after)
    low, high = _difference(before[:3], after[:3], correlation)
    if low == high:
        return Change(before.value, after.value)
    logs = [[math.log(end) if end > 0 else math.nan for end in side[:3]] for side in (before, after)]
    log_low, log_high = _difference(logs[0], logs[1], correlation)
    return Change(before.value, after.value, low, high, math.expm1(log_low), math.expm1(log_high))


class QuantileBounds(NamedTuple):
    """An end is NaN where the quantile may lie beyond the sample's finite values."""

    low: float
    value: float
    high: float
    influence: Floats  # each cluster's, on the share of values below the quantile
    variance: float  # of that share
    n_units: int


def quantile_bounds(values: Floats, clusters: ArrayLike | None, q: float, alpha: float) -> QuantileBounds:
    n, finite = values.size, values[np.isfinite(values)]
    codes = cluster_codes(clusters, n)
    sizes = cluster_sizes(codes, n)
    value = float(np.quantile(np.clip(values, finite.min(), finite.max()), q))
    if sizes.size == 1:
        return QuantileBounds(math.nan, value, math.nan, np.zeros(1), 1.0, n)
    below = (values <= value).astype(np.float64)
    influence = (cluster_totals(below, codes) - sizes * below.mean()) / (n - sizes)
    variance = max(total(np.square(influence)), q * (1 - q) / n)
    low, high = _order_statistics(values, q, _critical_value(sizes, alpha) * math.sqrt(variance), alpha)
    low = math.nan if low == -math.inf else float(np.minimum(low, finite.max()))
    high = math.nan if high == math.inf else float(np.maximum(high, finite.min()))
    return QuantileBounds(low, value, high, influence, variance, n)


def quantile_difference(before: QuantileBounds, after: QuantileBounds) -> Range:
    return _difference(before[:3], after[:3], _correlation(before, after))


def _correlation(before: QuantileBounds, after: QuantileBounds) -> float:
    # Adding 1 / n^2 counts one extra disagreement, so that a few tail units cannot give a correlation of 1.
    spread = math.sqrt(before.variance * after.variance) + 1 / (before.n_units * after.n_units)
    return total(before.influence * after.influence) / spread


def _ratio(top: Floats, bottom: Floats, codes: Integers | None) -> tuple[float, Floats | None]:
    """The ratio, and each cluster's influence: the ratio minus its value without that cluster."""
    if bottom.min() < 0:
        raise ValueError("the bottom of a ratio must not be negative")
    whole = total(bottom)
    if whole == 0:
        return math.nan, None
    ratio, bottoms = total(top) / whole, cluster_totals(bottom, codes)
    if bottoms.max() >= whole:
        return ratio, None
    return ratio, (cluster_totals(top, codes) - ratio * bottoms) / (whole - bottoms)


def _critical_value(sizes: Floats, alpha: float) -> float:
    ordered = np.sort(sizes)
    return t_quantile(degrees_of_freedom(ordered / ordered.sum(), ordered), alpha)


def _order_statistics(values: Floats, q: float, half_width: float, alpha: float) -> Range:
    """The values at shares q - half_width and q + half_width; NaN where the quantile may lie beyond the sample."""
    n, ordered = values.size, np.sort(values)
    first, last = math.floor(n * (q - half_width) + 0.5), math.ceil(n * (q + half_width) + 0.5)
    return (
        float(ordered[max(first, 1) - 1]) if (1 - q) ** n <= alpha else math.nan,
        float(ordered[min(last, n) - 1]) if q**n <= alpha else math.nan,
    )


def _difference(before: Sequence[float], after: Sequence[float], correlation: float) -> Range:
    """Bound after - before, from each one's low end, value and high end."""

    def half_width(a: float, b: float) -> float:
        return math.sqrt(abs(a * a + b * b - 2 * correlation * a * b))

    change = after[1] - before[1]
    return (
        change - half_width(after[1] - after[0], before[2] - before[1]),
        change + half_width(after[2] - after[1], before[1] - before[0]),
    )
