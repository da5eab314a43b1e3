"""What earlier comparisons allow this one to conclude."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from evalpair.analysis.queue import Move
from evalpair.decide.contents import are_the_same_runs, share_a_run
from evalpair.decide.verdicts import FAIL, PASS
from evalpair.plan import Plan
from evalpair.tables import Row


@dataclass(frozen=True)
class History:
    """A workspace's past, as it bears on one comparison."""

    decisions: Sequence[Row]  # oldest first
    plans_in_force: Sequence[str]
    plans_with_this_rule: Collection[str]  # that name this candidate, in a family no larger
    inherited_contents: Collection[str]
    moves_of: Callable[[str, Collection[str]], Collection[Move]]  # a comparison's moves, on these units


@dataclass(frozen=True)
class Standing:
    look: int | None
    preregistered: bool | None = None
    bar: str | None = None  # why this comparison can't grant a pass
    granted_look: int | None = None  # of an earlier pass that still stands
    versions_tried: int = 1
    earlier_attempts: int = 0  # on other evidence, under other plans
    previous_id: str | None = None


def standing_of(plan: Plan, current: Row, history: History) -> Standing:
    """`current` holds the decision's models, contents and evidence hash, which is None if verification failed."""
    candidate, evidence = current["candidate"], current["evidence_hash"]
    judged = [row for row in history.decisions if row["look"] is not None]
    related = [row for row in judged if _is_related(row, plan)]
    own = [
        row
        for row in history.decisions
        if (row["candidate"], row["baseline"]) == (candidate, current["baseline"])
        or are_the_same_runs(current["candidate_contents"], row["candidate_contents"])
    ]
    # Editing a plan doesn't restart its count of looks, and neither does renaming it.
    lineage = [row for row in own if _is_related(row, plan) and row["look"] is not None]
    looks = {row["evidence_hash"]: row["look"] for row in lineage}
    look = None if evidence is None else looks.get(evidence, max([len(looks), *looks.values()]) + 1)
    first_result = next((row for row in history.decisions if _showed_these_runs(row, current, history)), None)
    preregistered = first_result is None or any(
        plan_hash in history.plans_with_this_rule for plan_hash in first_result["plans_in_force"]
    )
    settled = [
        row
        for row in lineage
        if all(row[name] == current[name] for name in ("candidate", "rule_hash", "gates_hash"))
        and row["decision"] in (PASS, FAIL)
        and (plan.post_hoc or not row["post_hoc"])
    ]
    others = [row for row in related if row["plan"] == plan.name and row["candidate"] != candidate]
    return Standing(
        look=look,
        preregistered=preregistered,
        bar=None if plan.post_hoc or look is None else _bar(plan, look, preregistered, lineage, own),
        granted_look=_granted_look(settled),
        versions_tried=len({candidate, *(row["candidate"] for row in related)}),
        earlier_attempts=len(
            {row["evidence_hash"] for row in own if row["look"] and not _is_related(row, plan)} - {evidence}
        ),
        previous_id=others[-1]["comparison_id"] if others else None,
    )


def _is_related(row: Row, plan: Plan) -> bool:
    return row["plan"] == plan.name or row["rule_hash"] == plan.rule_hash


def _showed_these_runs(row: Row, current: Row, history: History) -> bool:
    ours = current["candidate_contents"]
    inherits = any(key in history.inherited_contents for key in row["candidate_contents"])
    if inherits or are_the_same_runs(ours, row["candidate_contents"]):
        return True
    if share_a_run(ours, row["candidate_contents"], row["candidate"] == current["candidate"]):
        return True
    # With the sides swapped, the results are the same ones negated.
    return are_the_same_runs(ours, row["baseline_contents"]) and are_the_same_runs(
        current["baseline_contents"], row["candidate_contents"]
    )


def _bar(plan: Plan, look: int, preregistered: bool, lineage: Sequence[Row], own: Sequence[Row]) -> str | None:
    if not preregistered:
        return "this rule was stored after results from these runs were known"
    if look > plan.looks:
        return f"this is look {look}, and the plan allows {plan.looks}"
    if plan.stop_rules and any(row["stopped"] for row in own):
        return "an earlier run of this candidate broke a stop rule"
    if any(row["decision"] == FAIL and row["look"] > look for row in lineage):
        return "later evidence, since withdrawn, made this candidate fail"
    return None


def _granted_look(settled: Sequence[Row]) -> int | None:
    granted = None
    for row in settled:
        granted = (granted or row["look"]) if row["decision"] == PASS else None
    return granted
