"""Taking runs out of force."""

from evalpair import tables
from evalpair.errors import EvalpairError
from evalpair.pipeline.filing import source_row
from evalpair.rows.ledger import RunRow
from evalpair.store.commits import Store
from evalpair.store.inventory import Inventory


def withdraw_run(store: Store, run_id: str) -> RunRow:
    """Takes a run out of future comparisons. It stays in the history, and so do the looks that it spent."""
    inventory = Inventory(store)
    found = [row for runs in inventory.runs.values() for row in runs if row["run_id"] == run_id]
    if not found:
        raise EvalpairError(f"No run in force has the id '{run_id}'. `evalpair sql 'FROM current_runs'` lists them.")
    rows = [
        source_row(*key, row["stamp"], [other for other in row["run_ids"] if other != run_id])
        | {"unreadable": row["unreadable"]}
        for key, row in inventory.sources.items()
        if run_id in row["run_ids"]
    ]
    store.commit({"sources": tables.from_rows("sources", rows)})
    return found[0]
