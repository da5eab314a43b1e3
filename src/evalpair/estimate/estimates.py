"""One difference between the models, before and after resampling."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, Literal, TypedDict, TypeVar

from evalpair import stats
from evalpair.estimate.treatments import TreatedScores
from evalpair.hashing import digest
from evalpair.plan import Plan

Answer = TypeVar("Answer")
# The estimate in `results`, another that a pass must hold under, one that only informs, or a slice.
Role = Literal["shown", "deciding", "informing", "slice"]


@dataclass(frozen=True, eq=False)
class Calculation(Generic[Answer]):
    """`call` holds only arrays and a function of `evalpair.stats`, so any worker can run it."""

    kind: Literal["permutation", "bootstrap"]
    size: int
    call: Callable[[], Answer]


Answers = Mapping[Calculation[Any], Any]


class EstimateColumns(TypedDict):
    n_units: int
    baseline_mean: float
    candidate_mean: float
    delta: float
    ci_low: float
    ci_high: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Bounded:
    """A quantity that a gate compares with its limits, and all that its interval needs."""

    sums: stats.ClusterSums
    runs: tuple[stats.RunVariation, ...]
    method: str
    alpha: float
    # A relative limit moves with the baseline's mean, so Fieller's method bounds the distance from the limit instead.
    shift: float = 0.0  # what turns that distance back into a delta

    @cached_property
    def bounds(self) -> stats.Bounds:
        found = stats.bound(self.sums, alpha=self.alpha, method=self.method, runs=self.runs)
        return stats.Bounds(found.estimate + self.shift, found.low + self.shift, found.high + self.shift, found.method)


@dataclass(frozen=True, eq=False)
class SummarizedScores:
    """Scores reduced to their clusters' sums, with the resampling that they need."""

    treated: TreatedScores
    alpha: float
    baseline_mean: float
    candidate_mean: float
    sums: stats.ClusterSums
    difference: Bounded
    own: Bounded | None  # the candidate alone, for a floor or ceiling
    permutation: Calculation[stats.PermutationResult]
    bootstrap: Calculation[tuple[float, float]] | None

    def calculations(self) -> list[Calculation[Any]]:
        return [self.permutation, *([self.bootstrap] if self.bootstrap else [])]

    @property
    def delta(self) -> float:
        return self.sums.mean

    @property
    def limits(self) -> tuple[float | None, float | None]:
        pairs = self.treated.pairs
        return (None, self.difference.shift) if pairs.rule.relative_limit is not None else pairs.rule.limits(pairs.sign)

    @property
    def own_limits(self) -> tuple[float | None, float | None]:
        rule = self.treated.pairs.rule
        return rule.floor, rule.ceiling


@dataclass(frozen=True, eq=False)
class Estimate(SummarizedScores):
    answers: Answers

    @property
    def test(self) -> stats.PermutationResult:
        return self.answers[self.permutation]

    @property
    def p_better(self) -> float:
        return self.test.p_greater if self.treated.pairs.sign > 0 else self.test.p_less

    @property
    def interval(self) -> stats.Bounds:
        return self.difference.bounds

    @cached_property
    def likely_interval(self) -> stats.Bounds:
        """What the sample itself suggests. It serves warnings, which need no guarantee."""
        is_already = self.interval.method == "estimated"
        return self.interval if is_already else replace(self.difference, method="estimated").bounds

    @property
    def is_measurably_worse(self) -> bool:
        if self.treated.pairs.sign * self.delta >= 0:
            return False
        return any(one.high < 0 or one.low > 0 for one in (self.interval, self.likely_interval))

    @property
    def own_interval(self) -> stats.Bounds:
        assert self.own
        return self.own.bounds

    @property
    def bootstrap_ends(self) -> tuple[float, float]:
        low, high = self.answers[self.bootstrap] if self.bootstrap else (-math.inf, math.inf)
        return low + self.difference.shift, high + self.difference.shift

    def over_new_clusters(self) -> "Estimate | None":
        """The same estimate, bounded for clusters that the sample lacks too. That takes a range."""
        if not self.difference.sums.bounded:
            return None
        own = replace(self.own, method="distribution_free") if self.own else None
        return replace(self, difference=replace(self.difference, method="distribution_free"), own=own)

    @property
    def oriented_interval(self) -> tuple[float, float]:
        """The interval, mirrored if need be so that higher is better."""
        low, high = self.interval.low, self.interval.high
        return (low, high) if self.treated.pairs.sign > 0 else (-high, -low)

    def columns(self) -> EstimateColumns:
        return {
            "n_units": self.sums.n_units,
            "baseline_mean": self.baseline_mean,
            "candidate_mean": self.candidate_mean,
            "delta": self.delta,
            "ci_low": self.interval.low,
            "ci_high": self.interval.high,
            "p_value": self.test.p_value,
        }


def summarize_scores(plan: Plan, treated: TreatedScores, role: Role) -> SummarizedScores:
    """Only what is shown is resampled, and a test that decides. A slice only explains, so it ignores the limits."""
    pairs, rule, alpha = treated.pairs, treated.pairs.rule, plan.alpha_per_test
    baseline_mean, candidate_mean = map(pairs.statistic.value, treated.samples)
    value_range = pairs.value_range if pairs.statistic.averages_scores else None
    shape: dict[str, Any] = {"clusters": treated.clusters, "weights": treated.weights}
    scale: dict[str, Any] = {"value_range": value_range, "pass_fail": pairs.pass_fail and value_range is not None}
    runs = [(whole.side, variation) for whole, variation in treated.run_variations]

    sums = stats.summarize(treated.baseline, treated.candidate, **shape, **scale)
    # A test for any difference at all is guaranteed by its permutation test, so its interval is only an estimate.
    has_a_limit = rule.largest_margin or rule.gain or rule.relative_limit is not None
    method = "estimated" if role == "slice" or (rule.interval == "default" and not has_a_limit) else rule.interval
    difference, own = Bounded(sums, tuple(variation for _, variation in runs), method, alpha), None
    if rule.relative_limit is not None and role != "slice":
        factor = 1 + rule.relative_limit
        ends = [end * times for end in value_range or () for times in (1, factor)]
        both_ranges = (min(ends), max(ends)) if ends else None
        distances = stats.summarize(
            treated.baseline_at_the_limit, treated.candidate, value_range=both_ranges, pass_fail=False, **shape
        )
        scaled_runs = tuple(variation if side else variation.scaled(factor) for side, variation in runs)
        difference = Bounded(distances, scaled_runs, method, alpha, rule.relative_limit * baseline_mean)
    if rule.own_limit is not None and role != "slice":
        own_runs = tuple(variation for side, variation in runs if side)
        own = Bounded(stats.summarize_scores(treated.candidate, **shape, **scale), own_runs, rule.interval, alpha)

    # Names of datasets and models stay out of the seed, so the same scores give the same numbers anywhere.
    seed, n_resamples = int(digest(plan.seed, rule.name.casefold()), 16), stats.resamples_for(alpha, plan.resamples)
    may_sample = role == "shown" or (role == "deciding" and rule.test == "superiority" and not has_a_limit)
    flips = partial(stats.sign_flip, sums, n_resamples=n_resamples, seed=seed, may_sample=may_sample)
    draws = partial(stats.percentile_bounds, difference.sums, alpha, n_resamples, seed)
    return SummarizedScores(
        treated,
        alpha,
        baseline_mean,
        candidate_mean,
        sums,
        difference,
        own,
        permutation=Calculation("permutation", sums.n_clusters if may_sample else 0, flips),
        bootstrap=Calculation("bootstrap", sums.n_clusters, draws) if role == "shown" and sums.n_clusters > 1 else None,
    )


# Analyses hold summarized scores before resampling, and estimates after it.
Stage = TypeVar("Stage", bound=SummarizedScores)
