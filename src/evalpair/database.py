"""In-memory DuckDB connections, and text quoted for them."""

import os

import duckdb

# DuckDB splits a glob at each backslash, so one is written as "no other printable character".
_BACKSLASH = "[!]-~ -[]"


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
    escaped = "".join(f"[{char}]" if char in "[*?" else char for char in os.fspath(path))
    if os.sep == "/" and (pattern or escaped != os.fspath(path)):
        escaped = escaped.replace("\\", _BACKSLASH)
    return literal(escaped + pattern)
