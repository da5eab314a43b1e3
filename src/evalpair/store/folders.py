"""The store's layout and format version. Light to import, since `sql` and idle runs start here."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from evalpair.errors import StoreError
from evalpair.files import read_state, replace_file
from evalpair.hashing import digest
from evalpair.version import VERSION
from evalpair.views import INDEXED_VIEWS
from evalpair.workspace import Workspace

FORMAT_VERSION = 2
# An index that was made by another version, or for other columns, is made again.
_INDEX_LAYOUT = digest(VERSION, {name: list(view.columns) for name, view in INDEXED_VIEWS.items()})


@dataclass(frozen=True)
class Folders:
    workspace: Workspace

    @property
    def format_file(self) -> Path:
        return self.workspace.store / "format.json"

    @property
    def commits(self) -> Path:
        """A numbered folder for each write. Never changed once it is there."""
        return self.workspace.store / "commits"

    @property
    def staging(self) -> Path:
        return self.workspace.store / ".staging"

    @property
    def index_marker(self) -> Path:
        """Holds the number of the last commit that is in the index."""
        return self.workspace.state / "index" / "last_commit.json"

    def index_file(self, view: str) -> Path:
        return self.index_marker.with_name(f"{view}.jsonl")

    def last_indexed(self) -> int:
        marker = read_state(self.index_marker) or {}
        is_whole = marker.get("layout") == _INDEX_LAYOUT and all(
            self.index_file(view).exists() for view in INDEXED_VIEWS
        )
        return marker["last_commit"] if is_whole else -1

    def n_inputs_indexed(self) -> int:
        return (read_state(self.index_marker) or {}).get("n_inputs", -1)

    def mark_indexed(self, last_commit: int, n_inputs: int) -> None:
        replace_file(
            self.index_marker, json.dumps({"last_commit": last_commit, "n_inputs": n_inputs, "layout": _INDEX_LAYOUT})
        )

    def mark_format(self) -> None:
        """Call it before each write, so that older versions refuse a store that holds rows they don't know."""
        if self.check_format() != FORMAT_VERSION:
            replace_file(self.format_file, json.dumps({"version": FORMAT_VERSION}) + "\n")

    def check_format(self) -> int | None:
        """The store's format version, if there is a store. A newer one is refused."""
        try:
            version = int(json.loads(self.format_file.read_bytes())["version"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise StoreError(f"{self.format_file} is damaged. Restore it from a backup.") from None
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The store in {self.workspace.root} has format {version}, and this evalpair reads up to "
                f"{FORMAT_VERSION}. Upgrade evalpair."
            )
        return version

    def is_indexed(self) -> bool:
        return last_number(self.commits) == self.last_indexed() >= 0


def numbered(parent: Path, number: int) -> Path:
    return parent / f"{number:08d}"


def last_number(parent: Path) -> int:
    names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
    return max((int(name) for name in names if name.isdecimal()), default=-1)
