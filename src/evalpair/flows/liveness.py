"""Shows which flow runs and `serve` commands are alive. Each locks a file, and the system unlocks it on any exit."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalpair.workspace import Workspace


@contextmanager
def marked_alive(workspace: Workspace, name: str) -> Iterator[None]:
    marker, draft = _folder(workspace) / f"{name}.lock", _folder(workspace) / f"{name}.draft"
    marker.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("wb") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        draft.replace(marker)  # it gets its name only once it is locked, or it would briefly look dead
        try:
            yield
        finally:
            remove_marker(workspace, name)


def read_markers(workspace: Workspace) -> dict[str, bool]:
    """Maps each name to whether its process is alive. A process that ended normally has left no marker."""
    is_alive = {}
    for marker in _folder(workspace).glob("*.lock"):
        with suppress(FileNotFoundError), marker.open("rb") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                is_alive[marker.stem] = True
            else:
                if marker.exists():
                    is_alive[marker.stem] = False
    return is_alive


def remove_marker(workspace: Workspace, name: str) -> None:
    (_folder(workspace) / f"{name}.lock").unlink(missing_ok=True)


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "alive"
