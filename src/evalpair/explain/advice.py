"""Suggests a next step for each decision."""

import math
from collections.abc import Sequence

from evalpair.decide.gates import OWN_LIMITS, Gate, Obstacle
from evalpair.decide.looks import Standing
from evalpair.estimate.estimates import Estimate
from evalpair.estimate.power_targets import PowerTarget, growth_for_the_range
from evalpair.phrases import count, percent
from evalpair.plan import Plan
from evalpair.rows.keys import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS

GATES_ADVISED = 3
# Beyond this multiple of the present data, the estimate is too near the limit for a size to mean much.
LARGEST_USEFUL_GROWTH = 100

_FRESH_START = (
    "store a new plan, then make fresh runs under a new model name; or add `post_hoc: <reason>` to the plan, "
    "which gives up control of the error rate"
)
_REMEDIES = {
    Obstacle.POLICY: "The missing-result policy blocks {gate}, not the amount of data: "
    "complete the missing results, or declare `on_missing`.",
    Obstacle.HIDDEN_CLUSTER: (
        "Declare the `cluster` of {metric}. If the groups are fixed parts of the task, list their column in `slices` "
        "or say `cluster: none`."
    ),
    Obstacle.RANGE: "Declare the `range` of {metric}{or_drop}.",
    Obstacle.NO_RESULTS: "Fix what makes the results of {metric} go missing, and run again.",
    Obstacle.ONE_CLUSTER: (
        "{metric} needs more independent units or clusters; more items in this one are unlikely to help."
    ),
    Obstacle.UNCHECKED_ROWS: "Check the rows where {metric} is empty, and write 0 for those that are clear.",
}


def advise(plan: Plan, decision: str, gates: Sequence[Gate], standing: Standing) -> str:
    if decision == PASS:
        return "Open the largest losses in the inspection queue before adopting: a statistical pass is not an adoption."
    if decision == FAIL:
        return "Keep the baseline. The inspection queue lists the units where the candidate lost most."
    if decision == NOT_COMPARABLE:
        return "Fix the errors in `checks`, and run again." + (
            "" if standing.preregistered is None else " This spent no look."
        )
    undecided = [gate for gate in gates if gate.status == INCONCLUSIVE]
    if not undecided:
        if standing.preregistered is None and standing.blocked_reason:
            return "Complete the runs up to the planned sample size."
        return f"To get a decision, {_FRESH_START}." if standing.blocked_reason else "Give a metric a test or a floor."
    remedies = list(dict.fromkeys(_remedy(plan, gate, standing) for gate in undecided[:GATES_ADVISED]))
    if len(undecided) > GATES_ADVISED:
        remedies.append(f"`evalpair power` sizes all {len(undecided)} undecided gates.")
    return " ".join([*remedies, _route(plan, undecided, standing)])


def _remedy(plan: Plan, gate: Gate, standing: Standing) -> str:
    assert gate.obstacle
    if gate.obstacle is not Obstacle.DATA:
        or_drop = ", or `on_missing: drop`" if gate.analysis and gate.analysis.needs_range else ""
        return _REMEDIES[gate.obstacle].format(gate=gate.name, metric=gate.columns["metric"], or_drop=or_drop)
    analysis = gate.analysis
    assert analysis and analysis.shown
    # A pass must hold in each of these ways, so the one that needs most sets the size.
    treated = [estimate for name in analysis.deciding if (estimate := analysis.estimates[name])]
    clustered = analysis.if_clustered(of_floor=gate.kind in OWN_LIMITS)
    growths = {
        estimate: _growth(plan, gate, estimate) for estimate in dict.fromkeys([analysis.shown, *treated, *clustered])
    }
    hardest = max(growths, key=growths.__getitem__)
    if math.isinf(growths[hardest]) and hardest in treated and hardest is not analysis.shown:
        return (
            f"More data alone is unlikely to help {gate.name} pass however missing results count: "
            "complete the missing results, or declare `on_missing`."
        )
    if math.isinf(growths[hardest]):
        return f"More data is unlikely to help {gate.name} pass: the estimate is at, near or beyond the limit."
    sized = hardest if hardest in clustered else analysis.shown
    sums = sized.sums
    # The present data didn't pass, whatever the approximation says of its size.
    n_clusters = math.ceil(round(sums.n_clusters * max(growths[hardest], 1.25), 6))
    size = count(math.ceil(n_clusters * _power_target(gate, sized).design.cluster_size), plan.unit)
    in_slice = " in the slice" if analysis.rule.slice else ""
    effect = f"would give {gate.name} {percent(plan.power)} power"
    if standing.preregistered is not None and not _can_look_again(plan, standing):
        return f"If the estimate holds, a fresh run of about {size}{in_slice} {effect}."
    more = count(n_clusters - sums.n_clusters, "more cluster" if sums.clustered else f"more {plan.unit}")
    if sized in clustered:
        more += f" by {sized.treated.pairs.cluster_by}"
    return f"If the estimate holds, about {more}{in_slice} ({size} {'there' if in_slice else 'in all'}) {effect}."


def _power_target(gate: Gate, estimate: Estimate) -> PowerTarget:
    return PowerTarget.of_floor(estimate) if gate.kind in OWN_LIMITS else PowerTarget.of_test(estimate)


def _growth(plan: Plan, gate: Gate, estimate: Estimate) -> float:
    """The multiple of the present data that would give the plan's power; infinite if none is likely to."""
    present = estimate.sums.n_clusters
    needed = _power_target(gate, estimate).size_needed(plan.power) if present > 1 else None
    if needed is None:
        return math.inf
    growth = max(needed.n_clusters / present, growth_for_the_range(estimate, plan.power, gate.kind in OWN_LIMITS))
    return growth if growth * present <= max(LARGEST_USEFUL_GROWTH * present, 2000) else math.inf


def _can_look_again(plan: Plan, standing: Standing) -> bool:
    return bool(plan.post_hoc) or (not standing.blocked_reason and (standing.look or 0) < plan.looks)


def _route(plan: Plan, undecided: Sequence[Gate], standing: Standing) -> str:
    if standing.preregistered is None:
        return (
            "Fix the rule and the size first and judge fresh runs once: retrying until it passes voids the error rate."
        )
    if plan.post_hoc:
        return "Add the new results to the inbox."
    edits_rule = any(gate.obstacle in (Obstacle.POLICY, Obstacle.RANGE, Obstacle.HIDDEN_CLUSTER) for gate in undecided)
    if not standing.blocked_reason and all(gate.obstacle is Obstacle.UNCHECKED_ROWS for gate in undecided):
        return "That spends no look."
    if not _can_look_again(plan, standing):
        why = "This plan can't grant these runs a pass" if standing.blocked_reason else "No look remains"
        return f"{why}, so {_FRESH_START}."
    route = f"New results for both models in the inbox will be look {(standing.look or 0) + 1} of {plan.looks}."
    return route + (f" To change the rule instead, {_FRESH_START}." if edits_rule else "")
