"""The decision in plain words. No sentence here takes "not significant" to mean "alike"."""

import math
from collections.abc import Iterator, Sequence

from evalpair.decide import Decided
from evalpair.decide.gates import OWN_LIMITS, Gate
from evalpair.decide.looks import Standing
from evalpair.decide.verdicts import verdict
from evalpair.estimate.analysis import ComparisonAnalysis, MetricAnalysis
from evalpair.estimate.estimates import Estimate
from evalpair.explain.judges import describe_correction
from evalpair.explain.scope import scope_sentences
from evalpair.phrases import count, exact, listing, number, percent, span
from evalpair.plan import Plan
from evalpair.rows.comparison import CostRow
from evalpair.rows.keys import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS
from evalpair.verify import Verified

GATES_DESCRIBED = 3
_MEASURES = {
    "cost_per_success": "cost per success",
    "cost_mean": "mean cost",
    "latency_mean": "mean latency",
    "latency_p95": "p95 latency",
}


def summarize(decided: Decided, costs: Sequence[CostRow]) -> str:
    verified, analyses = decided.estimates.verified, decided.estimates.metrics
    plan, decision, gates, standing = verified.plan, decided.decision, decided.gates, decided.standing
    sentences = [*_conclusion(plan, decision, gates, standing)]
    if decision != NOT_COMPARABLE:
        sentences += [
            *scope_sentences(decided),
            *(
                describe_correction(one.shown.treated.correction)
                for one in analyses
                if one.shown and one.shown.treated.correction
            ),
            *_measurably_worse(analyses, decision),
            *_since_the_first_baseline(decided.estimates),
            *_missing(analyses),
            *_savings(costs),
            *_caveats(plan, decision, gates, standing),
        ]
    if decision == PASS and any(rule.is_gate and not rule.datasets for rule in plan.metrics):
        shared = verified.comparison.baseline.datasets & verified.comparison.candidate.datasets
        if uncovered := sorted(shared - set(verified.datasets)):
            sentences.append(f"It doesn't cover {listing(uncovered)}, where the baseline has none of these metrics.")
    sentences += _on_the_record(verified, standing)
    if plan.post_hoc:
        sentences.append(f"The plan is post hoc ({plan.post_hoc.rstrip('.')}), so the error rate was not controlled.")
    return " ".join(sentences)


def _conclusion(plan: Plan, decision: str, gates: Sequence[Gate], standing: Standing) -> Iterator[str]:
    blocking = [gate for gate in gates if gate.status != PASS]
    forbidden = "; ".join(block.reason for block in standing.blocks)
    if decision == NOT_COMPARABLE:
        refused = [gate for gate in blocking if gate.status == NOT_COMPARABLE]
        yield f"No conclusion: {listing([gate.name for gate in refused], GATES_DESCRIBED)} can't be compared."
        yield refused[0].message
        if failed := [gate for gate in blocking if gate.status == FAIL]:
            yield f"It already fails {_explained(failed)}."
    elif decision == FAIL:
        yield f"It fails {_explained([gate for gate in blocking if gate.status == FAIL])}."
        if undecided := [gate.name for gate in blocking if gate.status == INCONCLUSIVE]:
            yield f"Also undecided: {listing(undecided, GATES_DESCRIBED)}."
    elif decision == PASS:
        yield from _support(plan, gates)
        if standing.keeps_a_pass:
            yield "It keeps its earlier pass, since it also passes on the evidence and the rule in force now."
    elif blocking:
        yield f"The evidence supports neither a pass nor a fail on {_explained(blocking)}."
        if forbidden:
            yield f"It couldn't grant a pass in any case: {forbidden}."
    elif forbidden:
        yield f"Every gate is met, but that can't grant a pass: {forbidden}."
    else:
        yield "Nothing was decided, since the plan has no gate."


