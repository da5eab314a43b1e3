"""The store's layout and format version. Light to import, since `sql` and idle runs start here."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from evalpair.errors import StoreError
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
    def index(self) -> Path:
        """Snapshots of the ledger views, each numbered after the last commit that it holds."""
        return self.workspace.state / "index"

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
        return last_number(self.commits) == last_number(self.index) >= 0


def numbered(parent: Path, number: int) -> Path:
    return parent / f"{number:08d}"


def numbers_in(parent: Path) -> list[int]:
    return sorted(int(name) for name in os.listdir(parent) if name.isdecimal()) if parent.is_dir() else []  # noqa: PTH208


def last_number(parent: Path) -> int:
    return max(numbers_in(parent), default=-1)
