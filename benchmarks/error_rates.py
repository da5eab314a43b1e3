"""Measure false passes, coverage and power by simulation: python -m benchmarks.error_rates"""

import argparse
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks import designs
from benchmarks.designs import Rng, Scenario
from evalpair import stats

ALPHA = 0.025
RESAMPLES = 999


class Rates(NamedTuple):
    """Percentages. A false pass is a lower bound above the truth, which is where the margin is put."""

    false_pass: float
    false_fail: float
    percentile_false_pass: float
    width: float  # the median, over the width of the central 95% of the estimates


def generator(name: str) -> Rng:
    return np.random.default_rng(zlib.crc32(name.encode()))


def error_rates(scenario: Scenario, runs: int, *, method: str = "default", use_clusters: bool = True) -> Rates:
    rng, clusters = generator(scenario.name), scenario.clusters if use_clusters else None
    found = []
    for seed in range(runs):
        scores = scenario.draw(rng)
        if isinstance(scores, tuple):
            sums = stats.summarize(*scores, clusters, **scenario.options)
        else:
            sums = stats.summarize_scores(scores, clusters, **scenario.options)
        result = stats.bound(sums, alpha=ALPHA, n_resamples=RESAMPLES, seed=seed, method=method)
        found.append((result.estimate, result.low, result.high, result.bootstrap_low))
    estimate, low, high, percentile_low = np.array(found).T
    return Rates(
        100 * np.mean(low > scenario.truth),
        100 * np.mean(high < scenario.truth),
        100 * np.mean(percentile_low > scenario.truth),
        np.median(high - low) / np.ptp(np.quantile(estimate, [ALPHA, 1 - ALPHA])),
    )


def achieved_power(name: str, runs: int) -> tuple[stats.SampleSize, float]:
    """The size planned for 80% power, and the percentage of evals of that size that pass."""
    design, test, margin = designs.PLANS[name]
    size = stats.size_needed(design, test=test, margin=margin, alpha=ALPHA)
    rng, passes = generator(name), 0
    for seed in range(runs):
        (baseline, candidate), clusters = designs.planned_sample(rng, design, size.n_clusters)
        options = {"n_resamples": RESAMPLES, "seed": seed}
        if test == "floor":
            passes += stats.mean_interval(candidate, clusters, **options).low > margin
            continue
        result = stats.interval(baseline, candidate, clusters, **options)
        if test == "superiority":
            p = stats.permutation_test(baseline, candidate, clusters, **options).p_greater
            passes += result.low > 0 and p <= ALPHA
        elif test == "equivalence":
            passes += margin[0] < result.low and result.high < margin[1]
        else:
            passes += result.low > -margin
    return size, 100 * passes / runs


def change_misses(statistic: str, sizes: list[int], runs: int) -> tuple[float, float, float]:
    """Percentages of absolute and of relative intervals that miss, and of those with an undefined end."""
    rng, clusters = generator(statistic), designs.labels(sizes)
    q = {"median": 0.5, "p95": 0.95}.get(statistic)
    # Costs are lognormal, with a log variance of 0.5 that is mostly shared between the models.
    level = np.exp(0.5**0.5 * designs.ndtri(q)) if q else np.exp(0.25)
    rates = (0.75, 0.7) if statistic == "cost per success" else (1.0, 1.0)
    before, after = level / rates[0], 0.6 * level / rates[1]
    found = []
    for _ in range(runs):
        common, *own = (designs.correlated_normal(rng, clusters, 0.05) for _ in range(3))
        costs = [
            price * np.exp(0.4**0.5 * common + 0.1**0.5 * noise) for price, noise in zip((1, 0.6), own, strict=True)
        ]
        if q:
            change = stats.quantile_change(*costs, clusters, q, ALPHA)
        else:
            solved = [rng.random(clusters.size) < rate for rate in rates]
            change = stats.ratio_change(costs[0], solved[0], costs[1], solved[1], clusters, ALPHA)
        difference, relative = after - before, after / before - 1
        found.append(
            (
                change.low > difference or change.high < difference,
                change.relative_low > relative or change.relative_high < relative,
                np.isnan(change.low + change.high),
            )
        )
    return tuple(100 * np.mean(found, axis=0))


def interval_rows(scenarios: list[Scenario], runs: int, method: str = "default") -> Iterator[tuple[Any, ...]]:
    yield "design", "false pass %", "false fail %", "percentile bootstrap false pass %", "width / ideal"
    for scenario in scenarios:
        *percentages, width = error_rates(scenario, runs, method=method)
        yield scenario.name, *percentages, f"{width:.2f}"


def change_rows(runs: int) -> Iterator[tuple[Any, ...]]:
    yield "statistic", "design", "change missed %", "relative change missed %", "undefined %"
    layouts = {"100 units": [1] * 100, "30 x 20": [20] * 30, "SWE-bench's clusters": designs.SWE_BENCH}
    for statistic in ("mean", "cost per success", "median", "p95"):
        for name, sizes in layouts.items():
            yield statistic, name, *change_misses(statistic, sizes, runs)


def power_rows(runs: int) -> Iterator[tuple[Any, ...]]:
    yield "design", "test", "units", "clusters", "stated power %", "simulated %"
    for name, (_, test, _) in designs.PLANS.items():
        size, achieved = achieved_power(name, runs)
        yield name, test, size.n_units, size.n_clusters, 100 * size.power, achieved


TABLES: dict[str, Callable[[int], Iterator[tuple[Any, ...]]]] = {
    "paired": lambda runs: interval_rows(
        designs.LARGE_REGULAR + designs.AWKWARD + designs.HEAVY_TAILED + designs.DISASTERS, runs
    ),
    "distribution_free": lambda runs: interval_rows(
        designs.DISASTERS + designs.LARGE_REGULAR[:2], runs, "distribution_free"
    ),
    "floors": lambda runs: interval_rows(designs.FLOORS, runs),
    "changes": change_rows,
    "power": lambda runs: power_rows(runs // 2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000, help="simulated evals a design (half for power)")
    parser.add_argument("--table", choices=TABLES, action="append", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.table or TABLES:
        print(f"\n{name}\n")
        for at, row in enumerate(TABLES[name](arguments.runs)):
            cells = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row]
            print("|", " | ".join(cells), "|", flush=True)
            if at == 0:
                print("|---" * len(cells) + "|")


if __name__ == "__main__":
    main()
