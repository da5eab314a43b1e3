"""What more data like this would show. Serves both `power` and a decision's next step."""

from dataclasses import dataclass

from evalpair import stats
from evalpair.analysis.estimates import Estimate


@dataclass(frozen=True)
class Prospect:
    """A gate as `evalpair.stats` plans for it, with higher as better."""

    design: stats.Design
    test: str
    margin: float | tuple[float, float] | None
    alpha: float

    @classmethod
    def of_test(cls, estimate: Estimate, delta: float | None = None) -> "Prospect":
        """`delta` replaces the difference that was observed."""
        sign, rule = estimate.treated.pairs.sign, estimate.treated.pairs.rule
        design = stats.Design.from_pilot(
            estimate.bounded_sums, difference=sign * (estimate.delta if delta is None else delta)
        )
        limits = sorted(sign * limit for limit in estimate.limits if limit is not None)
        if rule.test == "equivalence":
            return cls(design, rule.test, (limits[0], limits[1]), estimate.alpha)
        return cls.above(design, limits[0], estimate.alpha)

    @classmethod
    def above(cls, design: stats.Design, limit: float, alpha: float) -> "Prospect":
        if limit < 0:
            return cls(design, "non_inferiority", -limit, alpha)
        return cls(design, "floor", limit, alpha) if limit else cls(design, "superiority", None, alpha)

    @classmethod
    def of_floor(cls, estimate: Estimate) -> "Prospect":
        sign, limit = estimate.treated.pairs.sign, estimate.treated.pairs.rule.own_limit
        assert estimate.own_sums and limit is not None
        design = stats.Design.from_pilot(estimate.own_sums, higher_is_better=sign > 0)
        return cls(design, "floor", sign * limit, estimate.alpha)

    def power_at(self, n_units: int) -> float:
        return stats.power_at(self.design, n_units, test=self.test, margin=self.margin, alpha=self.alpha)

    def size_needed(self, power: float) -> stats.SampleSize | None:
        return stats.size_needed(
            self.design, test=self.test, margin=self.margin, alpha=self.alpha, power=power
        )

    def smallest_margin(self, n_units: int, power: float) -> float | None:
        test = "equivalence" if self.test == "equivalence" else "non_inferiority"
        return stats.smallest_margin(self.design, n_units, test=test, alpha=self.alpha, power=power)
