"""A quick, seeded cut of the simulation benchmark. Limits allow for its Monte Carlo error."""

import pytest

from benchmarks import designs
from benchmarks.error_rates import achieved_power, change_misses, error_rates

RUNS = 600
LIMIT = 4.0  # 2.5% and a little over two standard errors
SCENARIOS = {scenario.name: scenario for scenario in designs.AWKWARD}


@pytest.mark.parametrize(
    "name",
    [
        "pass/fail, 100 units, only losses (2%)",
        "pass/fail, 30 x 20, losses in one cluster in ten",
        "normal, 5 seeds",
        "96% of 100 deltas are zero",
        "equal pool, losses only in the 10 of 510 units",
    ],
)
def test_alpha_holds_where_the_percentile_bootstrap_fails(name):
    rates = error_rates(SCENARIOS[name], RUNS)
    assert rates.false_pass <= LIMIT < rates.percentile_false_pass


@pytest.mark.parametrize("name", ["normal, 5 clusters of 20", "pass/fail, SWE-bench's 12 clusters"])
def test_alpha_holds_only_when_clusters_are_used(name):
    assert error_rates(SCENARIOS[name], RUNS).false_pass <= LIMIT
    assert error_rates(SCENARIOS[name], RUNS, use_clusters=False).false_pass > LIMIT


def test_regular_data_get_a_narrow_interval():
    rates = error_rates(designs.LARGE_REGULAR[0], RUNS)
    assert rates.false_pass <= LIMIT
    assert rates.width <= 1.1


@pytest.mark.parametrize("scenario", designs.DISASTERS, ids=lambda scenario: scenario.name)
def test_the_distribution_free_bound_survives_rare_disasters(scenario):
    assert error_rates(scenario, 150, method="distribution_free").false_pass <= 2.5


@pytest.mark.parametrize("scenario", designs.FLOORS[4:7], ids=lambda scenario: scenario.name)
def test_floors_hold_alpha(scenario):
    assert error_rates(scenario, RUNS).false_pass <= LIMIT


@pytest.mark.parametrize("statistic", ["cost per success", "median", "p95"])
def test_cost_intervals_cover(statistic):
    absolute, relative, undefined = change_misses(statistic, [20] * 30, RUNS)
    assert max(absolute, relative) <= 7
    assert undefined == 0


@pytest.mark.parametrize("name", ["pass/fail", "normal, 20 a cluster", "pass/fail, uneven clusters"])
def test_planned_sizes_reach_their_power(name):
    size, achieved = achieved_power(name, RUNS)
    assert achieved == pytest.approx(100 * size.power, abs=5)
