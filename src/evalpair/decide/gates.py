"""Each thing that can block a decision, its status, and why."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from evalpair.decide import verdicts
from evalpair.decide.blocks import Block
from evalpair.estimate.analysis import ComparisonAnalysis, MetricAnalysis
from evalpair.estimate.estimates import Estimate
from evalpair.phrases import count, exact, listing, number, span
from evalpair.plan import Metric, StopRule
from evalpair.rows.comparison import GateRow
from evalpair.rows.keys import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS, Decision
from evalpair.stats.statistics.quantile import Quantile
from evalpair.verify import Refused, Verified
from evalpair.verify.metrics import pool_name
from evalpair.verify.stops import StopRuleCount

OWN_LIMITS = ("floor", "ceiling")  # the kinds of gate that judge the candidate alone


@dataclass(frozen=True)
class Gate:
    name: str
    kind: str
    message: str
    columns: GateRow
    block: Block | None = None
    analysis: MetricAnalysis[Estimate] | None = None

    @property
    def status(self) -> Decision:
        statuses: dict[Block | None, Decision] = {
            None: PASS,
            Block.GATE_FAILED: FAIL,
            Block.NOT_COMPARABLE: NOT_COMPARABLE,
        }
        return statuses.get(self.block, INCONCLUSIVE)

    def row(self) -> GateRow:
        return {"gate": self.name, "kind": self.kind, "status": self.status, "message": self.message, **self.columns}


def gates_of(estimates: ComparisonAnalysis[Estimate]) -> list[Gate]:
    verified = estimates.verified
    return [
        *(_refused_gate(refusal, verified) for refusal in verified.refused),
        *(gate for number, analysis in enumerate(estimates.metrics, 1) for gate in _metric_gates(analysis, number)),
        *_total_gates(estimates),
        *map(_stop_rule_gate, verified.stop_counts),
    ]


def _metric_gates(analysis: MetricAnalysis[Estimate], result_id: int) -> Iterator[Gate]:
    rule, shown = analysis.rule, analysis.shown
    name = analysis.name
    place: GateRow = {"result_id": result_id, "dataset": analysis.pairs.dataset, "metric": rule.name}
    if rule.test != "monitor":
        bounds: GateRow = _bounds(shown.delta, shown.interval.low, shown.interval.high, *shown.limits) if shown else {}
        yield _judge(analysis, name, _test_kind(rule), verdicts.test_status, place | bounds, "delta")
    if rule.own_limit is not None:
        kind = "floor" if rule.floor is not None else "ceiling"
        own = shown.own_interval if shown else None
        bounds = _bounds(own.estimate, own.low, own.high, rule.floor, rule.ceiling) if own else {}
        what = "the candidate's mean" if analysis.pairs.is_mean else "the candidate's value"
        yield _judge(analysis, f"the {kind} of {name}", kind, verdicts.floor_status, place | bounds, what)


def _total_gates(estimates: ComparisonAnalysis[Estimate]) -> Iterator[Gate]:
    first_baseline = estimates.verified.comparison.first_baseline
    for result_id, analysis in enumerate(estimates.metrics, 1):
        if first_baseline and (total := estimates.total_of(analysis)):
            for gate in _metric_gates(total, result_id):
                yield replace(gate, name=f"the total margin of {gate.name} since {first_baseline.model}", kind="total")


def stop_gate_name(rule: StopRule) -> str:
    return f"the stop rule on {rule.column}"


def _stop_rule_gate(stop_count: StopRuleCount) -> Gate:
    rule = stop_count.rule
    message = f"{count(stop_count.count, 'severe failure')}, where the most allowed is {rule.max_count}"
    block = Block.GATE_FAILED if stop_count.is_broken else None
    if stop_count.count <= rule.max_count < stop_count.count + stop_count.n_unknown:
        block = Block.UNCHECKED_ROWS
        message += f", but {rule.column} is empty in {count(stop_count.n_unknown, 'row')}"
    columns: GateRow = {
        "dataset": pool_name(stop_count.dataset_names),
        "metric": rule.column,
        "estimate": float(stop_count.count),
        "limit_high": float(rule.max_count),
    }
    return Gate(stop_gate_name(rule), "stop_rule", message, columns, block)


def _refused_gate(refusal: Refused, verified: Verified) -> Gate:
    rule = refusal.rule
    if isinstance(rule, StopRule):
        name, kind, metric = stop_gate_name(rule), "stop_rule", rule.column
    else:
        name, kind, metric = verified.name(rule, refusal.dataset), _test_kind(rule), rule.name
    columns: GateRow = {"dataset": refusal.dataset, "metric": metric} if refusal.dataset else {"metric": metric}
    return Gate(name, kind, " ".join(finding.message for finding in refusal.findings), columns, Block.NOT_COMPARABLE)


def _test_kind(rule: Metric) -> str:
    return "gain" if rule.gain or rule.relative_gain else "test"


def _bounds(estimate: float, low: float, high: float, limit_low: float | None, limit_high: float | None) -> GateRow:
    return {"estimate": estimate, "ci_low": low, "ci_high": high, "limit_low": limit_low, "limit_high": limit_high}


def _judge(
    analysis: MetricAnalysis[Estimate],
    name: str,
    kind: str,
    status_of: Callable[[Estimate], Decision],
    columns: GateRow,
    what: str,
) -> Gate:
    def undecided(block: Block, message: str) -> Gate:
        return Gate(name, kind, message, columns, block, analysis)

    shown, missing = analysis.shown, count(analysis.pairs.n_missing, "unit")
    statistic = analysis.pairs.statistic
    if not analysis.pairs.has_a_pair or (shown is None and not statistic.needs):
        return undecided(Block.NO_RESULTS, "no unit has a result on both sides")
    if shown is None:
        dropped = (
            f", after dropping {missing} with a missing result"
            if analysis.treatment == "drop" and analysis.pairs.n_missing
            else ""
        )
        return undecided(Block.TOO_LITTLE_DATA, f"each model needs {statistic.needs}{dropped}")
    if analysis.needs_range and not analysis.pairs.is_mean:
        return undecided(
            Block.MISSING_RESULTS, f"results are missing for {missing}, and it has no worst value for them"
        )
    if analysis.needs_range:
        return undecided(
            Block.RANGE_NEEDED, f"results are missing for {missing}, and without a range they can't be scored"
        )
    if shown.sums.n_clusters == 1:
        return undecided(Block.ONE_CLUSTER, "a single unit or cluster gives no interval")
    if isinstance(statistic, Quantile):
        if math.isinf(columns["ci_high"] - columns["ci_low"]) and status_of(shown) == INCONCLUSIVE:
            fewest = statistic.fewest_units(shown.alpha)
            if analysis.pairs.n_missing and shown.sums.n_units >= fewest:
                return undecided(Block.MISSING_RESULTS, f"it may lie among the {missing} without a result")
            return undecided(Block.TOO_LITTLE_DATA, f"it needs at least {fewest:,} units, and more than one cluster")
    elif columns["ci_low"] == float("-inf"):
        return undecided(Block.RANGE_NEEDED, "the scores are constant, and without a range they give no interval")
    statuses = {
        name: status_of(found) if (found := analysis.estimates[name]) else INCONCLUSIVE for name in analysis.deciding
    }
    passing = [name for name, status in statuses.items() if status == PASS]
    message = _describe(what, columns, status_of(shown), None if kind in OWN_LIMITS else shown)
    unmet = [found for found in analysis.if_clustered(of_floor=kind in OWN_LIMITS) if status_of(found) != PASS]
    if len(passing) == len(statuses) and unmet:
        attribute = unmet[0].treated.pairs.cluster_by
        return undecided(
            Block.UNDECLARED_CLUSTER,
            f"units that share a {attribute} move together, and it passes only if that is ignored",
        )
    if len(passing) == len(statuses) or status_of(shown) == FAIL:
        return Gate(name, kind, message, columns, Block.GATE_FAILED if status_of(shown) == FAIL else None, analysis)
    if passing:
        others = " or ".join(name for name in statuses if name not in passing)
        message = f"results are missing for {missing}, and it passes under {listing(passing)} but not under {others}"
        return undecided(Block.MISSING_RESULTS, message)
    return undecided(Block.WEAK_EVIDENCE, message)


def _describe(what: str, columns: GateRow, status: Decision, tested: Estimate | None) -> str:
    limits = columns["limit_low"], columns["limit_high"]
    ends = columns["ci_low"], columns["ci_high"]
    is_derived = tested is not None and tested.treated.pairs.rule.relative_limit is not None
    needs = " and ".join(
        f"{side} {number(limit, limits=ends) if is_derived else exact(limit)}"
        for side, limit in zip(("above", "below"), limits, strict=True)
        if limit is not None
    )
    value = number(columns["estimate"], signed=tested is not None)
    text = f"{what} is {value} {span(*ends, [*limits, 0], signed=tested is not None)}"
    if tested and status != PASS and verdicts.position(*ends, *limits) == PASS:
        p_value = number(tested.p_better, limits=[tested.alpha])
        return f"{text}, but the one-sided p of {p_value} is above alpha ({number(tested.alpha)})"
    return f"{text}, {'wholly' if status == PASS else 'and must lie wholly'} {needs}"
