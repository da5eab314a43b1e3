"""Taking runs out of force. They stay in the history, and so do the looks that they spent."""

from evalpair import tables
from evalpair.errors import EvalpairError, suggestion
from evalpair.phrases import listing
from evalpair.pipeline.filing import withdrawal_rows
from evalpair.pipeline.reports import write_reports
from evalpair.record.inventory import Inventory
from evalpair.rows.ledger import RunRow
from evalpair.store.commits import Store


def withdraw_run(store: Store, run_id: str) -> list[RunRow]:
    if run_id not in Inventory(store.ledger).in_force:
        raise EvalpairError(f"No run in force has the id '{run_id}'. `evalpair sql 'FROM current_runs'` lists them.")
    return _withdraw(store, [store.ledger.runs_by_id[run_id]])


def withdraw_model(store: Store, model: str, dataset: str | None) -> list[RunRow]:
    inventory = Inventory(store.ledger)
    if model not in inventory.models:
        fix = suggestion(model, inventory.models) or f" These have runs: {listing(inventory.models, 20) or 'none'}."
        raise EvalpairError(f"'{model}' has no run in force.{fix}")
    runs = [run for run in inventory.runs[model] if dataset in (None, run["dataset"])]
    if not runs:
        datasets = sorted({run["dataset"] for run in inventory.runs[model]})
        raise EvalpairError(f"{model} has no run in force on '{dataset}'. It has runs on {listing(datasets, 20)}.")
    return _withdraw(store, runs)


def _withdraw(store: Store, runs: list[RunRow]) -> list[RunRow]:
    rows = withdrawal_rows(Inventory(store.ledger), {run["run_id"] for run in runs})
    store.commit({"sources": tables.from_rows("sources", rows)})
    write_reports(store)
    return runs
