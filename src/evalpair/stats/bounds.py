"""The interval that decides."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from evalpair.stats.betting import betting_bounds
from evalpair.stats.bootstrap import bootstrap_bounds, resamples_for
from evalpair.stats.cluster_t import t_quantile
from evalpair.stats.score import score_bounds
from evalpair.stats.sums import ClusterSums, Range, summarize, summarize_scores

METHODS = ("default", "distribution_free")


@dataclass(frozen=True)
class Interval:
    """Each end is a one-sided bound at alpha. The percentile bootstrap's ends are only for comparison."""

    estimate: float
    low: float
    high: float
    method: str  # score, t_bootstrap_score, distribution_free, or none with infinite ends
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
    return bound(sums, alpha=alpha, n_resamples=n_resamples, seed=seed, method=method)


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
    return bound(sums, alpha=alpha, n_resamples=n_resamples, seed=seed, method=method)


def bound(sums: ClusterSums, *, alpha: float, n_resamples: int, seed: int, method: str = "default") -> Interval:
    """Bound the mean of summarized scores; never with zero width."""
    n_resamples = resamples_for(alpha, n_resamples)
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if method == "distribution_free" and not sums.bounded:
        raise ValueError("a distribution-free interval needs a bounded metric; declare its range")
    if sums.n_clusters == 1 or (sums.constant and not sums.bounded):
        return Interval(sums.mean, -math.inf, math.inf, "none", -math.inf, math.inf, n_resamples)

    studentize = method == "default" and not sums.pass_fail and sums.se > sums.tolerance
    percentile, studentized = bootstrap_bounds(sums, alpha, n_resamples, seed, studentize=studentize)
    if method == "distribution_free":
        low, high = betting_bounds(sums, alpha)
    else:
        method = "t_bootstrap_score" if studentize else "score"
        low, high = score_bounds(sums, alpha)
    if studentize:
        low, high = _combined(sums, alpha, studentized, (low, high))
    return Interval(sums.mean, low, high, method, *percentile, n_resamples)


def _combined(sums: ClusterSums, alpha: float, studentized: Range, score: Range) -> Range:
    """Never narrower than the cluster t. The bootstrap-t follows skew; the score bound reins it in."""
    t_reach = t_quantile(sums.df, alpha) * sums.se
    residuals = sums.sums - sums.sizes * sums.mean
    lean = float(residuals.max() + residuals.min()) / sums.n_units
    sparseness = min(1.0, 2 / max(1, sums.n_moving) - 2 / sums.n_clusters)

    def end(side: int, studentized_end: float, score_end: float) -> float:
        score_reach = side * (score_end - sums.mean)
        # A sample tends to understate its longer tail, so that side gets half of the tail's excess.
        skewed_reach = side * (studentized_end - sums.mean) + max(0.0, side * lean) / 2
        reach = max(t_reach, min(skewed_reach, score_reach))
        # When few clusters move, the size of the next move is poorly known: lean toward the range.
        return sums.mean + side * (reach + sparseness * max(0.0, score_reach - reach))

    low, high = end(-1, studentized[0], score[0]), end(1, studentized[1], score[1])
    return (max(low, sums.support[0]), min(high, sums.support[1])) if sums.bounded else (low, high)
