"""Measure false passes, coverage and power by simulation: python -m benchmarks.error_rates"""

import argparse
import math
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks import designs, real_populations
from benchmarks.designs import Rng, Scenario
from evalpair import stats

ALPHA = 0.025
RESAMPLES = 999


class Rates(NamedTuple):
    """Percentages. A false pass is a lower bound above the truth, which is where the margin is put."""

    false_pass: float  # against the truth for new clusters, or for new units where there are no clusters
    false_fail: float
    these_false_pass: float  # against the truth for the clusters as drawn
    these_false_fail: float
    percentile_false_pass: float  # NaN unless asked for
    width: float  # the median, over the ideal


class RunRates(NamedTuple):
    false_pass: float
    false_pass_if_ignored: float
    widening: float  # the median of the width over the width that ignores the runs


def generator(name: str) -> Rng:
    return np.random.default_rng(zlib.crc32(name.encode()))


def error_rates(
    scenario: Scenario, runs: int, *, method: str = "default", use_clusters: bool = True, bootstrap: bool = False
) -> Rates:
    rng, clusters = generator(scenario.name), scenario.clusters if use_clusters else None
    found = []
    for seed in range(runs):
        scores, these = scenario.sample(rng)
        if isinstance(scores, tuple):
            sums = stats.summarize(*scores, clusters, **scenario.options)
        else:
            sums = stats.summarize_scores(scores, clusters, **scenario.options)
        result = stats.bound(sums, alpha=ALPHA, method=method)
        resampled = stats.percentile_bounds(sums, ALPHA, RESAMPLES, seed)[0] if bootstrap else math.nan
        found.append((result.estimate, result.low, result.high, these, resampled))
    estimate, low, high, these, percentile_low = np.array(found).T
    ideal = np.ptp(np.quantile(estimate, [ALPHA, 1 - ALPHA]))
    if scenario.spread:
        ideal = 2 * designs.ndtri(1 - ALPHA) * scenario.spread
    return Rates(
        100 * np.mean(low > scenario.truth),
        100 * np.mean(high < scenario.truth),
        100 * np.mean(low > these),
        100 * np.mean(high < these),
        100 * np.mean(percentile_low > scenario.truth) if bootstrap else math.nan,
        np.median(high - low) / ideal,
    )


def run_rates(n_runs: int, sd: float, baseline_kind: str, runs: int) -> RunRates:
    """Each model's runs are averaged for each unit, as repeats are."""
    rng, found = generator(f"{n_runs} {sd} {baseline_kind}"), []
    for _ in range(runs):
        sides = designs.seeded_runs(rng, n_runs, sd, baseline_kind)
        sums = stats.summarize(sides[0].mean(axis=1), sides[1].mean(axis=1), pass_fail=True)
        variations = [one for side in sides if side.shape[1] > 1 and (one := stats.RunVariation.of(side))]
        counted, ignored = stats.bound(sums, alpha=ALPHA, runs=variations), stats.bound(sums, alpha=ALPHA)
        found.append((counted.low > 0, ignored.low > 0, (counted.high - counted.low) / (ignored.high - ignored.low)))
    passed, passed_if_ignored, widening = np.array(found).T
    return RunRates(100 * passed.mean(), 100 * passed_if_ignored.mean(), float(np.median(widening)))


def achieved_power(name: str, runs: int) -> tuple[stats.SampleSize, float]:
    """The size planned for 80% power, and the percentage of evals of that size that pass."""
    design, test, margin = designs.PLANS[name]
    size = stats.size_needed(design, test=test, margin=margin, alpha=ALPHA)
    assert size
    value_range = (0.0, design.support[1]) if design.support else None
    method = "estimated" if test == "superiority" and design.interval == "default" else design.interval
    rng, passes = generator(name), 0
    for seed in range(runs):
        (baseline, candidate), clusters = designs.planned_sample(rng, design, size.n_clusters)
        if test == "floor":
            passes += stats.bound(stats.summarize_scores(candidate, clusters), alpha=ALPHA, method=method).low > margin
            continue
        sums = stats.summarize(baseline, candidate, clusters, value_range=value_range)
        result = stats.bound(sums, alpha=ALPHA, method=method)
        if test == "superiority":
            passes += result.low > 0 and stats.sign_flip(sums, n_resamples=RESAMPLES, seed=seed).p_greater <= ALPHA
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


