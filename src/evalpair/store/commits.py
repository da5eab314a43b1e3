"""Reading and writing the store.

A write is a folder that one rename publishes. The views show it once the index holds it, and whoever next
opens the store finishes an index that a crash interrupted.
"""

import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from evalpair import tables
from evalpair.errors import DamageError
from evalpair.files import publish_folder
from evalpair.record.ledger import Ledger
from evalpair.rows.ledger import DecisionRow, LossRow, RunRow
from evalpair.run import Run
from evalpair.stats import thread_count
from evalpair.store import contents, items, parquet
from evalpair.store.catalog import is_current, refresh_catalog
from evalpair.store.damage import Damage, DamagedFileError, is_given_up
from evalpair.store.folders import Folders, numbered
from evalpair.store.index import Index, rescued_name
from evalpair.store.manifest import MANIFEST, Commit, kind_of, manifest_text, sha256
from evalpair.store.scan import KINDS, forget_scans, scan
from evalpair.tables import Tables
from evalpair.views import COMPARISON_VIEWS, LEDGER_VIEWS, STORED_VIEWS
from evalpair.workspace import Workspace


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folders = workspace, Folders(workspace)
        self.folders.check_format()
        self._is_writable = workspace.is_writable()
        if not self._is_writable:
            self.folders = Folders(workspace, self._copy_of_index())
        self._index = Index(self.folders)
        with self._locked():
            if self._is_writable and self.last_commit < 0:
                self._publish(_empty_files())
            if self._is_writable and not is_current(self.folders):
                # DuckDB opens every file to define a view. The next command after the repair tries again.
                with suppress(DamageError):
                    refresh_catalog(self.folders)

    @property
    def last_commit(self) -> int:
        return self._index.last_commit

    @property
    def ledger(self) -> Ledger:
        return self._index.ledger

    def commit(self, new: Mapping[str, pa.Table], runs: Sequence[items.PackedRun] = ()) -> set[str]:
        """Stores the rows, mends the runs that it holds, and stores the others, whose ids it returns."""
        self.workspace.require_writable()
        self.mend(runs)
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
        with self._noticing_damage():
            return contents.read_run(Commit(self.folders, row["commit"]), row)

    def paths_of(self, run: RunRow) -> set[str]:
        """Its file, and what is reported in that file's place if it is lost too."""
        folder = numbered(self.folders.commits, run["commit"]).relative_to(self.workspace.root).as_posix()
        return {folder, f"{folder}/{MANIFEST}", f"{folder}/{items.file_name(run['run_id'])}"}

    def mend(self, runs: Sequence[items.PackedRun]) -> None:
        """Writes again the file of each of these runs that is stored and damaged."""
        for run in runs:
            if row := self.ledger.runs_by_id.get(run.row["run_id"]):
                try:
                    self.load_run(row)
                except DamageError:
                    with self._locked():
                        contents.mend_run(Commit(self.folders, row["commit"]), run)

    def find_damage(self, kinds: Collection[str] = KINDS, thorough: bool = False) -> list[Damage]:
        """Leaves out the losses that were accepted."""
        found = scan(self.folders, kinds, thorough)
        self.refresh()
        found = [damage for damage in found if not is_given_up(damage, self.ledger.accepted_paths)]
        if kinds == KINDS:
            unseen = {gap["path"] for gap in self.ledger.open_gaps} - {damage.path for damage in found}
            found += [Damage(path, "damaged") for path in sorted(unseen)]
            self._flag_damage(bool(found))
        return found

    def give_up(self, damaged: Sequence[Damage], reason: str) -> None:
        """Records the losses, with whatever the index still knows of them, so that a rebuilt index knows it too."""
        if not damaged:
            return
        losses: list[LossRow] = [
            {"path": damage.path, "reason": reason, "created_at": datetime.now(UTC)} for damage in damaged
        ]
        paths = [self.workspace.root / damage.path for damage in damaged]
        paths = [path for path in paths if path != self.folders.head_file]
        with self._locked():
            files = _empty_files() | {"losses": tables.from_rows("losses", losses)}
            for path in paths:
                is_folder = path.parent == self.folders.commits
                number, kind = int((path if is_folder else path.parent).name), kind_of(path)
                for view in LEDGER_VIEWS:
                    rows = self._index.held_rows(number, view)
                    if rows is not None and (is_folder or kind in (view, "manifest")):
                        files[rescued_name(number, view)] = tables.from_rows(view, rows)
            self._publish(files)
            for path in paths:
                if path.name == MANIFEST:
                    contents.write_manifest(Commit(self.folders, int(path.parent.name)))
                elif path.is_file():  # out of the views' reach
                    path.replace(path.with_suffix(".damaged"))
        forget_scans(self.folders)
        self.refresh()

    def decisions_among(self, comparison_ids: Collection[str]) -> list[DecisionRow]:
        wanted = set(comparison_ids)
        return [row for row in self.ledger.decisions if row["comparison_id"] in wanted] if wanted else []

    def refresh(self) -> None:
        """Takes in what other processes have committed."""
        with self._locked():
            pass

    def load_comparisons(self, decisions: Sequence[DecisionRow], views: Sequence[str] | None = None) -> Tables:
        ids = pa.array([row["comparison_id"] for row in decisions], pa.string())
        commits = [Commit(self.folders, number) for number in sorted({row["commit"] for row in decisions})]
        loaded = {}
        for view in views or [view for view in COMPARISON_VIEWS if view != "deltas"]:
            with self._noticing_damage():
                parts = [self._rows_in(commit, view) for commit in commits]
            chosen = [part.filter(pc.is_in(part["comparison_id"], ids)) for part in parts]
            loaded[view] = pa.concat_tables([tables.empty(view), *chosen])
        return loaded

    def _rows_in(self, commit: Commit, view: str) -> pa.Table:
        try:
            return contents.read_view(commit, view)
        except DamageError:
            if view not in LEDGER_VIEWS or (rows := self._index.held_rows(commit.number, view)) is None:
                raise
            return tables.from_rows(view, rows)

    @contextmanager
    def _noticing_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedFileError as error:
            if not is_given_up(error.damage, self.ledger.accepted_paths):
                forget_scans(self.folders)
                self._flag_damage(True)
            raise

    def _flag_damage(self, is_damaged: bool) -> None:
        if self._is_writable and is_damaged:
            self.folders.damage_flag.touch()
        elif self._is_writable:
            self.folders.damage_flag.unlink(missing_ok=True)

    def _copy_of_index(self) -> Path:
        """It may need to catch up, and may hold rows that the store has lost."""
        copy = Path(tempfile.mkdtemp(prefix="evalpair-index-"))
        weakref.finalize(self, shutil.rmtree, copy, ignore_errors=True)
        for path in self.folders.index_marker.parent.glob("[!.]*"):
            with suppress(OSError):
                shutil.copyfile(path, copy / path.name)
        return copy

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The operating system releases the lock however the process ends."""
        if not self._is_writable:
            self._index.catch_up()
            yield
            return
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
        folders, number = self.folders, self.last_commit + 1
        if not folders.has_manifests():
            for commit in (Commit(folders, earlier) for earlier in range(number)):
                if commit.path.is_dir() and not (commit.path / MANIFEST).exists():
                    contents.write_manifest(commit)
            folders.mark_head(self.last_commit)
        folders.mark_format()
        _write_folder(files, folders, number)
        folders.mark_head(number)
        self._index.catch_up()


def _empty_files() -> dict[str, pa.Table]:
    """A view over no files is an error."""
    return {view: tables.empty(view) for view in STORED_VIEWS} | {"items-none": items.STORED_ITEMS.empty_table()}


def _write_folder(files: Mapping[str, pa.Table | pa.Buffer], folders: Folders, number: int) -> None:
    draft = folders.staging

    def write(name: str) -> tuple[str, list[str]]:
        content = files[name]
        if isinstance(content, pa.Table):
            stream = pa.BufferOutputStream()
            parquet.write(content, stream)
            content = stream.getvalue()
        (draft / f"{name}.parquet").write_bytes(content)
        return f"{name}.parquet", [sha256(memoryview(content))]

    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with ThreadPoolExecutor(thread_count()) as pool:
        (draft / MANIFEST).write_text(manifest_text(number, dict(pool.map(write, files))))
    publish_folder(draft, numbered(folders.commits, number))
