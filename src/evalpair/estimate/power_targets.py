"""What more data like this would show. Serves both `power` and a decision's next step."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalpair import stats
from evalpair.errors import PlanError
from evalpair.estimate.estimates import Bounded, SummarizedScores
from evalpair.stats.bounds import method_for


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
        design = _design(estimate.difference, sign, difference)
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
        assert estimate.own and limit is not None
        design = _design(estimate.own, sign)
        return cls(design, "floor", sign * limit, estimate.alpha)

    def power_at(self, n_units: int) -> float:
        return stats.power_at(self.design, n_units, test=self.test, margin=self.margin, alpha=self.alpha)

    def size_needed(self, power: float) -> stats.SampleSize | None:
        return stats.size_needed(self.design, test=self.test, margin=self.margin, alpha=self.alpha, power=power)

    def smallest_margin(self, n_units: int, power: float) -> float | None:
        test = "equivalence" if self.test == "equivalence" else "non_inferiority"
        return stats.smallest_margin(self.design, n_units, test=test, alpha=self.alpha, power=power)


def shows_its_spread(bounded: Bounded) -> bool:
    """An estimated interval takes its width from the sample, so a pilot in which nothing varies can't size it."""
    return (
        method_for(bounded.sums, bounded.method) not in ("estimated", "none")
        or bounded.sums.se > bounded.sums.tolerance
    )


def _design(bounded: Bounded, sign: int, difference: float | None = None) -> stats.Design:
    return stats.Design.from_pilot(
        bounded.sums, higher_is_better=sign > 0, difference=difference, interval=bounded.method, runs=bounded.runs
    )
