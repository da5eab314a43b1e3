import json

import numpy as np
import pytest
from support import ROOT, cli, frame, outcomes, write

DEMO = ROOT / "data" / "demo"


def power(*arguments):
    result = cli("power", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_stated_assumptions_give_the_size_for_the_bound_that_decides():
    # Summed over all tables of outcomes, 292 pairs pass 80.0% of the time. Nam's (1997) score test needs 274.
    (gate,) = power("--disagreement", 0.1, "--margin", 0.05, "--alpha", 0.05)["gates"]
    assert gate["units_needed"] == pytest.approx(292, abs=3)


def test_size_power_and_smallest_margin_agree():
    assumptions = ["--sd", 0.3, "--cluster-size", 5, "--icc", 0.2, "--margin", 0.04]
    (needed,) = power(*assumptions)["gates"]
    (gate,) = power(*assumptions, "--units", needed["units_needed"])["gates"]
    assert needed["units_needed"] == 5 * needed["clusters_needed"]
    assert (gate["power"], gate["smallest_margin"]) == pytest.approx((0.8, 0.04), rel=0.01)


def test_gates_share_power_and_candidates_share_alpha():
    assumptions = ["--sd", 1, "--margin", 0.1]
    assumptions += ["--units", power(*assumptions)["gates"][0]["units_needed"]]
    outlook = power(*assumptions, "--gates", 30)
    assert outlook["joint_power"] == pytest.approx(0.8**30, rel=0.1)
    assert (
        power(*assumptions[:4], "--gates", 30, "--units", outlook["gates"][0]["units_needed_jointly"])["joint_power"]
        >= 0.8
    )
    assert power(*assumptions, "--candidates", 5, "--looks", 2)["gates"][0]["alpha"] == 0.0025


def test_a_pilot_stands_in_for_the_assumptions(tmp_path):
    files = [write(tmp_path / f"{n}.csv", frame(side)) for n, side in enumerate(outcomes(losses=40, gains=40))]
    (pilot,), (stated,) = (power(*source, "--margin", 0.03)["gates"] for source in (files, ["--disagreement", 0.2]))
    assert pilot["units_needed"] == pytest.approx(stated["units_needed"], rel=0.01)
    assert pilot["n_units"] == 400


def test_a_plans_gates_are_planned_together():
    pilot = [
        DEMO / "inbox" / "large-v3",
        DEMO / "inbox" / "small-v2",
        "--plan",
        DEMO / "plans" / "cheaper-support.yaml",
    ]
    outlook = power(*pilot)
    test, floor, cost = (gate["power"] for gate in outlook["gates"])
    assert outlook["joint_power"] == pytest.approx(test * floor * cost)
    assert "all pass together" in cli("power", *pilot).stdout


@pytest.mark.parametrize(
    "arguments", [["--margin", 0.02], ["--sd", 1, "--cluster-size", 5], ["--disagreement", 0.1, "--difference", 0.5]]
)
def test_incomplete_assumptions_exit_2(arguments):
    assert cli("power", *arguments).exit_code == 2


def test_larger_clusters_buy_less_than_more_clusters():
    pilot = [
        DEMO / "inbox" / "large-v3",
        DEMO / "inbox" / "small-v2",
        "--metric",
        "resolved",
        "--margin",
        0.03,
        "--units",
        2000,
    ]
    assert power(*pilot, "--cluster-size", 16)["gates"][0]["power"] < power(*pilot)["gates"][0]["power"]


def test_a_pilot_in_which_no_score_moves_sizes_only_the_guaranteed_interval(tmp_path):
    paths = [
        write(tmp_path / name, frame(np.linspace(0.1, 0.9, 100) + shift))
        for name, shift in (("a.csv", 0), ("b.csv", 0.01))
    ]
    result = cli("power", *paths, "--margin", 0.02, "--interval", "estimated")
    assert (result.exit_code, "too little varies" in result.output) == (2, True)
    # With no spread the bound is 1 - alpha^(1/n).
    assert power(*paths, "--margin", 0.02)["gates"][0]["units_needed"] == pytest.approx(183, abs=2)
