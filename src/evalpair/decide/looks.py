"""What earlier comparisons allow this one to conclude."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalpair.decide.contents import are_the_same_runs, contents_of, share_a_run
from evalpair.hashing import digest
from evalpair.plan import Plan
from evalpair.rows.keys import FAIL, PASS
from evalpair.rows.ledger import DecisionRow
from evalpair.verify import PendingComparison, Verified


@dataclass(frozen=True)
class History:
    """A workspace's past, as it bears on one comparison."""

    decisions: Sequence[DecisionRow]  # oldest first
    plans_in_force: Sequence[str]
    plans_with_this_rule: Collection[str]  # that name this candidate, in a family no larger
    inherited_contents: Collection[str]


@dataclass(frozen=True)
class Evidence:
    """What a comparison was judged on, in a form that a later one can recognise."""

    evidence_hash: str | None  # None if verification failed
    gates_hash: str
    baseline_contents: Sequence[str]
    candidate_contents: Sequence[str]


@dataclass(frozen=True)
class Standing:
    """What the history allows."""

    look: int | None
    preregistered: bool | None = None
    blocked_reason: str | None = None  # why this comparison can't grant a pass
    granted_look: int | None = None  # of an earlier pass that still stands
    versions_tried: int = 1
    earlier_attempts: int = 0  # on other evidence, under other plans
    previous_id: str | None = None
    plans_in_force: Sequence[str] = ()


def evidence_of(verified: Verified) -> Evidence:
    gated = [pairs for pairs in verified.pairs if pairs.rule.is_gate]
    hashes = [*(pairs.evidence_hash for pairs in gated), *(counted.evidence_hash for counted in verified.stop_counts)]
    return Evidence(
        None if verified.refused else digest(sorted(hashes)),
        digest(sorted({dataset for pairs in gated for dataset in pairs.datasets})),
        contents_of(verified, 0),
        contents_of(verified, 1),
    )


def first_look(verified: Verified) -> Standing:
    return Standing(look=None if verified.refused else 1, blocked_reason="; ".join(verified.shortfalls) or None)


def standing_of(comparison: PendingComparison, current: Evidence, history: History) -> Standing:
    plan, candidate, evidence = comparison.plan, comparison.candidate.model, current.evidence_hash
    judged = [row for row in history.decisions if row["look"] is not None]
    related = [row for row in judged if _is_related(row, plan)]
    own = [
        row
        for row in history.decisions
        if (row["candidate"], row["baseline"]) == (candidate, comparison.baseline.model)
        or are_the_same_runs(current.candidate_contents, row["candidate_contents"])
    ]
    # Editing a plan doesn't restart its count of looks, and neither does renaming it.
    lineage = [row for row in own if _is_related(row, plan) and row["look"] is not None]
    looks = {row["evidence_hash"]: row["look"] or 0 for row in lineage}
    look = None if evidence is None else looks.get(evidence, max([len(looks), *looks.values()]) + 1)
    first_result = next(
        (row for row in history.decisions if _showed_these_runs(row, candidate, current, history)), None
    )
    preregistered = first_result is None or any(
        plan_hash in history.plans_with_this_rule for plan_hash in first_result["plans_in_force"]
    )
    settled = [
        row
        for row in lineage
        if (row["candidate"], row["rule_hash"], row["gates_hash"]) == (candidate, plan.rule_hash, current.gates_hash)
        and row["decision"] in (PASS, FAIL)
        and (plan.post_hoc or not row["post_hoc"])
    ]
    others = [row for row in related if row["plan"] == plan.name and row["candidate"] != candidate]
    return Standing(
        look=look,
        preregistered=preregistered,
        blocked_reason=None
        if plan.post_hoc or look is None
        else _blocked_reason(plan, look, preregistered, lineage, own),
        granted_look=_granted_look(settled),
        versions_tried=len({candidate, *(row["candidate"] for row in related)}),
        earlier_attempts=len(
            {row["evidence_hash"] for row in own if row["look"] and not _is_related(row, plan)} - {evidence}
        ),
        previous_id=others[-1]["comparison_id"] if others else None,
        plans_in_force=history.plans_in_force,
    )


def _is_related(row: DecisionRow, plan: Plan) -> bool:
    return row["plan"] == plan.name or row["rule_hash"] == plan.rule_hash


def _showed_these_runs(row: DecisionRow, candidate: str, current: Evidence, history: History) -> bool:
    contents = current.candidate_contents
    inherits = any(key in history.inherited_contents for key in row["candidate_contents"])
    if inherits or are_the_same_runs(contents, row["candidate_contents"]):
        return True
    if share_a_run(contents, row["candidate_contents"], row["candidate"] == candidate):
        return True
    # With the sides swapped, the results are the same ones negated.
    return are_the_same_runs(contents, row["baseline_contents"]) and are_the_same_runs(
        current.baseline_contents, row["candidate_contents"]
    )


def _blocked_reason(
    plan: Plan, look: int, preregistered: bool, lineage: Sequence[DecisionRow], own: Sequence[DecisionRow]
) -> str | None:
    if not preregistered:
        return "this rule was stored after results from these runs were known"
    if look > plan.looks:
        return f"this is look {look}, and the plan allows {plan.looks}"
    if plan.stop_rules and any(row["stopped"] for row in own):
        return "an earlier run of this candidate broke a stop rule"
    if any(row["decision"] == FAIL and (row["look"] or 0) > look for row in lineage):
        return "later evidence, since withdrawn, made this candidate fail"
    return None


def _granted_look(settled: Sequence[DecisionRow]) -> int | None:
    granted = None
    for row in settled:
        granted = (granted or row["look"]) if row["decision"] == PASS else None
    return granted
