"""The ledger views of all commits, gathered so that neither a run nor a query slows down with age.

The index can always be made again from the commits. Its files are JSON Lines because they are replaced under
live readers: DuckDB opens such a file once, but a Parquet file twice, for its footer and for its rows.
"""

from datetime import datetime
from typing import Any

import msgspec

from evalpair.files import replace_file
from evalpair.store import parquet
from evalpair.store.folders import Folders, last_number, numbered
from evalpair.views import LEDGER_VIEWS


class Index:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self.rows: dict[str, list[Any]] = {view: [] for view in LEDGER_VIEWS}
        self.last_commit = -1

    def catch_up(self) -> None:
        """Call it with the store locked. Finishes whatever a crash left half done."""
        folders = self._folders
        head, indexed = last_number(folders.commits), folders.last_indexed()
        if indexed > head:  # the store was restored from a backup
            indexed = -1
        if indexed != self.last_commit:
            self.rows = {view: self._load(view, indexed) for view in LEDGER_VIEWS}
            self.last_commit = indexed
        if indexed == head:
            return
        # A run must be visible before the source that names it, and a plan before its decisions.
        rows = {view: self._extended(view, range(indexed + 1, head + 1)) for view in LEDGER_VIEWS}
        for view in sorted(LEDGER_VIEWS, key=lambda view: view in ("sources", "decisions")):
            if indexed < 0 or len(rows[view]) > len(self.rows[view]):
                replace_file(folders.index_file(view), msgspec.json.Encoder().encode_lines(rows[view]))
        folders.mark_indexed(head)
        self.rows, self.last_commit = rows, head

    def _load(self, view: str, last_commit: int) -> list[Any]:
        if last_commit < 0:
            return []
        rows = msgspec.json.Decoder().decode_lines(self._folders.index_file(view).read_bytes())
        return [
            row | {"created_at": datetime.fromisoformat(row["created_at"])}
            for row in rows
            if row["commit"] <= last_commit
        ]

    def _extended(self, view: str, commits: range) -> list[Any]:
        rows = list(self.rows[view])
        for number in commits:
            stored = parquet.read_view(numbered(self._folders.commits, number), view).to_pylist()
            rows += [row | {"commit": number, "sequence": place} for place, row in enumerate(stored, len(rows))]
        return rows
