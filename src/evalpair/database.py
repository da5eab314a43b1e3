"""In-memory DuckDB connections, and text quoted for them."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    # Nothing is downloaded on a query's behalf, and nothing spills into the current folder.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def glob_literal(path: os.PathLike[str], pattern: str = "") -> str:
    """DuckDB treats every path as a glob, so `run[1].csv` needs escaping."""
    escaped = "".join(f"[{char}]" if char in "[*?" else char for char in os.fspath(_reachable(Path(path))))
    return literal(escaped + pattern)


def can_reach(path: Path) -> bool:
    """DuckDB takes a backslash for a separator, wherever it runs."""
    return not any("\\" in part for part in path.parts[bool(path.anchor) :])


def _reachable(path: Path) -> Path:
    if can_reach(path):
        return path
    return _link_to(path.absolute()) if "\\" in path.name else _reachable(path.parent) / path.name


@cache
def _link_to(path: Path) -> Path:
    """It lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="evalpair-link-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    link = Path(folder) / path.name.replace("\\", "_")
    link.symlink_to(path)
    return link
