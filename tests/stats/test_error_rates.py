"""A quick, seeded cut of the simulation benchmark. Limits allow for its Monte Carlo error."""

import pytest

from benchmarks import designs, real_populations
from benchmarks.error_rates import PAIRED, achieved_power, change_misses, error_rates, run_rates

RUNS = 400
LIMIT = 4.25  # 2.5% and a little over two standard errors
SCENARIOS = {scenario.name: scenario for scenario in PAIRED + designs.COSTS}


def by_name(scenario):
    return scenario.name


@pytest.mark.parametrize(
    "name",
    [
        "pass/fail, 100 units, only losses (2%)",
        "normal, 5 seeds",
        "equal pool, losses only in the 10 of 510 units",
        "noise and a 1% chance of total loss, 200 units",
    ],
)
def test_alpha_holds_where_the_percentile_bootstrap_fails(name):
    rates = error_rates(SCENARIOS[name], RUNS, bootstrap=True)
    assert rates.false_pass <= LIMIT < rates.percentile_false_pass


@pytest.mark.parametrize("name", ["normal, 5 clusters of 20", "pass/fail, 30 x 20, 3% losses with ICC 0.1"])
def test_alpha_holds_for_new_clusters_only_when_clusters_are_used(name):
    assert error_rates(SCENARIOS[name], RUNS).false_pass <= LIMIT
    assert error_rates(SCENARIOS[name], RUNS, use_clusters=False).false_pass > LIMIT


def test_regular_data_get_a_narrow_interval():
    rates = error_rates(designs.LARGE_REGULAR[0], RUNS)
    assert rates.false_pass <= LIMIT
    assert rates.width <= 1.12


@pytest.mark.parametrize("scenario", designs.DISASTERS[1:], ids=by_name)
def test_each_claim_holds_for_its_own_truth_when_clusters_collapse(scenario):
    rates = error_rates(scenario, RUNS)
    assert rates.these_false_pass <= 2.5 < rates.false_pass
    assert error_rates(scenario, 150, method="distribution_free").false_pass <= 2.5


@pytest.mark.parametrize("scenario", designs.FLOORS[4:7], ids=by_name)
def test_floors_hold_alpha(scenario):
    assert error_rates(scenario, RUNS).false_pass <= LIMIT


@pytest.mark.parametrize("name", ["one model, sigma 1.5, 30 units", "paired, sigma 0.5 against 1.5, 30 units"])
def test_lognormal_costs_hold_alpha(name):
    assert error_rates(SCENARIOS[name], RUNS).false_pass <= LIMIT


@pytest.mark.parametrize(("n_runs", "baseline_kind"), [(2, "rerun"), (3, "once")])
def test_seeds_that_differ_hold_alpha_only_when_counted(n_runs, baseline_kind):
    rates = run_rates(n_runs, 0.04, baseline_kind, RUNS)
    assert rates.false_pass <= LIMIT < rates.false_pass_if_ignored


def test_seeds_that_agree_cost_little_width():
    assert run_rates(5, 0.0, "rerun", 200).widening <= 1.05


@pytest.mark.skipif(not real_populations.DATA.is_dir(), reason="the real data are not part of the project")
def test_subsamples_of_real_results_hold_alpha():
    for scenario in real_populations.scenarios()[::3]:
        assert error_rates(scenario, RUNS).these_false_pass <= LIMIT


@pytest.mark.parametrize("statistic", ["cost per success", "median", "p95"])
def test_cost_intervals_cover(statistic):
    absolute, relative, undefined = change_misses(statistic, [20] * 30, RUNS)
    assert max(absolute, relative) <= 7.5
    assert undefined == 0


@pytest.mark.parametrize(
    "name",
    [
        "pass/fail",
        "normal, small",
        "normal, 20 a cluster",
        "85% pass, 10 a cluster",
        "0-1 scores",
        "pass/fail, 10 a cluster, distribution-free",
    ],
)
def test_planned_sizes_reach_their_power(name):
    size, achieved = achieved_power(name, RUNS)
    assert achieved == pytest.approx(100 * size.power, abs=6)
