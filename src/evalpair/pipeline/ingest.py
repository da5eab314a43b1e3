"""Step 1: eval files into the store."""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from evalpair import tables
from evalpair.errors import EvalpairError, InputError, PlanError
from evalpair.hashing import digest
from evalpair.pipeline.outcome import Outcome, Problem
from evalpair.plan import Layout, Plan
from evalpair.plan.model import matches
from evalpair.readers import Reading, Source, find_sources, read_source
from evalpair.readers.credentials import masked
from evalpair.run import Run, Unreadable
from evalpair.settings import load_settings
from evalpair.stats.sampling import thread_count
from evalpair.store.commits import Store
from evalpair.store.inventory import Inventory
from evalpair.tables import Row
from evalpair.version import VERSION

BYTES_PER_COMMIT = 150 * 2**20


@dataclass(frozen=True)
class _Entry:
    """A file, the model that it is filed under, and how to read it."""

    source: Source
    model: str
    name: str
    general: Layout
    options: Layout
    objection: str | None = None

    def stamp(self, failed: bool) -> str:
        # New metrics in a plan, or a new release, may cure a failure; they change nothing that was read.
        layout = self.general.model_dump(exclude_defaults=True, exclude=set() if failed else {"scores"})
        return digest(self.source.stamp(), layout, failed and (VERSION, self.objection))

    def read(self) -> tuple[Row, list[Run], list[Unreadable]]:
        before = self.stamp(False), self.stamp(True)
        reading = (
            self._refusal(self.objection)
            if self.objection
            else read_source(self.source, self.general, self.options)
        )
        if self.stamp(False) != before[0]:
            reading = self._refusal("it changed while it was being read. The next run will read it again.")
        runs = reading.labelled(self.model)
        if any(not run.model for run in runs):
            reading, runs = self._refusal("it is in no model's folder. Move it to inbox/<model>/."), []
        row = source_row(
            self.name,
            self.model,
            before[bool(reading.unreadable)],
            [run.run_id for run in runs],
            reading.unreadable,
        )
        return row, runs, reading.unreadable

    def _refusal(self, why: str) -> Reading:
        return Reading(
            unreadable=[Unreadable(str(self.source.path), self.source.dataset, f"{self.source.path}: {why}")]
        )


def source_row(
    name: str, model: str, stamp: str, run_ids: list[str], unreadable: Sequence[Unreadable] = ()
) -> Row:
    return {
        "source": name,
        "folder_model": model,
        "stamp": stamp,
        "run_ids": run_ids,
        "unreadable": json.dumps([asdict(file) for file in unreadable], ensure_ascii=False),
        "created_at": datetime.now(UTC),
    }


def ingest_inbox(store: Store, plans: Sequence[Plan]) -> Outcome:
    """Reads what is new or changed. A bad file is recorded, and stops no other."""
    inbox, known = store.workspace.inbox, Inventory(store).sources
    defaults = load_settings(store.workspace).reading
    sources, ignored = find_sources(inbox, defaults) if inbox.exists() else ([], [])
    entries = []
    for source in sources:
        *folders, _ = source.path.relative_to(inbox).parts
        entries.append(_entry(store, source, folders[0] if folders else "", plans, defaults, Layout()))
    changed = [
        entry
        for entry in entries
        if not (row := known.get((entry.name, entry.model)))
        or row["stamp"] != entry.stamp(row["unreadable"] != "[]")
    ]
    # The runs of a deleted file stay in force, so an inbox can be emptied. Its errors go with it.
    present = {(entry.name, entry.model) for entry in entries}
    rows = [
        source_row(*key, "", row["run_ids"])
        for key, row in known.items()
        if key not in present and row["unreadable"] != "[]"
    ]
    outcome, runs = Outcome(ignored=[str(path) for path in ignored]), []
    for row, found, unreadable in _read_all(changed):
        if unreadable and not found:  # blocked while the file is broken, and in force again if it is deleted
            row["run_ids"] = known.get((row["source"], row["folder_model"]), {}).get("run_ids", [])
        rows.append(row)
        runs += found
        if sum(run.items.nbytes for run in runs) > BYTES_PER_COMMIT:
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
    runs: list[Run]
    new_run_ids: set[str]
    superseded: list[Row]
    ignored: list[Path]


