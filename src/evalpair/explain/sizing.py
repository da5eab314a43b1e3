"""Says how much more data an undecided gate would need."""

import math
from dataclasses import replace

from evalpair.decide.gates import OWN_LIMITS, Gate
from evalpair.estimate.estimates import Estimate
from evalpair.estimate.power_targets import PowerTarget
from evalpair.explain.judges import more_labels
from evalpair.phrases import count, percent
from evalpair.plan import Plan

# Beyond this multiple of the present data, the estimate is too near the limit for a size to mean much.
LARGEST_USEFUL_GROWTH = 100


def size_advice(plan: Plan, gate: Gate, can_look_again: bool) -> str | None:
    """None where the missing results would block the gate at any size."""
    analysis = gate.analysis
    assert analysis and analysis.shown
    correction = analysis.shown.treated.correction
    if correction and correction.n_labels < correction.is_graded.sum() and gate.kind not in OWN_LIMITS:
        return more_labels(correction, analysis.shown, plan.power)
    # A pass must hold in each of these ways, so the one that needs most sets the size.
    treated = [estimate for name in analysis.deciding if (estimate := analysis.estimates[name])]
    clustered = analysis.if_clustered(of_floor=gate.kind in OWN_LIMITS)
    growths = {one: _growth(plan, gate, one) for one in dict.fromkeys([analysis.shown, *treated, *clustered])}
    hardest = max(growths, key=growths.__getitem__)
    if math.isinf(growths[hardest]):
        if hardest in treated and hardest is not analysis.shown:
            return None
        if _needs_more_runs(plan, gate, hardest):
            return (
                f"Whole runs differ too much for {gate.name} to pass, and more items won't help. "
                "Check that no run is another model's, and then add runs or seeds."
            )
        return f"More data is unlikely to help {gate.name} pass: the estimate is at, near or beyond the limit."
    sized = hardest if hardest in clustered else analysis.shown
    sums = sized.sums
    # The present data didn't pass, whatever the approximation says of its size.
    n_clusters = math.ceil(round(sums.n_clusters * max(growths[hardest], 1.25), 6))
    if analysis.rule.test == "superiority" and gate.kind not in OWN_LIMITS:
        n_clusters = max(n_clusters, math.ceil(-math.log2(sized.alpha)))  # the fewest whose p can reach alpha
    size = count(math.ceil(n_clusters * _power_target(gate, sized).design.cluster_size), plan.unit)
    in_slice = " in the slice" if analysis.rule.slice else ""
    effect = f"would give {gate.name} {percent(plan.power)} power"
    if not can_look_again:
        return f"If the estimate holds, a fresh run of about {size}{in_slice} {effect}."
    more = count(n_clusters - sums.n_clusters, "more cluster" if sums.clustered else f"more {plan.unit}")
    if sized in clustered:
        more += f" by {sized.treated.pairs.cluster_by}"
    return f"If the estimate holds, about {more}{in_slice} ({size} {'there' if in_slice else 'in all'}) {effect}."


def _needs_more_runs(plan: Plan, gate: Gate, estimate: Estimate) -> bool:
    if estimate.sums.n_clusters < 2 or not estimate.treated.run_variations:
        return False
    target = _power_target(gate, estimate)
    without_runs = replace(target, design=replace(target.design, runs=()))
    return target.size_needed(plan.power) is None and without_runs.size_needed(plan.power) is not None


def _power_target(gate: Gate, estimate: Estimate) -> PowerTarget:
    return PowerTarget.of_floor(estimate) if gate.kind in OWN_LIMITS else PowerTarget.of_test(estimate)


def _growth(plan: Plan, gate: Gate, estimate: Estimate) -> float:
    """The multiple of the present data that would give the plan's power; infinite if none is likely to."""
    present = estimate.sums.n_clusters
    needed = _power_target(gate, estimate).size_needed(plan.power) if present > 1 else None
    if needed is None:
        return math.inf
    growth = needed.n_clusters / present
    return growth if growth * present <= max(LARGEST_USEFUL_GROWTH * present, 2000) else math.inf
