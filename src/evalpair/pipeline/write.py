"""Step 4: decide in the light of the history, and store a batch of comparisons in one commit."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from evalpair import tables
from evalpair.analysis.queue import Move, move_of
from evalpair.decide import Case, History, conclude
from evalpair.decide.contents import inherited_contents
from evalpair.pipeline.plans import stored_plans
from evalpair.store.commits import Store
from evalpair.tables import Row, Tables

RECENT_RUNS = 200


def write(store: Store, cases: Sequence[Case], plans_in_force: Sequence[str]) -> list[str]:
    store.commit(tables.concatenate(decide_in_turn(store, cases, store.decisions, plans_in_force)))
    return [case.identity["comparison_id"] for case in cases]


def decide_in_turn(
    store: Store, cases: Sequence[Case], earlier: Sequence[Row], plans_in_force: Sequence[str]
) -> list[Tables]:
    decisions, plans = list(earlier), stored_plans(store)
    runs = {row["run_id"]: row for row in store.runs}
    concluded: dict[str, Tables] = {}

    def moves_of(comparison_id: str, unit_ids: Collection[str]) -> set[Move]:
        found = concluded.get(comparison_id) or store.load_comparisons(
            [store.find_decision(comparison_id)], ["deltas", "inspection_queue"]
        )
        deltas = found["deltas"].select(["dataset", "metric", "unit_id", "change"])
        moved = deltas.filter(pc.is_in(deltas["unit_id"], pa.array(list(unit_ids), pa.string())))
        entries = moved.rename_columns({"change": "reason"}).to_pylist()
        entries += found["inspection_queue"].select(["dataset", "metric", "unit_id", "reason"]).to_pylist()
        return set(map(move_of, entries))

    for case in cases:
        model = case.verified.candidate.model
        same_rule = {
            key
            for key, plan in plans.items()
            if plan.rule_hash == case.plan.rule_hash
            and plan.select([model])
            and plan.family_size <= case.plan.family_size
        }
        suspects = (
            store.load_run(runs[run_id]) for run_id in _judged_before_the_rule(case, decisions, same_rule, runs)
        )
        history = History(decisions, plans_in_force, same_rule, inherited_contents(case.verified, suspects), moves_of)
        found = concluded[case.identity["comparison_id"]] = conclude(case, history)
        decisions += found["decisions"].to_pylist()
    return list(concluded.values())


def _judged_before_the_rule(
    case: Case, decisions: Sequence[Row], same_rule: set[str], runs: Mapping[str, Row]
) -> list[str]:
    """Runs that this candidate's may be edited copies of: all its own, and the latest of other models."""
    run_ids = dict.fromkeys(
        run_id
        for row in decisions
        if row["candidate_contents"] and same_rule.isdisjoint(row["plans_in_force"])
        for run_id in row["candidate_run_ids"]
        if runs[run_id]["dataset"] in case.verified.datasets
    )
    own = [run_id for run_id in run_ids if runs[run_id]["model"] == case.verified.candidate.model]
    return list(dict.fromkeys([*own, *list(run_ids)[-RECENT_RUNS:]]))
