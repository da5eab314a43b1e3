"""What more data like this would show. Serves both `power` and a decision's next step."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from evalpair import stats
from evalpair.errors import PlanError
from evalpair.estimate.estimates import Estimate, SummarizedScores
from evalpair.stats.cluster_t import t_quantile

FEW_MOVING = 10


@dataclass(frozen=True)
class PowerTarget:
    """A gate as `evalpair.stats` plans for it, with higher as better."""

    design: stats.Design
    test: str
    margin: float | tuple[float, float] | None
    alpha: float

    @classmethod
    def of_test(cls, estimate: SummarizedScores, delta: float | None = None) -> "PowerTarget":
        """`delta` replaces the difference that was observed."""
        sign = estimate.treated.pairs.sign
        difference = sign * (estimate.delta if delta is None else delta)
        if estimate.sums.pass_fail and abs(difference) > 1:
            raise PlanError(f"Pass rates can't differ by {abs(difference):g}. Give a share: 0.02, not 2.")
        design = stats.Design.from_pilot(estimate.bounded_sums, difference=difference)
        return cls.within(design, estimate.limits, sign, estimate.alpha)

    @classmethod
    def within(cls, design: stats.Design, limits: Iterable[float | None], sign: int, alpha: float) -> "PowerTarget":
        least, *most = sorted(sign * limit for limit in limits if limit is not None)
        if most:
            return cls(design, "equivalence", (least, most[0]), alpha)
        if least < 0:
            return cls(design, "non_inferiority", -least, alpha)
        return cls(design, "floor", least, alpha) if least else cls(design, "superiority", None, alpha)

    @classmethod
    def of_floor(cls, estimate: SummarizedScores) -> "PowerTarget":
        sign, limit = estimate.treated.pairs.sign, estimate.treated.pairs.rule.own_limit
        assert estimate.own_sums and limit is not None
        design = stats.Design.from_pilot(estimate.own_sums, higher_is_better=sign > 0)
        return cls(design, "floor", sign * limit, estimate.alpha)

    def power_at(self, n_units: int) -> float:
        return stats.power_at(self.design, n_units, test=self.test, margin=self.margin, alpha=self.alpha)

    def size_needed(self, power: float) -> stats.SampleSize | None:
        return stats.size_needed(self.design, test=self.test, margin=self.margin, alpha=self.alpha, power=power)

    def smallest_margin(self, n_units: int, power: float) -> float | None:
        test = "equivalence" if self.test == "equivalence" else "non_inferiority"
        return stats.smallest_margin(self.design, n_units, test=test, alpha=self.alpha, power=power)


def shows_its_spread(sums: stats.ClusterSums) -> bool:
    """Where few scores move, the interval takes its width from the metric's range instead."""
    return sums.pass_fail or (sums.se > sums.tolerance and sums.n_moving >= min(FEW_MOVING, sums.n_clusters / 2))


def growth_for_the_range(estimate: Estimate, power: float, of_floor: bool) -> float:
    """The multiple of the present data needed by an interval that leans on the metric's range; else 0.

    A design knows only the scores' spread. That part of the interval shrinks with the root of n, and the
    part that allows for unseen scores with n itself. The factors are set by simulation.
    """
    rule = estimate.treated.pairs.rule
    if of_floor and estimate.own_sums:
        sums, interval, limits = estimate.own_sums, estimate.own_interval, estimate.own_limits
    else:
        sums, interval, limits = estimate.bounded_sums, estimate.interval, estimate.limits
    if rule.interval != "distribution_free" and shows_its_spread(sums):
        return 0.0
    error = sums.se
    if rule.interval != "distribution_free" and error <= sums.tolerance:  # a constant is bounded as a rate would be
        rest, top = 0.0 if sums.paired else sums.support[0], sums.support[1]
        rise = abs(sums.mean - rest)
        error = math.sqrt(max(0.0, rise * (top - rest - rise)) / sums.n_clusters)
    z_alpha, z_power = t_quantile(math.inf, estimate.alpha), t_quantile(math.inf, 1 - power)
    for_spread = (z_alpha + 1.4 if rule.interval == "distribution_free" else z_alpha) * error
    growths = []
    for end, limit in zip((interval.low, interval.high), limits, strict=True):
        if limit is not None:
            room, by_root = abs(limit - interval.estimate), for_spread + z_power * error
            by_size = 1.5 * max(0.0, abs(end - interval.estimate) - for_spread)
            growths.append(((by_root + math.sqrt(by_root**2 + 4 * by_size * room)) / (2 * room)) ** 2)
    return max(growths)
