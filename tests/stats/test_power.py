import numpy as np
import pytest

from benchmarks.designs import planned_sample
from evalpair.stats import Design, joint_power, power_at, size_needed, smallest_margin, summarize, summarize_scores


@pytest.mark.parametrize(
    "design", [Design(0.1, 2.0, None, 10, 0.2), Design(-0.02, None, 0.2, 20, 0.1, (1, 2, 9)), Design(0.1, 2.0)]
)
def test_a_large_pilot_recovers_its_design(design):
    scores, clusters = planned_sample(np.random.default_rng(0), design, 6000)
    pilot = Design.from_pilot(summarize(*scores, clusters), difference=design.difference)
    assert pilot.icc == pytest.approx(design.icc, abs=0.015)
    planned, expected = (size_needed(d, test="non_inferiority", margin=0.05).n_units for d in (pilot, design))
    assert planned == pytest.approx(expected, rel=0.08)


def test_a_ceiling_is_a_turned_floor():
    errors = np.arange(200) < 20
    ceiling = Design.from_pilot(summarize_scores(errors), higher_is_better=False)
    floor = Design.from_pilot(summarize_scores(~errors))
    assert (
        size_needed(ceiling, test="floor", margin=-0.15).n_units
        == size_needed(floor, test="floor", margin=0.85).n_units
    )


def test_identical_pilot_runs_need_about_the_size_at_which_they_pass():
    design = Design.from_pilot(summarize([0, 1] * 10, [0, 1] * 10))
    # With no disagreement the bound is 1 - alpha^(1/n).
    fewest = np.ceil(np.log(0.025) / np.log(0.98))
    assert fewest <= size_needed(design, test="non_inferiority", margin=0.02).n_units <= 1.1 * fewest


@pytest.mark.parametrize("test", ["non_inferiority", "equivalence"])
@pytest.mark.parametrize("design", [Design(0.01, 0.3, None, 5, 0.2), Design(-0.01, disagreement=0.1)])
def test_size_margin_and_power_are_inverses(design, test):
    size = size_needed(design, test=test, margin=0.04)
    assert power_at(design, size.n_units - design.cluster_size, test=test, margin=0.04) < 0.8 <= size.power
    assert smallest_margin(design, size.n_units, test=test) == pytest.approx(0.04, rel=0.01)


def test_no_size_passes_a_candidate_beyond_the_margin():
    assert size_needed(Design(-0.05, 1.0), test="non_inferiority", margin=0.05) is None
    assert size_needed(Design(0, 1.0), test="superiority") is None
    assert smallest_margin(Design(0, 1.0), 1) is None


def test_five_seeds_never_show_superiority():
    assert power_at(Design(100, 1.0), 5, test="superiority") == 0


def test_gates_share_power():
    assert joint_power([0.8] * 30) == pytest.approx(0.00124, abs=1e-5)


@pytest.mark.parametrize("assumptions", [{}, {"sd": -1}, {"sd": 1, "icc": 2}, {"difference": 0.3, "disagreement": 0.1}])
def test_impossible_designs_are_refused(assumptions):
    with pytest.raises(ValueError):
        Design(**assumptions)