def _explained(gates: Sequence[Gate]) -> str:
    described = "; ".join(f"{gate.name}: {gate.message}" for gate in gates[:GATES_DESCRIBED])
    rest = [gate.name for gate in gates[GATES_DESCRIBED:]]
    return described + (f"; also {listing(rest)}" if rest else "")


def _support(plan: Plan, gates: Sequence[Gate]) -> Iterator[str]:
    scope = f'for "{plan.task}"' if plan.task else "for this eval"
    tests = [gate for gate in gates if gate.kind in ("test", "gain") and gate.analysis and gate.analysis.shown]
    analyses = [gate.analysis for gate in tests if gate.analysis]
    if len(analyses) > GATES_DESCRIBED:
        yield f"All {len(gates)} gates pass {scope}; the closest follows."
        analyses, scope = [min(analyses, key=lambda analysis: _room(_weakest(analysis)))], ""
    for position, analysis in enumerate(analyses):
        claim = _claim(analysis.name, _weakest(analysis), f" {scope}" if scope and not position else "")
        yield (
            f"{claim}, however missing results count."
            if analysis.pairs.n_missing and not analysis.policy
            else f"{claim}."
        )
    if others := [_with_its_datasets(gate) for gate in gates if gate not in tests]:
        yield f"It {'also ' if tests else ''}meets {listing(others, GATES_DESCRIBED)}."


def _with_its_datasets(gate: Gate) -> str:
    return f"{gate.name} (on {gate.columns['dataset']})" if gate.kind == "stop_rule" else gate.name


def _weakest(analysis: MetricAnalysis[Estimate]) -> Estimate:
    """A claim is only as strong as under the least favourable treatment or clustering that decides."""
    treated = filter(None, map(analysis.estimates.get, analysis.deciding))
    return min([*treated, *analysis.if_clustered(of_floor=False)], key=_gap)


def _room(estimate: Estimate) -> float:
    return _gap(estimate) / (estimate.interval.high - estimate.interval.low or math.inf)


def _gap(estimate: Estimate) -> float:
    """How far inside its limits the interval lies."""
    (limit_low, limit_high), low, high = estimate.limits, estimate.interval.low, estimate.interval.high
    above = math.inf if limit_low is None else low - limit_low
    below = math.inf if limit_high is None else limit_high - high
    return min(above, below)


def _claim(name: str, estimate: Estimate, scope: str) -> str:
    rule, worst = estimate.treated.pairs.rule, estimate.oriented_interval[0]
    limits = [0, *(abs(limit) for limit in estimate.limits if limit is not None)]
    amount = number(abs(worst), limits=limits) + (f" {rule.units}" if rule.units else "")
    if rule.test == "equivalence":
        low, high = (exact(limit or 0) for limit in estimate.limits)
        shown = span(estimate.interval.low, estimate.interval.high, estimate.limits)
        return f"Equivalence is supported{scope} within {low} to +{high} on {name}: the difference is in {shown}"
    if rule.gain or rule.relative_gain:
        required = f"{exact(100 * rule.relative_gain)}%" if rule.relative_gain else exact(rule.gain or 0)
        if rule.relative_gain:
            amount = number(100 * worst / estimate.baseline_mean, limits=[100 * rule.relative_gain]) + "%"
        return f"The required gain of {required} in {name} is supported{scope}: it is at least {amount}"
    if rule.test == "superiority":
        return f"Superiority is supported{scope} on {name}: the improvement is at least {amount}"
    margin = (
        f"{exact(100 * rule.relative_margin)}% of the baseline" if rule.relative_margin else exact(rule.largest_margin)
    )
    outcome = (
        f"the interval shows a gain of at least {amount}" if worst > 0 else f"the loss could be as large as {amount}"
    )
    return f"Non-inferiority is supported{scope} within a margin of {margin} on {name}: {outcome}"


