"""Taking back a comparison that judged a mis-filed or half-arrived run."""

from collections.abc import Sequence
from datetime import UTC, datetime

from evalpair import tables
from evalpair.decide.looks import look_id_of
from evalpair.pipeline.reports import write_reports
from evalpair.record.in_force import DecisionsInForce
from evalpair.rows.ledger import DecisionRow, VoidRow
from evalpair.store.commits import Store


def void(store: Store, decisions: Sequence[DecisionRow], voided_by: str, reason: str) -> list[VoidRow]:
    """Also voids every other comparison of the same look, or it would stay spent.

    A decision in force is spared if its scores aren't those of a named one: they are the correction.
    """
    in_force = {row["comparison_id"] for row in DecisionsInForce(store.ledger).rows()}

    def falls_with(row: DecisionRow, named: DecisionRow) -> bool:
        if (row["baseline"], row["candidate"]) != (named["baseline"], named["candidate"]):
            return False
        if (row["baseline_run_ids"], row["candidate_run_ids"]) == (
            named["baseline_run_ids"],
            named["candidate_run_ids"],
        ):
            return True
        is_correction = row["comparison_id"] in in_force and row["evidence_hash"] != named["evidence_hash"]
        return bool(look_id_of(row)) and look_id_of(row) == look_id_of(named) and not is_correction

    rows: list[VoidRow] = [
        {
            "comparison_id": row["comparison_id"],
            "plan": row["plan"],
            "baseline": row["baseline"],
            "candidate": row["candidate"],
            "reason": reason,
            "voided_by": voided_by,
            "created_at": datetime.now(UTC),
        }
        for row in store.ledger.decisions
        if row["comparison_id"] not in store.ledger.voids_by_id and any(falls_with(row, named) for named in decisions)
    ]
    store.commit({"voids": tables.from_rows("voids", rows)})
    write_reports(store)
    return rows
