"""Reading and writing the store.

A write is a folder that one rename publishes. The views show it once the index holds it, and whoever next
opens the store finishes an index that a crash interrupted.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from evalpair import tables
from evalpair.files import publish_folder
from evalpair.record.ledger import Ledger
from evalpair.rows.ledger import DecisionRow, RunRow
from evalpair.run import Run
from evalpair.stats import thread_count
from evalpair.store import items, parquet
from evalpair.store.catalog import refresh_catalog
from evalpair.store.folders import Folders, numbered
from evalpair.store.index import Index
from evalpair.tables import Tables
from evalpair.views import COMPARISON_VIEWS, STORED_VIEWS
from evalpair.workspace import Workspace


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folders = workspace, Folders(workspace)
        self._index = Index(self.folders)
        self.folders.check_format()
        with self._locked():
            if self.last_commit < 0:  # a view over no files is an error, so each starts with an empty one
                empty = {view: tables.empty(view) for view in STORED_VIEWS}
                self._publish(empty | {"items-none": items.STORED_ITEMS.empty_table()})
            refresh_catalog(self.folders)

    @property
    def last_commit(self) -> int:
        return self._index.last_commit

    @property
    def ledger(self) -> Ledger:
        return self._index.ledger

    def commit(self, new: Mapping[str, pa.Table], runs: Sequence[items.PackedRun] = ()) -> set[str]:
        """Stores the rows, and those runs that it doesn't hold yet, whose ids it returns."""
        with self._locked():
            if "decisions" in new and self.decisions_among(new["decisions"]["comparison_id"].to_pylist()):
                return set()  # a retry, after a fault that came once the commit was in place
            held = {row["run_id"] for row in self.ledger.runs}
            fresh = {run.row["run_id"]: run for run in runs if run.row["run_id"] not in held}
            files = {**new, "runs": tables.from_rows("runs", [run.row for run in fresh.values()])}
            if files := {name: table for name, table in files.items() if len(table)}:
                self._publish(files | {f"items-{run_id}": run.file for run_id, run in fresh.items()})
        return set(fresh)

    def load_run(self, row: RunRow) -> Run:
        path = numbered(self.folders.commits, row["commit"]) / f"items-{row['run_id']}.parquet"
        return items.from_table(row, parquet.read(path))

    def decisions_among(self, comparison_ids: Collection[str]) -> list[DecisionRow]:
        wanted = set(comparison_ids)
        return [row for row in self.ledger.decisions if row["comparison_id"] in wanted] if wanted else []

    def refresh(self) -> None:
        """Takes in what other processes have committed."""
        with self._locked():
            pass

    def load_comparisons(self, decisions: Sequence[DecisionRow], views: Sequence[str] | None = None) -> Tables:
        ids = pa.array([row["comparison_id"] for row in decisions], pa.string())
        folders = [numbered(self.folders.commits, number) for number in sorted({row["commit"] for row in decisions})]
        loaded = {}
        for view in views or [view for view in COMPARISON_VIEWS if view != "deltas"]:
            parts = [parquet.read_view(folder, view) for folder in folders]
            chosen = [part.filter(pc.is_in(part["comparison_id"], ids)) for part in parts]
            loaded[view] = pa.concat_tables([tables.empty(view), *chosen])
        return loaded

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The operating system releases the lock however the process ends."""
        self.workspace.state.mkdir(exist_ok=True)
        self.folders.commits.mkdir(parents=True, exist_ok=True)
        with FileLock(self.workspace.state / "commit.lock"):
            try:
                self._index.catch_up()
                yield
            finally:
                shutil.rmtree(self.folders.staging, ignore_errors=True)
                for draft in self.folders.index_marker.parent.glob(".*.draft"):
                    draft.unlink()

    def _publish(self, files: Mapping[str, pa.Table | pa.Buffer]) -> None:
        self.folders.mark_format()
        _write_folder(files, self.folders.staging, numbered(self.folders.commits, self.last_commit + 1))
        self._index.catch_up()


def _write_folder(files: Mapping[str, pa.Table | pa.Buffer], draft: Path, destination: Path) -> None:
    def write(name: str) -> None:
        content = files[name]
        path = draft / f"{name}.parquet"
        if isinstance(content, pa.Table):
            parquet.write(content, path)
        else:
            path.write_bytes(content)

    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(write, files))
    publish_folder(draft, destination)
