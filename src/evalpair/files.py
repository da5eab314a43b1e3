"""Writes that either happen whole or not at all."""

import json
import os
import uuid
from pathlib import Path
from typing import Any


def replace_file(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_state(path: Path) -> Any:
    """What a JSON file of state holds, or None. Such a file can always be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout  # slow to import, and `sql` has no use for it

    try:
        with FileLock(path).acquire(blocking=False):
            return False
    except Timeout:
        return True


def publish_folder(draft: Path, destination: Path) -> None:
    """One rename makes every file visible, after all of them are on disk."""
    for path in (*draft.iterdir(), draft):
        _sync(path)
    draft.rename(destination)
    _sync(destination.parent)


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if os.name != "nt" else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def state_of(path: str | Path) -> tuple[int, int, int]:
    """Changes when the file does. Tools that restore the modification time can't restore the change time."""
    state = os.stat(path)  # noqa: PTH116
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns
