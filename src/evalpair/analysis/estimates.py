"""A mean delta, with the resampling that it is waiting for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from evalpair import stats
from evalpair.analysis.treatments import Treated
from evalpair.hashing import digest
from evalpair.plan import Plan
from evalpair.tables import Row

Answer = TypeVar("Answer")


@dataclass(eq=False)
class Calculation(Generic[Answer]):
    """`call` holds only arrays and a function of `evalpair.stats`, so any worker can run it."""

    kind: Literal["permutation", "bootstrap"]
    size: int
    call: Callable[[], Answer]
    answer: Answer = field(init=False)


class Estimate:
    def __init__(self, plan: Plan, treated: Treated, *, is_slice: bool = False) -> None:
        pairs, rule = treated.pairs, treated.pairs.rule
        self.treated = treated
        self.alpha = plan.alpha_per_test
        self.baseline_mean, self.candidate_mean = (treated.mean(treated.baseline), treated.mean(treated.candidate))
        # Names of datasets and models stay out of the seed: the same scores give the same numbers anywhere.
        draws: dict[str, Any] = {
            "n_resamples": plan.resamples,
            "seed": int(digest(plan.seed, rule.name.casefold()), 16),
        }
        shape: dict[str, Any] = {"clusters": treated.clusters, "weights": treated.weights}
        scale: dict[str, Any] = {"value_range": pairs.value_range, "pass_fail": pairs.pass_fail}

        def bound(sums: stats.ClusterSums) -> Calculation[stats.Interval]:
            call = partial(stats.bound, sums, alpha=self.alpha, method=rule.interval, **draws)
            return Calculation("bootstrap", sums.n_clusters, call)

        self.sums = self.bounded_sums = stats.summarize(treated.baseline, treated.candidate, **shape, **scale)
        self._shift = 0.0
        if rule.relative_limit is not None and not is_slice:
            # Fieller's method: the limit moves with the baseline's mean, so it goes inside the interval.
            at_the_limit = treated.baseline_at_the_limit
            self.bounded_sums = stats.summarize(at_the_limit, treated.candidate, pass_fail=False, **shape)
            self._shift = rule.relative_limit * self.baseline_mean
        flips = {**draws, "n_resamples": stats.resamples_for(self.alpha, plan.resamples)}
        self._flip = Calculation("permutation", self.sums.n_clusters, partial(stats.sign_flip, self.sums, **flips))
        self._bound = bound(self.bounded_sums)
        self.own_sums = self._own_bound = None
        if rule.own_limit is not None and not is_slice:
            self.own_sums = stats.summarize_scores(treated.candidate, **shape, **scale)
            self._own_bound = bound(self.own_sums)

    def calculations_for(self, *, test: bool, floor: bool) -> Iterator[Calculation[Any]]:
        if test:
            yield from (self._flip, self._bound)
        if floor and self._own_bound:
            yield self._own_bound

    @property
    def delta(self) -> float:
        return self.sums.mean

    @property
    def test(self) -> stats.PermutationResult:
        return self._flip.answer

    @property
    def p_better(self) -> float:
        return self.test.p_greater if self.treated.pairs.sign > 0 else self.test.p_less

    @property
    def interval(self) -> stats.Interval:
        found, shift = self._bound.answer, self._shift
        ends = (found.low, found.high, found.bootstrap_low, found.bootstrap_high)
        low, high, bootstrap_low, bootstrap_high = (end + shift for end in ends)
        return stats.Interval(self.delta, low, high, found.method, bootstrap_low, bootstrap_high, found.n_resamples)

    @property
    def own_interval(self) -> stats.Interval:
        assert self._own_bound
        return self._own_bound.answer

    @property
    def turned(self) -> tuple[float, float]:
        """The interval, with higher as better."""
        low, high = self.interval.low, self.interval.high
        return (low, high) if self.treated.pairs.sign > 0 else (-high, -low)

    @property
    def limits(self) -> tuple[float | None, float | None]:
        pairs = self.treated.pairs
        return (None, self._shift) if pairs.rule.relative_limit is not None else pairs.rule.limits(pairs.sign)

    @property
    def own_limits(self) -> tuple[float | None, float | None]:
        rule = self.treated.pairs.rule
        return rule.floor, rule.ceiling

    def row(self) -> Row:
        return {
            "n_units": self.sums.n_units,
            "baseline_mean": self.baseline_mean,
            "candidate_mean": self.candidate_mean,
            "delta": self.delta,
            "ci_low": self.interval.low,
            "ci_high": self.interval.high,
            "p_value": self.test.p_value,
        }
