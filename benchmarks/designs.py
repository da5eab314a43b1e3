"""Simulated evals whose true answer is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from evalpair.stats import Design

Rng = np.random.Generator
Pair = tuple[np.ndarray, np.ndarray]

SWE_BENCH = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]  # issues in each repository of SWE-bench Verified
SUBJECTS = [round(100 + 700 * (rank / 56) ** 4) for rank in range(57)]
GIANT = [300] + [5] * 40
UNIT_RANGE = {"value_range": (0.0, 1.0)}


@dataclass(frozen=True)
class Scenario:
    """`draw` gives both models' scores, or one model's; `truth` is the mean that the interval is for."""

    name: str
    truth: float
    draw: Callable[[Rng], Any]
    clusters: np.ndarray | None = None
    options: dict[str, Any] = field(default_factory=dict)


def labels(sizes: list[int]) -> np.ndarray:
    return np.repeat(np.arange(len(sizes)), sizes)


def shared(rng: Rng, clusters: np.ndarray) -> np.ndarray:
    """For each unit, a uniform number that its whole cluster shares."""
    return rng.random(clusters[-1] + 1)[clusters]


def outcomes(rng: Rng, n: int, gain: Any, loss: Any) -> Pair:
    luck = rng.random(n)
    return 1.0 * (luck >= gain), 1.0 * (luck < 1 - loss)


def correlated_normal(rng: Rng, clusters: np.ndarray, icc: float) -> np.ndarray:
    return icc**0.5 * ndtri(shared(rng, clusters)) + (1 - icc) ** 0.5 * rng.normal(size=clusters.size)


def with_deltas(rng: Rng, deltas: np.ndarray) -> Pair:
    baseline = rng.normal(size=deltas.size)
    return baseline, baseline + deltas


def pass_fail(name: str, n: int, gain: float, loss: float) -> Scenario:
    return Scenario(name, gain - loss, lambda rng: outcomes(rng, n, gain, loss))


def tilted(name: str, sizes: list[int], tilt: float) -> Scenario:
    """Each cluster leans toward one model."""
    clusters = labels(sizes)

    def draw(rng: Rng) -> Pair:
        lean = tilt * (2 * shared(rng, clusters) - 1)
        return outcomes(rng, clusters.size, 0.09 + lean, 0.11 - lean)

    return Scenario(name, -0.02, draw, clusters)


def collapsing(name: str, sizes: list[int], noise: float, share: float, depth: float) -> Scenario:
    """In a `share` of the clusters the candidate loses `depth` of the units and gains none."""
    clusters = labels(sizes)

    def draw(rng: Rng) -> Pair:
        hit = shared(rng, clusters) < share
        return outcomes(rng, clusters.size, np.where(hit, 0, noise), np.where(hit, depth, noise))

    return Scenario(name, -share * depth, draw, clusters)


def normal(name: str, sizes: list[int], icc: float = 0.0) -> Scenario:
    clusters = labels(sizes)
    return Scenario(name, -0.1, lambda rng: with_deltas(rng, correlated_normal(rng, clusters, icc) - 0.1), clusters)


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


def bunched_losses(rng: Rng) -> Pair:
    return outcomes(rng, 600, 0.01, np.repeat(rng.beta(0.27, 8.73, 30), 20))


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

    def draw(rng: Rng) -> np.ndarray:
        chance = rng.beta(rate * (1 / icc - 1), (1 - rate) * (1 / icc - 1), len(sizes))[clusters] if icc else rate
        return 1.0 * (rng.random(clusters.size) < chance)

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
}


def planned_sample(rng: Rng, design: Design, n_clusters: int) -> tuple[Pair, np.ndarray]:
    """Data as the design describes them."""
    sizes = np.resize(rng.permutation(design.relative_sizes), n_clusters)
    clusters = labels(np.maximum(1, np.rint(sizes * design.cluster_size / sizes.mean())).astype(int).tolist())
    n = clusters.size
    if design.sd is not None:
        return with_deltas(rng, design.difference + design.sd * correlated_normal(rng, clusters, design.icc)), clusters
    if design.disagreement is None:
        rates = np.array([0, design.difference, 1 - design.difference])
    else:
        gain, loss = ((design.disagreement + design.difference) / 2, (design.disagreement - design.difference) / 2)
        rates = np.array([loss, gain, 1 - gain - loss])
    # Dirichlet rates for each cluster give exactly the design's ICC.
    own = rng.dirichlet(rates * (1 / max(design.icc, 1e-9) - 1) + 1e-12, n_clusters)[clusters]
    baseline, candidate = outcomes(rng, n, own[:, 1], own[:, 0])
    return (np.zeros(n), 1 - baseline) if design.pass_rate else (baseline, candidate), clusters
