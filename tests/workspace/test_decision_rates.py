"""A quick cut of the simulation of whole decisions."""

import numpy as np

from benchmarks import decision_rates


def test_reruns_pass_rarely_and_only_because_of_the_budget_of_looks():
    rng = np.random.default_rng(0)
    planned = decision_rates.make_plan(looks=1, margin=0.07)
    unbounded = planned.model_copy(update={"post_hoc": "to show what the budget prevents"})
    evals = [list(decision_rates.five_reruns(rng)) for _ in range(40)]
    passes = [sum(decision_rates.ever_passes(plan, iter(looks)) for looks in evals) for plan in (planned, unbounded)]
    assert passes[0] < 0.5 * passes[1]


def test_a_family_on_the_margin_rarely_passes():
    assert decision_rates.false_pass_rate("any of 5 listed candidates", 80) <= 6.25
