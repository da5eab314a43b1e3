"""A workspace's plans. The store keeps each version that comes into force."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from evalpair import tables
from evalpair.errors import PlanError
from evalpair.pipeline.outcome import Problem
from evalpair.plan import Plan, read_document
from evalpair.rows.keys import Json
from evalpair.rows.ledger import PlanRow
from evalpair.store.commits import Store
from evalpair.workspace import Workspace


def load_plan_files(workspace: Workspace) -> tuple[dict[Path, Plan], list[Problem]]:
    by_name: dict[str, dict[Path, Plan]] = {}
    problems = []
    for path in workspace.plan_files():
        try:
            plan = read_document(Plan, path)
            by_name.setdefault(plan.name, {})[path] = plan
        except PlanError as error:
            problems.append(Problem(str(path), str(error)))
    plans: dict[Path, Plan] = {}
    for name, versions in by_name.items():
        if len(versions) == 1:
            plans |= versions
        else:
            files = " and ".join(map(str, versions))
            problems.append(Problem(str(min(versions)), f"{files} are both named '{name}'. Rename one."))
    return plans, problems


def load_plans(workspace: Workspace) -> tuple[list[Plan], list[Problem]]:
    plans, problems = load_plan_files(workspace)
    return list(plans.values()), problems


def store_plans(store: Store, plans: Sequence[Plan]) -> None:
    in_force = {row["plan_hash"] for row in store.ledger.plan_rows_in_force.values()}
    rows = [plan_row(plan) for plan in plans if plan.plan_hash not in in_force]
    store.commit({"plans": tables.from_rows("plans", rows)})


def plan_row(plan: Plan) -> PlanRow:
    return {
        "plan_hash": plan.plan_hash,
        "rule_hash": plan.rule_hash,
        "plan": plan.name,
        "definition": Json(plan.model_dump_json()),
        "created_at": datetime.now(UTC),
    }
