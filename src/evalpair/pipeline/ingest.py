"""Step 1: eval files into the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalpair import tables
from evalpair.errors import EvalpairError, InputError
from evalpair.pipeline.filing import entry_for, read_all, source_row
from evalpair.pipeline.outcome import Outcome, Problem
from evalpair.plan import Layout, Plan
from evalpair.readers import find_sources
from evalpair.settings import load_settings
from evalpair.store.commits import Store
from evalpair.store.inventory import Inventory
from evalpair.tables import Row

BYTES_PER_COMMIT = 150 * 2**20


def ingest_inbox(store: Store, plans: Sequence[Plan]) -> Outcome:
    """Reads what is new or changed. A bad file is recorded, and stops no other."""
    inbox, known = store.workspace.inbox, Inventory(store).sources
    defaults = load_settings(store.workspace).reading
    sources, ignored = find_sources(inbox, defaults) if inbox.exists() else ([], [])
    entries = []
    for source in sources:
        *folders, _ = source.path.relative_to(inbox).parts
        entries.append(entry_for(store, source, folders[0] if folders else "", plans, defaults, Layout()))
    changed = [
        entry
        for entry in entries
        if not (row := known.get((entry.name, entry.model))) or row["stamp"] != entry.stamp(row["unreadable"] != "[]")
    ]
    # The runs of a deleted file stay in force, so an inbox can be emptied. Its errors go with it.
    present = {(entry.name, entry.model) for entry in entries}
    rows = [
        source_row(*key, "", row["run_ids"])
        for key, row in known.items()
        if key not in present and row["unreadable"] != "[]"
    ]
    outcome, runs = Outcome(ignored=[str(path) for path in ignored]), []
    for row, found, unreadable in read_all(changed):
        if unreadable and not found:  # blocked while the file is broken, and in force again if it is deleted
            row["run_ids"] = known.get((row["source"], row["folder_model"]), {}).get("run_ids", [])
        rows.append(row)
        runs += found
        if sum(run.file.size for run in runs) > BYTES_PER_COMMIT:
            outcome.n_new_runs += len(store.commit({"sources": tables.from_rows("sources", rows)}, runs))
            rows, runs = [], []
    outcome.n_new_runs += len(store.commit({"sources": tables.from_rows("sources", rows)}, runs))
    outcome.problems = unreadable_files(store)
    return outcome


def unreadable_files(store: Store) -> list[Problem]:
    by_model = Inventory(store).unreadable.values()
    return list(dict.fromkeys(Problem(file.source, file.message) for files in by_model for file in files))


@dataclass(frozen=True)
class Ingested:
    runs: list[Row]
    new_run_ids: set[str]
    superseded: list[Row]
    ignored: list[Path]


def ingest_paths(store: Store, paths: Iterable[Path], model: str, plans: Sequence[Plan], options: Layout) -> Ingested:
    """All the files or none of them."""
    defaults, entries, ignored = load_settings(store.workspace).reading, [], []
    for path in paths:
        sources, passed_over = find_sources(path.absolute(), options)
        if not sources:
            raise InputError(path, "it holds no eval files. If their names hide the format, give --format.")
        entries += [entry_for(store, source, model, plans, defaults, options) for source in sources]
        ignored += passed_over
    readings = list(read_all(entries))
    if messages := [file.message for _, _, unreadable in readings for file in unreadable]:
        raise EvalpairError("\n".join([*dict.fromkeys(messages), "Nothing was stored."]))
    before = Inventory(store)
    known = before.sources
    rows = [row for row, _, _ in readings if known.get((row["source"], model), {}).get("run_ids") != row["run_ids"]]
    runs = [run for _, found, _ in readings for run in found]
    fresh = store.commit({"sources": tables.from_rows("sources", rows)}, runs)
    superseded = [before.all_runs[run_id] for run_id in sorted(before.in_force - Inventory(store).in_force)]
    return Ingested([run.row for run in runs], fresh, superseded, ignored)


def withdraw_run(store: Store, run_id: str) -> Row:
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
