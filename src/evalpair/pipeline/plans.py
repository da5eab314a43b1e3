"""A workspace's plans, stored by hash on first sight."""

from datetime import UTC, datetime

from evalpair import tables
from evalpair.errors import PlanError
from evalpair.pipeline.outcome import Problem
from evalpair.plan import Plan, read_document
from evalpair.rows.keys import Json
from evalpair.rows.ledger import PlanRow
from evalpair.store.commits import Store
from evalpair.workspace import Workspace


def load_plans(workspace: Workspace) -> tuple[list[Plan], list[Problem]]:
    found: dict[str, list[tuple[str, Plan]]] = {}
    problems = []
    for path in workspace.plan_files():
        try:
            plan = read_document(Plan, path)
            found.setdefault(plan.name, []).append((str(path), plan))
        except PlanError as error:
            problems.append(Problem(str(path), str(error)))
    for name, versions in found.items():
        if len(versions) > 1:
            files = " and ".join(path for path, _ in versions)
            problems.append(Problem(versions[0][0], f"{files} are both named '{name}'. Rename one."))
    return [versions[0][1] for versions in found.values() if len(versions) == 1], problems


def store_plans(store: Store, plans: list[Plan]) -> None:
    stored = {row["plan_hash"] for row in store.plans}
    rows: list[PlanRow] = [
        {
            "plan_hash": plan.plan_hash,
            "rule_hash": plan.rule_hash,
            "plan": plan.name,
            "definition": Json(plan.model_dump_json()),
            "created_at": datetime.now(UTC),
        }
        for plan in plans
        if plan.plan_hash not in stored
    ]
    store.commit({"plans": tables.from_rows("plans", rows)})


def stored_plans(store: Store) -> dict[str, Plan]:
    return {row["plan_hash"]: Plan.from_stored(row["definition"]) for row in store.plans}
