"""Simulated evals whose true answer is known."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from evalpair.stats import Design

Rng = np.random.Generator
Pair = tuple[np.ndarray, np.ndarray]

SWE_BENCH = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]  # issues in each repository of SWE-bench Verified
SUBJECTS = [round(100 + 700 * (rank / 56) ** 4) for rank in range(57)]
GIANT = [300] + [5] * 40
UNIT_RANGE = {"value_range": (0.0, 1.0)}


class Drawn(NamedTuple):
    """Clustered scores, with the mean that endless units from these very clusters would have."""

    scores: Any
    truth: float


@dataclass(frozen=True)
class Scenario:
    """`draw` gives both models' scores, or one model's; `truth` is the mean over new units and new clusters."""

    name: str
    truth: float
    draw: Callable[[Rng], Any]
    clusters: np.ndarray | None = None
    options: dict[str, Any] = field(default_factory=dict)
    spread: float | None = None  # the estimate's true standard deviation, where a formula gives it

    @property
    def clustered(self) -> bool:
        return self.clusters is not None and self.clusters[-1] + 1 < self.clusters.size

    def sample(self, rng: Rng) -> Drawn:
        drawn = self.draw(rng)
        return drawn if isinstance(drawn, Drawn) else Drawn(drawn, self.truth)


def labels(sizes: list[int]) -> np.ndarray:
    return np.repeat(np.arange(len(sizes)), sizes)


def shared(rng: Rng, clusters: np.ndarray) -> np.ndarray:
    """For each unit, a uniform number that its whole cluster shares."""
    return rng.random(clusters[-1] + 1)[clusters]


def outcomes(rng: Rng, n: int, gain: Any, loss: Any) -> Pair:
    luck = rng.random(n)
    return 1.0 * (luck >= gain), 1.0 * (luck < 1 - loss)


def clustered_outcomes(rng: Rng, n: int, gain: Any, loss: Any) -> Drawn:
    return Drawn(outcomes(rng, n, gain, loss), float(np.mean(gain - loss)))


def correlated_normal(rng: Rng, clusters: np.ndarray, icc: float) -> np.ndarray:
    return icc**0.5 * ndtri(shared(rng, clusters)) + (1 - icc) ** 0.5 * rng.normal(size=clusters.size)


def with_deltas(rng: Rng, deltas: np.ndarray) -> Pair:
    baseline = rng.normal(size=deltas.size)
    return baseline, baseline + deltas


def pass_fail(name: str, n: int, gain: float, loss: float) -> Scenario:
    spread = ((gain + loss - (gain - loss) ** 2) / n) ** 0.5
    return Scenario(name, gain - loss, lambda rng: outcomes(rng, n, gain, loss), spread=spread)


def tilted(name: str, sizes: list[int], tilt: float) -> Scenario:
    """Each cluster leans toward one model."""
    clusters = labels(sizes)

    def draw(rng: Rng) -> Drawn:
        lean = tilt * (2 * shared(rng, clusters) - 1)
        return clustered_outcomes(rng, clusters.size, 0.09 + lean, 0.11 - lean)

    variance = sum(size * (0.2 - 0.02**2) + size * (size - 1) * (2 * tilt) ** 2 / 3 for size in sizes)
    return Scenario(name, -0.02, draw, clusters, spread=variance**0.5 / clusters.size)


def collapsing(name: str, sizes: list[int], noise: float, share: float, depth: float) -> Scenario:
    """In a `share` of the clusters the candidate loses `depth` of the units and gains none."""
    clusters = labels(sizes)

    def draw(rng: Rng) -> Drawn:
        hit = shared(rng, clusters) < share
        return clustered_outcomes(rng, clusters.size, np.where(hit, 0, noise), np.where(hit, depth, noise))

    return Scenario(name, -share * depth, draw, clusters)


def normal(name: str, sizes: list[int], icc: float = 0.0) -> Scenario:
    clusters = labels(sizes)

    def draw(rng: Rng) -> Drawn:
        means = icc**0.5 * ndtri(shared(rng, clusters)) - 0.1
        return Drawn(with_deltas(rng, means + (1 - icc) ** 0.5 * rng.normal(size=means.size)), float(means.mean()))

    variance = sum(size + size * (size - 1) * icc for size in sizes)
    return Scenario(name, -0.1, draw, clusters, spread=variance**0.5 / clusters.size)


def pooled(name: str, sizes: list[int], gain: list[float], loss: list[float]) -> Scenario:
    """Pass/fail datasets that count equally, whatever their sizes."""
    dataset = labels(sizes)
    gains, losses = np.array(gain)[dataset], np.array(loss)[dataset]
    return Scenario(
        name,
        float(np.mean(gain) - np.mean(loss)),
        lambda rng: outcomes(rng, dataset.size, gains, losses),
        options={"weights": 1 / np.array(sizes)[dataset]},
    )


def sparse_losses(rng: Rng) -> Pair:
    baseline = rng.uniform(0.5, 1, 100)
    return baseline, baseline - (rng.random(100) < 0.04) * rng.uniform(0, 0.5, 100)


def latency(rng: Rng) -> Pair:
    """Negated, so that higher is better. The candidate has the longer tail."""
    return -rng.lognormal(0, 0.5, 200), -rng.lognormal(0, 1, 200)


def rare_total_loss(rng: Rng) -> Pair:
    baseline = rng.uniform(0.88, 0.92, 200)
    return baseline, np.where(rng.random(200) < 0.01, 0.0, baseline + rng.uniform(-0.06, 0.06, 200))


def bunched_losses(rng: Rng) -> Drawn:
    return clustered_outcomes(rng, 600, 0.01, np.repeat(rng.beta(0.27, 8.73, 30), 20))


def repeats(rng: Rng) -> Pair:
    skill = rng.beta(2, 1, 60)
    return rng.binomial(5, skill) / 5, rng.binomial(5, 0.94 * skill) / 5


def rubric(rng: Rng) -> Pair:
    baseline = rng.integers(5, 10, 80).astype(float)
    return baseline, baseline + rng.choice([-4, -1, 0, 1], 80, p=[0.04, 0.16, 0.65, 0.15])


LARGE_REGULAR = [
    pass_fail("pass/fail, 500 units, 20% disagree", 500, 0.09, 0.11),
    tilted("pass/fail, 57 uneven clusters", SUBJECTS, 0.06),
    normal("normal, 500 units", [1] * 500),
]
AWKWARD = [
    pass_fail("pass/fail, 100 units, only losses (2%)", 100, 0.0, 0.02),
    tilted("pass/fail, SWE-bench's 12 clusters", SWE_BENCH, 0.05),
    collapsing("pass/fail, 30 x 20, losses in one cluster in ten", [20] * 30, 0.0, 0.1, 0.3),
    normal("normal, 5 seeds", [1] * 5),
    normal("normal, 5 clusters of 20", [20] * 5, 0.3),
    Scenario("exponential losses, 50 units", -1.0, lambda rng: with_deltas(rng, -rng.exponential(size=50))),
    Scenario("96% of 100 deltas are zero", -0.01, sparse_losses),
    Scenario("pass/fail, 30 x 20, 3% losses with ICC 0.1", -0.02, bunched_losses, labels([20] * 30)),
    normal("normal, one cluster of 300 and 40 of 5", GIANT, 0.1),
    tilted("pass/fail, one cluster of 300 and 40 of 5", GIANT, 0.05),
    pooled("equal pool of 50, 200 and 1,000 units", [50, 200, 1000], [0.09] * 3, [0.11] * 3),
    pooled("equal pool, losses only in the 10 of 510 units", [10, 500], [0, 0.05], [0.2, 0.05]),
    Scenario("pass/fail, 60 units x 5 repeats", -0.04, repeats, options={"pass_fail": True}),
    Scenario("1-10 rubric, 80 units", -0.17, rubric, options={"value_range": (1, 10)}),
]
HEAVY_TAILED = [Scenario("lognormal latency, 200 units", np.exp(0.125) - np.exp(0.5), latency)]
DISASTERS = [
    Scenario("noise and a 1% chance of total loss, 200 units", -0.009, rare_total_loss, options=UNIT_RANGE),
    collapsing("pass/fail noise, 30 x 20, 7% of clusters collapse", [20] * 30, 0.08, 0.07, 0.6),
    collapsing("pass/fail noise, SWE-bench's clusters, 10% collapse", SWE_BENCH, 0.08, 0.1, 0.55),
]


def pass_rate(name: str, sizes: list[int], rate: float, icc: float = 0.0, **options: Any) -> Scenario:
    clusters = labels(sizes)

    def draw(rng: Rng) -> Drawn:
        chance = rng.beta(rate * (1 / icc - 1), (1 - rate) * (1 / icc - 1), len(sizes))[clusters] if icc else rate
        return Drawn(1.0 * (rng.random(clusters.size) < chance), float(np.mean(chance)))

    return Scenario(name, rate, draw, clusters, options)


FLOORS = [
    pass_rate("70% pass, 500 units", [1] * 500, 0.7),
    pass_rate("98% pass, 200 units", [1] * 200, 0.98),
    pass_rate("2% pass, 200 units", [1] * 200, 0.02),
    pass_rate("75% pass, SWE-bench's clusters", SWE_BENCH, 0.75, 0.03),
    pass_rate("90% pass, 5 clusters of 20", [20] * 5, 0.9, 0.1),
    pass_rate("97% pass, 30 x 20", [20] * 30, 0.97, 0.1),
    pass_rate("90% pass, equal pool of 10 and 500", [1] * 510, 0.9, weights=np.repeat([50, 1], [10, 500])),
    Scenario("normal, 5 seeds", 0.0, lambda rng: rng.normal(size=5)),
    Scenario("exponential, 50 units", -1.0, lambda rng: -rng.exponential(size=50)),
    Scenario(
        "1-10 rubric, 60 units, 97% are 10",
        9.85,
        lambda rng: 10 - (rng.random(60) < 0.03) * rng.integers(1, 10, 60),
        options={"value_range": (1, 10)},
    ),
]


def lognormal(form: str, n: int, sigma: float) -> Scenario:
    """Costs, negated so that higher is better. The candidate costs 20% more; half the log variance is shared."""
    mean = float(np.exp(sigma**2 / 2))
    # A relative limit is tested on the distance from the baseline scaled to that limit, here the true 20%.
    factor, truth = {"paired": (1.0, -0.2 * mean), "relative": (1.2, 0.0), "one model": (0.0, -1.2 * mean)}[form]

    def draw(rng: Rng) -> Any:
        common, *own = rng.normal(0, sigma * 0.5**0.5, (3, n))
        baseline, candidate = -np.exp(common + own[0]), -1.2 * np.exp(common + own[1])
        return (factor * baseline, candidate) if factor else candidate

    return Scenario(f"{form}, sigma {sigma:g}, {n} units", truth, draw)


def longer_tail(n: int, sigma: float) -> Scenario:
    """Only the candidate has the long tail, so nothing in the baseline hints at it."""
    truth = float(np.exp(0.125) - np.exp(sigma**2 / 2))
    name = f"paired, sigma 0.5 against {sigma:g}, {n} units"
    return Scenario(name, truth, lambda rng: (-rng.lognormal(0, 0.5, n), -rng.lognormal(0, sigma, n)))


COSTS = [
    *(
        lognormal(form, n, sigma)
        for form in ("paired", "relative", "one model")
        for n, sigma in ((30, 0.5), (30, 1.0), (30, 1.5), (300, 1.5))
    ),
    longer_tail(30, 1.5),
    longer_tail(300, 1.5),
]


def seeded_runs(rng: Rng, n_runs: int, sd: float, baseline_kind: str) -> Pair:
    """1,000 pass/fail units by runs, with no true difference. A run's pass rate has this standard deviation.

    The baseline is `rerun` as often as the candidate, run `once`, or `deterministic` and so free of noise.
    """
    ease = rng.choice([0.2, 0.8], (1000, 1))
    shifts = rng.normal(0, sd, n_runs) if baseline_kind == "rerun" else np.zeros(1), rng.normal(0, sd, n_runs)
    baseline, candidate = (1.0 * (rng.random((1000, shift.size)) < ease + shift) for shift in shifts)
    return (1.0 * (ease > 0.5) if baseline_kind == "deterministic" else baseline), candidate


def zeroed_f1(rng: Rng) -> Pair:
    baseline = rng.beta(8, 2, 150)
    return baseline, np.where(rng.random(150) < 0.03, 0.0, baseline + 0.1 * rng.random(150) * (1 - baseline))


def reciprocal_ranks(rng: Rng) -> Pair:
    return 1 / rng.geometric(0.5, 40), 1 / rng.geometric(0.4, 40)


def mean_reciprocal(p: float) -> float:
    return float(-p * np.log(p) / (1 - p))


def conversations(rng: Rng) -> Drawn:
    """Five turns each, rated 1 to 5. One conversation in twelve goes off the rails."""
    derailed = np.repeat(rng.random(60) < 1 / 12, 5)
    chance = np.where(derailed, 0.2, 0.82)
    return Drawn((1.0 + rng.binomial(4, 0.8, 300), 1.0 + rng.binomial(4, chance)), 4 * float(chance.mean() - 0.8))


def long_documents(rng: Rng) -> Drawn:
    """The candidate loses more often the longer the document is."""
    loss = np.repeat(rng.beta(2, 2, 25) * np.arange(1, 26) / 100, np.arange(1, 26))
    return clustered_outcomes(rng, loss.size, 0.04, loss)


# No constant in the bounds was chosen with these in view. Whoever tunes on one must move it out of this list.
FRESH = [
    pass_fail("pass/fail, 25 units, 40% disagree", 25, 0.1, 0.3),
    pass_fail("pass/fail, 3,000 units, 1% disagree", 3000, 0.002, 0.008),
    Scenario("F1, small gains and 3% zeroed, 150 units", 0.97 * 0.81 - 0.8, zeroed_f1, options=UNIT_RANGE),
    Scenario(
        "reciprocal rank, 40 units", mean_reciprocal(0.4) - mean_reciprocal(0.5), reciprocal_ranks, options=UNIT_RANGE
    ),
    Scenario(
        "1-5 ratings, 60 x 5, one cluster in 12 derails",
        4 * (0.02 - 0.62 / 12),
        conversations,
        labels([5] * 60),
        {"value_range": (1, 5)},
    ),
    Scenario("pass/fail, clusters of 1 to 25, larger lose more", -0.045, long_documents, labels([*range(1, 26)])),
    collapsing("pass/fail, 200 pairs, 3% of pairs collapse", [2] * 200, 0.03, 0.03, 1.0),
    collapsing("pass/fail, 8 x 100, 20% of clusters slip", [100] * 8, 0.05, 0.2, 0.2),
    Scenario("Weibull(0.7) cost, 60 units", -math.gamma(1 + 1 / 0.7), lambda rng: -rng.weibull(0.7, 60)),
    Scenario("Pareto(2.5) cost, 80 units", -1 / 1.5, lambda rng: -rng.pareto(2.5, 80)),
    Scenario(
        "cost with no range, 2% take 20 times as long, 80 units",
        -0.38,
        lambda rng: (-rng.gamma(9, 1 / 9, 80), -rng.gamma(9, 1 / 9, 80) * np.where(rng.random(80) < 0.02, 20, 1)),
    ),
]

# The design, the test and its margin.
PLANS: dict[str, tuple[Design, str, Any]] = {
    "pass/fail": (Design(disagreement=0.2), "non_inferiority", 0.05),
    "pass/fail, 2% disagree": (Design(disagreement=0.02), "non_inferiority", 0.02),
    "pass/fail, small": (Design(0.2, disagreement=0.3), "superiority", None),
    "pass/fail, 10 a cluster": (Design(0, None, 0.2, 10, 0.1), "non_inferiority", 0.05),
    "pass/fail, 10 a cluster, better": (Design(0.06, None, 0.2, 10, 0.1), "superiority", None),
    "pass/fail, uneven clusters": (Design(0, None, 0.2, 500 / 12, 0.02, (*SWE_BENCH,)), "non_inferiority", 0.04),
    "pass/fail, 20 a cluster, mostly losses": (Design(-0.02, None, 0.05, 20, 0.1), "non_inferiority", 0.05),
    "normal": (Design(0.02, 1.0), "equivalence", (-0.2, 0.3)),
    "normal, small": (Design(0, 1.0), "non_inferiority", 0.7),
    "normal, 20 a cluster": (Design(0.2, 1.0, None, 20, 0.1), "superiority", None),
    "normal, uneven clusters": (Design(0, 1.0, None, 500 / 12, 0.05, (*SWE_BENCH,)), "non_inferiority", 0.2),
    "85% pass": (Design(0.85, pass_rate=True), "floor", 0.8),
    "85% pass, 10 a cluster": (Design(0.85, None, None, 10, 0.1, pass_rate=True), "floor", 0.78),
    "0-1 scores": (Design(0, 0.15, support=(-1, 1)), "non_inferiority", 0.03),
    "0-1 scores, nearly equal": (Design(0, 0.03, support=(-1, 1)), "non_inferiority", 0.02),
    "0-1 scores, 10 a cluster": (Design(0, 0.15, None, 10, 0.1, support=(-1, 1)), "non_inferiority", 0.03),
    "0-1 scores, estimated": (Design(0, 0.15, support=(-1, 1), interval="estimated"), "non_inferiority", 0.05),
    "pass/fail, distribution-free": (Design(disagreement=0.1, interval="distribution_free"), "non_inferiority", 0.05),
    "pass/fail, 10 a cluster, distribution-free": (
        Design(0, None, 0.2, 10, 0.1, interval="distribution_free"),
        "non_inferiority",
        0.06,
    ),
    "0-1 scores, uneven clusters, distribution-free": (
        Design(0, 0.15, None, 6, 0.2, (1, 2, 3, 6), support=(-1, 1), interval="distribution_free"),
        "non_inferiority",
        0.06,
    ),
}


def planned_sample(rng: Rng, design: Design, n_clusters: int) -> tuple[Pair, np.ndarray]:
    """Data as the design describes them."""
    sizes = np.resize(rng.permutation(design.relative_sizes), n_clusters)
    clusters = labels(np.maximum(1, np.rint(sizes * design.cluster_size / sizes.mean())).astype(int).tolist())
    n = clusters.size
    if design.sd is not None:
        deltas = design.difference + design.sd * correlated_normal(rng, clusters, design.icc)
        if design.support is None:
            return with_deltas(rng, deltas), clusters
        halves = np.clip(deltas, *design.support) / 2
        return (design.support[1] / 2 - halves, design.support[1] / 2 + halves), clusters
    if design.disagreement is None:
        rates = np.array([0, design.difference, 1 - design.difference])
    else:
        gain, loss = ((design.disagreement + design.difference) / 2, (design.disagreement - design.difference) / 2)
        rates = np.array([loss, gain, 1 - gain - loss])
    # Dirichlet rates for each cluster give exactly the design's ICC.
    own = rng.dirichlet(rates * (1 / max(design.icc, 1e-9) - 1) + 1e-12, n_clusters)[clusters]
    baseline, candidate = outcomes(rng, n, own[:, 1], own[:, 0])
    return (np.zeros(n), 1 - baseline) if design.pass_rate else (baseline, candidate), clusters