def ingest_paths(
    store: Store, paths: Iterable[Path], model: str, plans: Sequence[Plan], options: Layout
) -> Ingested:
    """All the files or none of them."""
    defaults, entries, ignored = load_settings(store.workspace).reading, [], []
    for path in paths:
        sources, passed_over = find_sources(path.absolute(), options)
        if not sources:
            raise InputError(path, "it holds no eval files. If their names hide the format, give --format.")
        entries += [_entry(store, source, model, plans, defaults, options) for source in sources]
        ignored += passed_over
    readings = list(_read_all(entries))
    if messages := [file.message for _, _, unreadable in readings for file in unreadable]:
        raise EvalpairError("\n".join([*dict.fromkeys(messages), "Nothing was stored."]))
    before = Inventory(store)
    known = before.sources
    rows = [
        row
        for row, _, _ in readings
        if known.get((row["source"], model), {}).get("run_ids") != row["run_ids"]
    ]
    runs = [run for _, found, _ in readings for run in found]
    fresh = store.commit({"sources": tables.from_rows("sources", rows)}, runs)
    superseded = [before.all_runs[run_id] for run_id in sorted(before.in_force - Inventory(store).in_force)]
    return Ingested(runs, {run.run_id for run in fresh}, superseded, ignored)


def withdraw_run(store: Store, run_id: str) -> Row:
    """Takes a run out of future comparisons. It stays in the history, and so do the looks that it spent."""
    inventory = Inventory(store)
    found = [row for runs in inventory.runs.values() for row in runs if row["run_id"] == run_id]
    if not found:
        raise EvalpairError(
            f"No run in force has the id '{run_id}'. `evalpair sql 'FROM current_runs'` lists them."
        )
    rows = [
        source_row(*key, row["stamp"], [other for other in row["run_ids"] if other != run_id])
        | {"unreadable": row["unreadable"]}
        for key, row in inventory.sources.items()
        if run_id in row["run_ids"]
    ]
    store.commit({"sources": tables.from_rows("sources", rows)})
    return found[0]


def _read_all(entries: Sequence[_Entry]) -> Iterator[tuple[Row, list[Run], list[Unreadable]]]:
    group = 4 * thread_count()  # bounds what is read ahead
    with ThreadPoolExecutor(thread_count()) as pool:
        for start in range(0, len(entries), group):
            yield from pool.map(_Entry.read, entries[start : start + group])


def _entry(
    store: Store, source: Source, model: str, plans: Sequence[Plan], defaults: Layout, options: Layout
) -> _Entry:
    root = store.workspace.root
    name = (
        source.path.relative_to(root).as_posix()
        if source.path.is_relative_to(root)
        else str(source.path.resolve())
    )
    name = masked(name)  # old lm-eval put the model's arguments in file names
    if options.dataset:  # a harness that always writes to one path makes a run for each dataset
        name += f"#{options.dataset}"
    entry = _Entry(source, model, name, defaults, options)
    try:
        return replace(
            entry, general=_layout_of_plans(plans, model, options.dataset or source.dataset, defaults)
        )
    except PlanError as error:
        return replace(entry, objection=str(error))


def _layout_of_plans(plans: Sequence[Plan], model: str, dataset: str, defaults: Layout) -> Layout:
    """The columns and statuses that the plans give for this model's file."""
    naming_it = [plan for plan in plans if model == plan.baseline or plan.select([model])]
    layout = defaults
    claimed: dict[str, tuple[str, object]] = {}
    for plan in naming_it or plans:
        patterns = [pattern for rule in plan.metrics for pattern in rule.datasets or ["*"]]
        if not plan.columns.dataset and not any(matches(dataset, pattern) for pattern in patterns):
            continue
        for key, meaning in [*plan.columns.model_dump(exclude_none=True).items(), *plan.statuses.items()]:
            other, earlier = claimed.setdefault(key, (plan.name, meaning))
            if earlier != meaning:
                raise PlanError(
                    f"the plans '{other}' and '{plan.name}' read '{key}' differently. Make them agree, "
                    "or name each plan's datasets so that only one covers this file."
                )
        layout = layout.overridden_by(plan.layout)
    return layout
