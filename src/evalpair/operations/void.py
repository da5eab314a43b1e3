"""Taking back a comparison that judged a mis-filed or half-arrived run."""

from collections.abc import Sequence
from datetime import UTC, datetime

from evalpair import tables
from evalpair.decide.looks import look_id_of
from evalpair.pipeline.reports import write_reports
from evalpair.rows.ledger import DecisionRow, VoidRow
from evalpair.store.commits import Store


def void(store: Store, decisions: Sequence[DecisionRow], voided_by: str, reason: str) -> list[VoidRow]:
    """Also voids every other comparison of the same evidence, or the look would stay spent."""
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
        if row["comparison_id"] not in store.ledger.voids_by_id
        and any(_have_the_same_evidence(row, named) for named in decisions)
    ]
    store.commit({"voids": tables.from_rows("voids", rows)})
    write_reports(store)
    return rows


def _have_the_same_evidence(first: DecisionRow, second: DecisionRow) -> bool:
    if (first["baseline"], first["candidate"]) != (second["baseline"], second["candidate"]):
        return False
    if look_id_of(first) and look_id_of(first) == look_id_of(second):
        return True
    return (first["baseline_run_ids"], first["candidate_run_ids"]) == (
        second["baseline_run_ids"],
        second["candidate_run_ids"],
    )
