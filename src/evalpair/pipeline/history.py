"""Gathers from the store what earlier comparisons mean for a new one."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.decide import History
from evalpair.decide.contents import inherited_contents
from evalpair.explain.queue import Move, move_of
from evalpair.pipeline.plans import stored_plans
from evalpair.rows.ledger import DecisionRow, RunRow
from evalpair.store.commits import Store
from evalpair.tables import Tables
from evalpair.verify import Verified

RECENT_RUNS = 200


def history_of(
    store: Store, verified: Verified, decisions: Sequence[DecisionRow], plans_in_force: Sequence[str]
) -> History:
    plan, model = verified.plan, verified.comparison.candidate.model
    runs = {row["run_id"]: row for row in store.runs}
    same_rule = {
        plan_hash
        for plan_hash, other in stored_plans(store).items()
        if other.rule_hash == plan.rule_hash and other.select([model]) and other.family_size <= plan.family_size
    }
    suspects = (
        store.load_run(runs[run_id]) for run_id in _judged_before_the_rule(verified, decisions, same_rule, runs)
    )
    return History(decisions, plans_in_force, same_rule, inherited_contents(verified, suspects))


def stored_moves(store: Store, comparison_id: str, unit_ids: Collection[str], unwritten: Sequence[Tables]) -> set[Move]:
    found = next((one for one in unwritten if one["decisions"]["comparison_id"][0].as_py() == comparison_id), None)
    found = found or store.load_comparisons(store.decisions_among([comparison_id]), ["deltas", "inspection_queue"])
    deltas = found["deltas"].select(["dataset", "metric", "unit_id", "change"])
    moved = deltas.filter(pc.is_in(deltas["unit_id"], pa.array(list(unit_ids), pa.string())))
    entries = moved.rename_columns({"change": "reason"}).to_pylist()
    entries += found["inspection_queue"].select(["dataset", "metric", "unit_id", "reason"]).to_pylist()
    return set(map(move_of, entries))


def _judged_before_the_rule(
    verified: Verified, decisions: Sequence[DecisionRow], same_rule: set[str], runs: Mapping[str, RunRow]
) -> list[str]:
    """Runs that this candidate's may be edited copies of: all its own, and the latest of other models."""
    run_ids = dict.fromkeys(
        run_id
        for row in decisions
        if row["candidate_contents"] and same_rule.isdisjoint(row["plans_in_force"])
        for run_id in row["candidate_run_ids"]
        if runs[run_id]["dataset"] in verified.datasets
    )
    own = [run_id for run_id in run_ids if runs[run_id]["model"] == verified.comparison.candidate.model]
    return list(dict.fromkeys([*own, *list(run_ids)[-RECENT_RUNS:]]))
