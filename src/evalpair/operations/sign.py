"""Recording who adopted or declined a candidate."""

from datetime import UTC, datetime

from evalpair import tables
from evalpair.pipeline.reports import write_reports
from evalpair.rows.ledger import DecisionRow, SignatureRow
from evalpair.store.commits import Store


def sign(store: Store, decision: DecisionRow, action: str, signed_by: str, reason: str) -> None:
    row: SignatureRow = {
        "comparison_id": decision["comparison_id"],
        "plan": decision["plan"],
        "baseline": decision["baseline"],
        "candidate": decision["candidate"],
        "decision": decision["decision"],
        "action": action,
        "signed_by": signed_by,
        "reason": reason,
        "created_at": datetime.now(UTC),
    }
    store.commit({"signatures": tables.from_rows("signatures", [row])})
    of_candidate = [row for row in store.latest_decisions() if row["candidate"] == decision["candidate"]]
    write_reports(store, [decision, *of_candidate])
