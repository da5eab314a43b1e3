"""The store's layout and format version. Light to import, since `sql` and idle runs start here."""

import json
import os
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evalpair.errors import StoreError
from evalpair.files import read_sealed, replace_file, sealed, state_of
from evalpair.hashing import digest
from evalpair.version import VERSION
from evalpair.views import INDEXED_VIEWS
from evalpair.workspace import Workspace

FORMAT_VERSION = 2
# An index that was made by another version, or for other columns, is made again.
_INDEX_LAYOUT = digest(VERSION, {name: list(view.columns) for name, view in INDEXED_VIEWS.items()})


@dataclass(frozen=True)
class IndexMarker:
    """What the index holds."""

    last_commit: int = -1
    n_inputs: int = -1
    layout: str = ""
    checksums: dict[str, list[int]] = field(default_factory=dict)  # of each view's file
    gaps: list[Any] = field(default_factory=list)  # the ledger files that it had to do without
    state_of_gaps: str = ""


def checksum(content: bytes) -> list[int]:
    """Every query pays for it, so it is a CRC. That catches any flipped bit."""
    return [len(content), zlib.crc32(content)]


@dataclass(frozen=True)
class Folders:
    workspace: Workspace
    temporary_index: Path | None = None  # for a read-only workspace

    @property
    def format_file(self) -> Path:
        return self.workspace.store / "format.json"

    @property
    def commits(self) -> Path:
        """A numbered folder for each write. Only a repair changes one."""
        return self.workspace.store / "commits"

    @property
    def staging(self) -> Path:
        return self.workspace.store / ".staging"

    @property
    def head_file(self) -> Path:
        """Holds the number of the last commit, so that the loss of that folder is noticed."""
        return self.workspace.store / "last_commit.json"

    @property
    def scans(self) -> Path:
        return self.workspace.state / "scans"

    @property
    def damage_flag(self) -> Path:
        """Is there while damage is known, so that the next run isn't idle."""
        return self.workspace.state / "damaged"

    @property
    def index_marker(self) -> Path:
        return (self.temporary_index or self.workspace.state / "index") / "last_commit.json"

    def index_file(self, view: str) -> Path:
        return self.index_marker.with_name(f"{view}.jsonl")

    def recorded_head(self) -> int | None:
        return read_sealed(self.head_file)

    def head(self) -> int:
        """The number of the last commit, even if its folder is lost."""
        recorded = self.recorded_head()
        if recorded is None:
            recorded = self.marker().last_commit if self.has_manifests() else -1
        return max(recorded, last_number(self.commits))

    def mark_head(self, number: int) -> None:
        replace_file(self.head_file, sealed(number))

    def marker(self) -> IndexMarker:
        fields = read_sealed(self.index_marker) or {}
        return IndexMarker(**{name: fields[name] for name in IndexMarker.__dataclass_fields__ if name in fields})

    def mark_indexed(self, head: int, n_inputs: int, checksums: dict[str, list[int]], gaps: list[Any]) -> IndexMarker:
        marker = IndexMarker(head, n_inputs, _INDEX_LAYOUT, checksums, gaps, self._state_of_gaps(gaps))
        replace_file(self.index_marker, sealed(asdict(marker)))
        return marker

    def is_usable(self, marker: IndexMarker) -> bool:
        """Not if another version made the index, or if a file that it lacks may have been restored."""
        return marker.layout == _INDEX_LAYOUT and marker.state_of_gaps == self._state_of_gaps(marker.gaps)

    def indexed_content(self, view: str, marker: IndexMarker) -> bytes | None:
        """As much of the view's file as the marker vouches for, if that part is whole."""
        try:
            with self.index_file(view).open("rb") as stream:
                content = stream.read(marker.checksums[view][0])
        except (FileNotFoundError, KeyError):
            return None
        return content if checksum(content) == marker.checksums[view] else None

    def is_intact(self, view: str, marker: IndexMarker) -> bool:
        content = self.indexed_content(view, marker)
        return content is not None and len(content) == self.index_file(view).stat().st_size

    def state_of_losses(self) -> str:
        """Changes when a commit's folder, or rows that the index needs, are lost or come back."""
        numbers = _numbers(self.commits)
        n_lost = max([self.recorded_head() or 0, *numbers]) + 1 - len(numbers)
        return digest(n_lost, self.marker().gaps)

    def _state_of_gaps(self, gaps: list[Any]) -> str:
        commits = [numbered(self.commits, number) for number in sorted({gap["commit"] for gap in gaps})]
        return digest([(path.name, state_of(path)) for commit in commits for path in sorted(commit.glob("[!.]*"))])

    def has_manifests(self) -> bool:
        """Commits of format 1 have none until the first write."""
        version = self.check_format()
        return self.head_file.exists() if version is None else version > 1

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
            version = 0
        if version < 1:
            raise StoreError(f"{self.format_file} is damaged. Delete it, or restore it from a backup.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The store in {self.workspace.root} has format {version}, and this evalpair reads up to "
                f"{FORMAT_VERSION}. Upgrade evalpair."
            )
        return version

    def is_indexed(self) -> bool:
        marker = self.marker()
        is_current = self.head() == marker.last_commit >= 0 and self.is_usable(marker)
        return is_current and all(self.is_intact(view, marker) for view in INDEXED_VIEWS)


def numbered(parent: Path, number: int) -> Path:
    return parent / f"{number:08d}"


def last_number(parent: Path) -> int:
    return max(_numbers(parent), default=-1)


def _numbers(parent: Path) -> list[int]:
    names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
    return [int(name) for name in names if name.isdecimal()]
