"""The ledger views of all commits, gathered so that neither a run nor a query slows down with age.

The index can always be made again from the commits. Its files are JSON Lines because they are replaced under
live readers: DuckDB opens such a file once, but a Parquet file twice, for its footer and for its rows.
"""

from datetime import datetime
from typing import Any

import msgspec

from evalpair.files import replace_file
from evalpair.record.in_force import DecisionsInForce
from evalpair.record.ledger import Ledger
from evalpair.record.rounds import lineage
from evalpair.store import parquet
from evalpair.store.folders import Folders, last_number, numbered
from evalpair.views import LEDGER_VIEWS


class Index:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self.ledger = Ledger()
        self.last_commit = -1

    def catch_up(self) -> None:
        """Call it with the store locked. Finishes whatever a crash left half done."""
        folders = self._folders
        head, indexed = last_number(folders.commits), folders.last_indexed()
        if indexed > head:  # the store was restored from a backup
            indexed = -1
        if indexed != self.last_commit:
            self.ledger = Ledger(**{view: self._load(view, indexed) for view in LEDGER_VIEWS})
            self.last_commit = indexed
        if indexed == head:
            return
        ledger = Ledger(**{view: self._extended(view, range(indexed + 1, head + 1)) for view in LEDGER_VIEWS})
        # A run must be visible before the source that names it, and a plan before its decisions.
        for view in sorted(LEDGER_VIEWS, key=lambda view: view in ("sources", "decisions")):
            if indexed < 0 or len(getattr(ledger, view)) > len(getattr(self.ledger, view)):
                self._save(view, getattr(ledger, view))
        in_force = DecisionsInForce(ledger)
        self._save("latest_decisions", [{"comparison_id": row["comparison_id"]} for row in in_force.rows()])
        self._save("signed_decisions", in_force.signed())
        self._save("lineage", lineage(ledger))
        folders.mark_indexed(head, ledger.n_inputs)
        self.ledger, self.last_commit = ledger, head

    def _save(self, view: str, rows: list[Any]) -> None:
        replace_file(self._folders.index_file(view), msgspec.json.Encoder().encode_lines(rows))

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
        rows = list(getattr(self.ledger, view))
        for number in commits:
            stored = parquet.read_view(numbered(self._folders.commits, number), view).to_pylist()
            rows += [row | {"commit": number, "sequence": place} for place, row in enumerate(stored, len(rows))]
        return rows
