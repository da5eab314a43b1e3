"""Writes that either happen whole or not at all."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any


def replace_file(path: Path, content: str | bytes, mode: int = 0o666, is_durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            if is_durable:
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


def sealed(content: Any) -> str:
    """JSON that begins with the hash of the rest of itself."""
    rest = f' "content": {json.dumps(content)}}}\n'
    return _seal_of(rest.encode()) + rest


def read_sealed(path: Path) -> Any:
    """What was sealed, or None if the file is absent or any bit of it has changed."""
    try:
        text = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    length = len(_seal_of(b""))
    return json.loads(text)["content"] if text[:length] == _seal_of(text[length:]).encode() else None


def _seal_of(rest: bytes) -> str:
    return f'{{"sha256": "{hashlib.sha256(rest).hexdigest()}",'


def is_locked(path: Path) -> bool:
    """Writes nothing, so it works in a read-only folder."""
    import fcntl  # Windows lacks it, and can still compare files

    try:
        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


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
