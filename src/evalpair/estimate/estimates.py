"""One difference between the models, before and after resampling."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Literal, TypedDict, TypeVar

from evalpair import stats
from evalpair.estimate.treatments import TreatedScores
from evalpair.hashing import digest
from evalpair.plan import Plan

Answer = TypeVar("Answer")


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
class SummarizedScores:
    """Scores reduced to their clusters' sums, with the resampling that they need."""

    treated: TreatedScores
    alpha: float
    baseline_mean: float
    candidate_mean: float
    sums: stats.ClusterSums
    # A relative limit moves with the baseline's mean, so Fieller's method bounds the distance from the limit instead.
    bounded_sums: stats.ClusterSums
    shift: float  # what turns that distance back into a delta
    own_sums: stats.ClusterSums | None  # the candidate alone, for a floor or ceiling
    permutation: Calculation[stats.PermutationResult]
    bootstrap: Calculation[stats.Interval]
    own_bootstrap: Calculation[stats.Interval] | None

    def calculations(self, *, for_test: bool = True, for_floor: bool = True) -> Iterator[Calculation[Any]]:
        if for_test:
            yield from (self.permutation, self.bootstrap)
        if for_floor and self.own_bootstrap:
            yield self.own_bootstrap

    @property
    def delta(self) -> float:
        return self.sums.mean

    @property
    def limits(self) -> tuple[float | None, float | None]:
        pairs = self.treated.pairs
        return (None, self.shift) if pairs.rule.relative_limit is not None else pairs.rule.limits(pairs.sign)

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
    def interval(self) -> stats.Interval:
        found = self.answers[self.bootstrap]
        ends = (found.low, found.high, found.bootstrap_low, found.bootstrap_high)
        low, high, bootstrap_low, bootstrap_high = (end + self.shift for end in ends)
        return stats.Interval(self.delta, low, high, found.method, bootstrap_low, bootstrap_high, found.n_resamples)

    @property
    def own_interval(self) -> stats.Interval:
        assert self.own_bootstrap
        return self.answers[self.own_bootstrap]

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


def summarize_scores(plan: Plan, treated: TreatedScores, *, is_slice: bool = False) -> SummarizedScores:
    """A slice only explains, so it ignores the rule's relative limit and floor."""
    pairs, rule, alpha = treated.pairs, treated.pairs.rule, plan.alpha_per_test
    baseline_mean, candidate_mean = map(pairs.statistic.value, treated.samples)
    # Names of datasets and models stay out of the seed, so the same scores give the same numbers anywhere.
    seed = int(digest(plan.seed, rule.name.casefold()), 16)
    shape: dict[str, Any] = {"clusters": treated.clusters, "weights": treated.weights}
    scale: dict[str, Any] = {"pass_fail": False}
    if pairs.statistic.averages_scores:
        scale = {"value_range": pairs.value_range, "pass_fail": pairs.pass_fail}

    def bootstrap_of(sums: stats.ClusterSums) -> Calculation[stats.Interval]:
        call = partial(stats.bound, sums, alpha=alpha, method=rule.interval, n_resamples=plan.resamples, seed=seed)
        return Calculation("bootstrap", sums.n_clusters, call)

    sums = bounded_sums = stats.summarize(treated.baseline, treated.candidate, **shape, **scale)
    shift, own_sums = 0.0, None
    if rule.relative_limit is not None and not is_slice:
        bounded_sums = stats.summarize(treated.baseline_at_the_limit, treated.candidate, pass_fail=False, **shape)
        shift = rule.relative_limit * baseline_mean
    if rule.own_limit is not None and not is_slice:
        own_sums = stats.summarize_scores(treated.candidate, **shape, **scale)
    flips = partial(stats.sign_flip, sums, n_resamples=stats.resamples_for(alpha, plan.resamples), seed=seed)
    return SummarizedScores(
        treated,
        alpha,
        baseline_mean,
        candidate_mean,
        sums,
        bounded_sums,
        shift,
        own_sums,
        permutation=Calculation("permutation", sums.n_clusters, flips),
        bootstrap=bootstrap_of(bounded_sums),
        own_bootstrap=bootstrap_of(own_sums) if own_sums else None,
    )


# Analyses hold summarized scores before resampling, and estimates after it.
Stage = TypeVar("Stage", bound=SummarizedScores)
