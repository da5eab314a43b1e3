"""From an interval to a verdict. Touching a limit doesn't pass."""

from evalpair.estimate.estimates import Estimate
from evalpair.rows.keys import FAIL, INCONCLUSIVE, PASS, Decision

STATUS_OF_VERDICT: dict[str, Decision] = {
    "superior": PASS,
    "non_inferior": PASS,
    "equivalent": PASS,
    "inferior": FAIL,
    "not_equivalent": FAIL,
    "gain_not_met": FAIL,
    INCONCLUSIVE: INCONCLUSIVE,
}


def position(low: float, high: float, limit_low: float | None, limit_high: float | None) -> Decision:
    """PASS if the interval is wholly within the limits, and FAIL if it is wholly beyond one."""
    if (limit_low is None or low > limit_low) and (limit_high is None or high < limit_high):
        return PASS
    if (limit_low is not None and high < limit_low) or (limit_high is not None and low > limit_high):
        return FAIL
    return INCONCLUSIVE


def verdict(estimate: Estimate) -> str:
    test = estimate.treated.pairs.rule.test
    if test == "monitor":
        return "monitored"
    found = position(estimate.interval.low, estimate.interval.high, *estimate.limits)
    if found == INCONCLUSIVE:
        return INCONCLUSIVE
    if test == "equivalence":
        return "equivalent" if found == PASS else "not_equivalent"
    worst, best = estimate.oriented_interval
    if found == FAIL:
        return "inferior" if best < 0 else "gain_not_met"
    if worst > 0 and estimate.p_better <= estimate.alpha:
        return "superior"
    return "non_inferior" if test == "non_inferiority" else INCONCLUSIVE


def floor_status(estimate: Estimate) -> Decision:
    return position(estimate.own_interval.low, estimate.own_interval.high, *estimate.own_limits)


def test_status(estimate: Estimate) -> Decision:
    return STATUS_OF_VERDICT[verdict(estimate)]
