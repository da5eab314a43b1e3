"""The store's layout and format version. Light to import, since `sql` and idle runs start here."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from evalpair.errors import StoreError
from evalpair.views import LEDGER_VIEWS
from evalpair.workspace import Workspace

FORMAT_VERSION = 1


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
        return self.workspace.state / "index" / "last_commit.txt"

    def index_file(self, view: str) -> Path:
        return self.index_marker.with_name(f"{view}.jsonl")

    def last_indexed(self) -> int:
        is_whole = self.index_marker.exists() and all(self.index_file(view).exists() for view in LEDGER_VIEWS)
        return int(self.index_marker.read_text()) if is_whole else -1

    def check_format(self) -> None:
        try:
            version = int(json.loads(self.format_file.read_bytes())["version"])
        except FileNotFoundError:
            return
        except (ValueError, KeyError, TypeError):
            raise StoreError(f"{self.format_file} is damaged. Restore it from a backup.") from None
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The store in {self.workspace.root} has format {version}, and this evalpair reads up to "
                f"{FORMAT_VERSION}. Upgrade evalpair."
            )

    def is_indexed(self) -> bool:
        return last_number(self.commits) == self.last_indexed() >= 0


def numbered(parent: Path, number: int) -> Path:
    return parent / f"{number:08d}"


def last_number(parent: Path) -> int:
    names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
    return max((int(name) for name in names if name.isdecimal()), default=-1)