def _measurably_worse(analyses: Sequence[MetricAnalysis[Estimate]], decision: str) -> Iterator[str]:
    worse = [
        analysis.name
        for analysis in analyses
        if analysis.shown and analysis.shown.is_measurably_worse and verdict(analysis.shown) != "inferior"
    ]
    if worse:
        yield (
            f"It is {'nonetheless ' if decision == PASS else ''}measurably worse on {listing(worse, GATES_DESCRIBED)}."
        )


def _since_the_first_baseline(estimates: ComparisonAnalysis[Estimate]) -> Iterator[str]:
    first = estimates.verified.comparison.first_baseline
    changes = [
        f"{total.name} has changed by {number(shown.delta, signed=True)} "
        f"{span(shown.interval.low, shown.interval.high, [0])}"
        for total in estimates.totals
        if (shown := total.shown)
    ]
    if first and changes:
        yield f"Since the first baseline, {first.model}, {listing(changes, GATES_DESCRIBED)}."
    elif first:
        yield f"The change since the first baseline, {first.model}, can't be given; see `checks`."


def _on_the_record(verified: Verified, standing: Standing) -> Iterator[str]:
    yield from (finding.message for finding in verified.findings if finding.code == "units_excluded")
    if standing.look and (n_filled := standing.look.n_filled):
        yield f"{count(n_filled, 'missing result')} arrived after the first judgment. That spent no look."
    voided_for: dict[str, list[str]] = {}
    for void in standing.voids:
        voided_for.setdefault(void["reason"].rstrip("."), []).append(void["comparison_id"])
    for reason, comparison_ids in voided_for.items():
        yield f"An earlier comparison of this candidate ({listing(comparison_ids)}) was voided: {reason}."


def _missing(analyses: Sequence[MetricAnalysis[Estimate]]) -> Iterator[str]:
    """An undeclared policy needs no mention, since a pass then holds under every treatment."""
    treated = [
        f"{analysis.pairs.n_missing:,} of {len(analysis.pairs):,} in {analysis.name} ({analysis.policy})"
        for analysis in analyses
        if analysis.rule.is_gate and analysis.policy and analysis.pairs.n_missing
    ]
    if treated:
        yield f"Units with missing results follow the declared policy: {listing(treated, GATES_DESCRIBED)}."


def _savings(costs: Sequence[CostRow]) -> Iterator[str]:
    # Each resource's last dataset covers all the others.
    overall = {row["measure"].split("_")[0]: row["dataset"] for row in costs}
    parts: dict[str, str] = {}
    for row in costs:
        resource, change = row["measure"].split("_")[0], row["relative_change"]
        if (
            row["measure"] in _MEASURES
            and row["dataset"] == overall[resource]
            and change is not None
            and math.isfinite(change)
        ):
            moved = f"{percent(abs(change))} {'lower' if change < 0 else 'higher'}" if change else "unchanged"
            unknown = row["baseline_unknown"] or row["candidate_unknown"]
            known = f" (on the {count(row['n_units'], 'unit')} where it is known)" if unknown else ""
            parts.setdefault(
                row["measure"] if resource == "latency" else resource, f"{_MEASURES[row['measure']]} is {moved}{known}"
            )
    if parts:
        yield listing(list(parts.values())).capitalize() + "."


def _caveats(plan: Plan, decision: str, gates: Sequence[Gate], standing: Standing) -> Iterator[str]:
    kinds = {gate.kind for gate in gates}
    guards = {"floor": OWN_LIMITS, "stop rule": ("stop_rule",)}
    unchecked = [name for name, own_kinds in guards.items() if kinds.isdisjoint(own_kinds)]
    if unchecked and decision != FAIL:
        yield f"No {' or '.join(unchecked)} was checked."
    if standing.earlier_attempts:
        yield f"This candidate was judged {count(standing.earlier_attempts, 'time')} before, under other plans."
    if not plan.named_candidates or standing.versions_tried > plan.family_size:
        tried = count(standing.versions_tried, "version")
        yield (
            f"{tried} {'has' if standing.versions_tried == 1 else 'have'} been tried under this plan, "
            "each with its own alpha."
        )
