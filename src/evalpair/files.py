"""Writes that either happen whole or not at all."""

import os
import uuid
from pathlib import Path


def replace_text(path: Path, text: str, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with open(
            draft, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)
        ) as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
