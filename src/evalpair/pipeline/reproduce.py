"""A stored comparison, computed again from the store alone."""

import json
from dataclasses import dataclass

import pyarrow as pa

from evalpair.pipeline.jobs import Job, verify_jobs
from evalpair.pipeline.plans import stored_plans
from evalpair.pipeline.resample import resample
from evalpair.pipeline.write import decide_in_turn
from evalpair.run import Unreadable
from evalpair.store.commits import Store
from evalpair.store.inventory import Entrant
from evalpair.tables import Row
from evalpair.views import COMPARISON_VIEWS

EXPECTED_TO_DIFFER = ("created_at", "software_version")


@dataclass(frozen=True)
class Difference:
    view: str
    column: str
    row: int | None
    stored: object
    recomputed: object


def reproduce(store: Store, decision: Row) -> list[Difference]:
    """The first difference in each column of each view. Equal means equal to the bit."""
    baseline, candidate = (
        Entrant(decision[side], decision[f"{side}_run_ids"], [Unreadable(**file) for file in files], datasets)
        for side, (files, datasets) in zip(("baseline", "candidate"), json.loads(decision["left_out"]), strict=True)
    )
    plan = stored_plans(store)[decision["plan_hash"]]
    cases, _ = verify_jobs(store, [Job(plan, baseline, candidate, decision["inputs_hash"], decision["comparison_id"])])
    resample(cases)
    earlier = store.decisions[: decision["sequence"]]
    (recomputed,) = decide_in_turn(store, cases, earlier, decision["plans_in_force"])
    stored = store.load_comparisons([decision], list(COMPARISON_VIEWS))
    return [found for view in COMPARISON_VIEWS for found in _differences(view, stored[view], recomputed[view])]


def _differences(view: str, stored: pa.Table, recomputed: pa.Table) -> list[Difference]:
    if len(stored) != len(recomputed):
        return [Difference(view, "number of rows", None, len(stored), len(recomputed))]
    found = []
    for name in stored.column_names:
        kind = pa.string() if pa.types.is_dictionary(stored[name].type) else stored[name].type
        before, after = stored[name].cast(kind), recomputed[name].cast(kind)
        if name not in EXPECTED_TO_DIFFER and not before.equals(after):
            row = next(row for row in range(len(before)) if before[row] != after[row])
            found.append(Difference(view, name, row + 1, before[row].as_py(), after[row].as_py()))
    return found
