"""Each thing that can block a decision, its status, and why."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from evalpair.decide import verdicts
from evalpair.estimate.analysis import ComparisonAnalysis, MetricAnalysis
from evalpair.estimate.estimates import Estimate
from evalpair.phrases import count, exact, listing, number, span
from evalpair.plan import Metric, StopRule
from evalpair.rows.comparison import GateRow
from evalpair.rows.keys import FAIL, INCONCLUSIVE, NOT_COMPARABLE, PASS, Decision
from evalpair.verify import Refused, Verified
from evalpair.verify.metrics import pool_name
from evalpair.verify.stops import StopRuleCount

OWN_LIMITS = ("floor", "ceiling")  # the kinds of gate that judge the candidate alone


class Obstacle(Enum):
    """Why a gate is inconclusive."""

    DATA = auto()
    POLICY = auto()
    HIDDEN_CLUSTER = auto()
    RANGE = auto()
    NO_RESULTS = auto()
    ONE_CLUSTER = auto()
    UNCHECKED_ROWS = auto()


@dataclass(frozen=True)
class Gate:
    name: str
    kind: str
    status: Decision
    message: str
    columns: GateRow
    obstacle: Obstacle | None = None
    analysis: MetricAnalysis[Estimate] | None = None

    def row(self) -> GateRow:
        return {"gate": self.name, "kind": self.kind, "status": self.status, "message": self.message, **self.columns}


def gates_of(estimates: ComparisonAnalysis[Estimate]) -> list[Gate]:
    verified = estimates.verified
    return [
        *(_refused_gate(refusal, verified) for refusal in verified.refused),
        *(gate for number, analysis in enumerate(estimates.metrics, 1) for gate in _metric_gates(analysis, number)),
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
        yield _judge(
            analysis, f"the {kind} of {name}", kind, verdicts.floor_status, place | bounds, "the candidate's mean"
        )


def _stop_rule_gate(stop_count: StopRuleCount) -> Gate:
    rule = stop_count.rule
    message = f"{count(stop_count.count, 'severe failure')}, where the most allowed is {rule.max_count}"
    status: Decision = FAIL if stop_count.is_broken else PASS
    obstacle = None
    if stop_count.count <= rule.max_count < stop_count.count + stop_count.n_unknown:
        status, obstacle = INCONCLUSIVE, Obstacle.UNCHECKED_ROWS
        message += f", but {rule.column} is empty in {count(stop_count.n_unknown, 'row')}"
    columns: GateRow = {
        "dataset": pool_name([aligned.dataset for aligned in stop_count.datasets]),
        "metric": rule.column,
        "estimate": float(stop_count.count),
        "limit_high": float(rule.max_count),
    }
    return Gate(f"the stop rule on {rule.column}", "stop_rule", status, message, columns, obstacle)


def _refused_gate(refusal: Refused, verified: Verified) -> Gate:
    rule = refusal.rule
    if isinstance(rule, StopRule):
        name, kind, metric = f"the stop rule on {rule.column}", "stop_rule", rule.column
    else:
        name, kind, metric = verified.name(rule, refusal.dataset), _test_kind(rule), rule.name
    columns: GateRow = {"dataset": refusal.dataset, "metric": metric} if refusal.dataset else {"metric": metric}
    return Gate(name, kind, NOT_COMPARABLE, refusal.finding.message, columns)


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
    def undecided(obstacle: Obstacle, message: str) -> Gate:
        return Gate(name, kind, INCONCLUSIVE, message, columns, obstacle, analysis)

    shown, missing = analysis.shown, count(analysis.pairs.n_missing, "unit")
    if shown is None:
        return undecided(Obstacle.NO_RESULTS, "no unit has a result on both sides")
    if analysis.needs_range:
        return undecided(Obstacle.RANGE, f"results are missing for {missing}, and without a range they can't be scored")
    if shown.sums.n_clusters == 1:
        return undecided(Obstacle.ONE_CLUSTER, "a single unit or cluster gives no interval")
    if columns["ci_low"] == float("-inf"):
        return undecided(Obstacle.RANGE, "the scores are constant, and without a range they give no interval")
    statuses = {
        name: status_of(found) if (found := analysis.estimates[name]) else INCONCLUSIVE for name in analysis.deciding
    }
    passing = [name for name, status in statuses.items() if status == PASS]
    message = _describe(what, columns, status_of(shown), None if kind in OWN_LIMITS else shown)
    unmet = [found for found in analysis.if_clustered(of_floor=kind in OWN_LIMITS) if status_of(found) != PASS]
    if len(passing) == len(statuses) and unmet:
        attribute = unmet[0].treated.pairs.cluster_by
        return undecided(
            Obstacle.HIDDEN_CLUSTER,
            f"units that share a {attribute} move together, and it passes only if that is ignored",
        )
    if len(passing) == len(statuses) or status_of(shown) == FAIL:
        return Gate(name, kind, status_of(shown), message, columns, analysis=analysis)
    if passing:
        others = " or ".join(name for name in statuses if name not in passing)
        message = f"results are missing for {missing}, and it passes under {listing(passing)} but not under {others}"
        return undecided(Obstacle.POLICY, message)
    return undecided(Obstacle.DATA, message)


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