def unit_rows(scenarios: list[Scenario], runs: int, bootstrap: bool = False) -> Iterator[tuple[Any, ...]]:
    """The designs with no clusters."""
    yield "design", "false pass %", "false fail %", "width / ideal", *["bootstrap false pass %"] * bootstrap
    for scenario in (one for one in scenarios if not one.clustered):
        rates = error_rates(scenario, runs, bootstrap=bootstrap)
        row = scenario.name, rates.false_pass, rates.false_fail, f"{rates.width:.2f}"
        yield *row, *[rates.percentile_false_pass] * bootstrap


def cluster_rows(scenarios: list[Scenario], runs: int) -> Iterator[tuple[Any, ...]]:
    """The designs with clusters: each claim against its own truth, and the default bound against the wider truth."""
    yield (
        "design",
        "these: false pass %",
        "false fail %",
        "width / ideal",
        "stretched %",
        "new: false pass %",
        "width / ideal",
    )
    for scenario in (one for one in scenarios if one.clustered):
        rates = error_rates(scenario, runs)
        new: tuple[Any, ...] = ("no range", "")
        if is_bounded(scenario):
            free = error_rates(scenario, runs, method="distribution_free")
            new = free.false_pass, f"{free.width:.2f}"
        yield (
            scenario.name,
            rates.these_false_pass,
            rates.these_false_fail,
            f"{rates.width:.2f}",
            rates.false_pass,
            *new,
        )


def is_bounded(scenario: Scenario) -> bool:
    scores = scenario.sample(generator(scenario.name)).scores
    return stats.summarize_scores(np.ravel(scores), value_range=scenario.options.get("value_range")).bounded


def run_rows(runs: int) -> Iterator[tuple[Any, ...]]:
    sds = (0.0, 0.015, 0.04)
    yield "runs", "baseline", *(f"SD {100 * sd:g}: false pass % (if ignored)" for sd in sds), "widening at SD 0"
    for kind in ("rerun", "once", "deterministic"):
        for n_runs in (2, 3, 5):
            rates = [run_rates(n_runs, sd, kind, runs) for sd in sds]
            cells = (f"{one.false_pass:.1f} ({one.false_pass_if_ignored:.1f})" for one in rates)
            yield n_runs, kind, *cells, f"{rates[0].widening:.2f}"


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


PAIRED = designs.LARGE_REGULAR + designs.AWKWARD + designs.HEAVY_TAILED + designs.DISASTERS
TABLES: dict[str, Callable[[int], Iterator[tuple[Any, ...]]]] = {
    "units": lambda runs: unit_rows(PAIRED, runs, bootstrap=True),
    "clusters": lambda runs: cluster_rows(PAIRED, runs),
    "floors": lambda runs: unit_rows(designs.FLOORS, runs),
    "clustered_floors": lambda runs: cluster_rows(designs.FLOORS, runs),
    "costs": lambda runs: unit_rows(designs.COSTS, runs),
    "fresh": lambda runs: unit_rows(designs.FRESH, runs),
    "fresh_clusters": lambda runs: cluster_rows(designs.FRESH, runs),
    "real": lambda runs: unit_rows(real_populations.scenarios(), runs),
    "real_clusters": lambda runs: cluster_rows(real_populations.scenarios(), runs),
    "power": lambda runs: power_rows(runs // 2),
    "whole_runs": run_rows,
    "changes": change_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="simulated evals a design (half for power)")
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
