"""Finding the comparison that a user names."""

from evalpair.errors import StoreError
from evalpair.phrases import listing
from evalpair.record.ledger import Ledger
from evalpair.rows.ledger import DecisionRow


def find_decision(ledger: Ledger, name: str | None) -> DecisionRow:
    """By a candidate's name, by the start of an id, or else the newest."""
    if not ledger.decisions:
        raise StoreError("Nothing has been judged yet. Start with `evalpair run`.")
    if not name:
        return ledger.decisions[-1]
    found = _newest_of_candidate(ledger, name) or [
        row for row in ledger.decisions if row["comparison_id"].startswith(name)
    ]
    if len(found) == 1:
        return found[0]
    choices = listing([f"{row['comparison_id']} ({row['plan']})" for row in found])
    problem = (
        f"Several comparisons match '{name}': {choices}" if found else f"No comparison has the id or candidate '{name}'"
    )
    raise StoreError(f"{problem}. `evalpair status` lists the latest.")


def _newest_of_candidate(ledger: Ledger, candidate: str) -> list[DecisionRow]:
    """One for each plan. A decision against the plan's present baseline comes before a newer one against another."""

    def is_of_this_round(row: DecisionRow) -> bool:
        stored = ledger.plan_rows_in_force.get(row["plan"])
        return stored is not None and row["baseline"] == ledger.plans_by_hash[stored["plan_hash"]].baseline

    own = sorted((row for row in ledger.decisions if row["candidate"] == candidate), key=is_of_this_round)
    return list({row["plan"]: row for row in own}.values())
