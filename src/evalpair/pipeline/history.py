"""Gathers from the store what earlier comparisons mean for a new one."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from evalpair.decide.fills import n_supplied
from evalpair.errors import DamageError
from evalpair.explain.queue import Move, move_of
from evalpair.pipeline.due import DueComparison, load_comparisons
from evalpair.record.inventory import Inputs
from evalpair.rows.ledger import DecisionRow
from evalpair.store.commits import Store
from evalpair.tables import Tables
from evalpair.verify import Verified, verify


def n_supplied_since(store: Store, now: Verified, earlier: DecisionRow) -> int | None:
    """Reads the earlier decision's runs under today's plan, so that only the runs can differ."""
    try:
        (before,) = load_comparisons(store, [DueComparison(now.plan, Inputs.of(earlier), "", "")])
    except DamageError:
        return None
    return n_supplied(verify(before), now)


def stored_moves(
    store: Store, comparison_id: str, unit_ids: Collection[str], unwritten: Sequence[Tables]
) -> set[Move] | None:
    """None if the comparison's files are damaged."""
    found = next((one for one in unwritten if one["decisions"]["comparison_id"][0].as_py() == comparison_id), None)
    try:
        found = found or store.load_comparisons(store.decisions_among([comparison_id]), ["deltas", "inspection_queue"])
    except DamageError:
        return None
    deltas = found["deltas"].select(["dataset", "metric", "unit_id", "change"])
    moved = deltas.filter(pc.is_in(deltas["unit_id"], pa.array(list(unit_ids), pa.string())))
    entries = moved.rename_columns({"change": "reason"}).to_pylist()
    entries += found["inspection_queue"].select(["dataset", "metric", "unit_id", "reason"]).to_pylist()
    return set(map(move_of, entries))
