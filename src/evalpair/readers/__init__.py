"""Eval files in, runs out."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import duckdb

from evalpair import database
from evalpair.errors import EvalpairError, InputError
from evalpair.plan import Layout
from evalpair.readers import limits
from evalpair.readers.assemble import Reading
from evalpair.readers.columnar import open_frame, open_parquet
from evalpair.readers.delimited import open_delimited
from evalpair.readers.grid import Grid
from evalpair.readers.json_rows import open_json
from evalpair.readers.roles import id_candidates
from evalpair.readers.sources import Source, find_sources
from evalpair.readers.table import read_grid
from evalpair.run import Unreadable

__all__ = ["Reading", "Source", "find_sources", "read_frame", "read_source"]


def read_source(source: Source, general: Layout, options: Layout) -> Reading:
    """Bad input is part of the result. Sidecar files override `general`, and `options` override both."""
    dataset = options.dataset or source.dataset
    try:
        layout = source.layout(general, options)
        dataset = layout.dataset or dataset
        if source.path.stat().st_size > limits.FILE_BYTES:
            raise InputError(source.path, f"it is larger than the limit of {limits.size(limits.FILE_BYTES)}.")
        format = layout.format or source.format or "csv"
        with _database().cursor() as connection, _open_table(connection, source, layout, format) as grid:
            return Reading(read_grid(grid, layout, dataset, format))
    except EvalpairError as error:
        message = str(error)
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        message = f"{source.path}: {error.strerror}."
    return Reading(unreadable=[Unreadable(str(source.path), dataset, message)])


def read_frame(frame: Any, name: str, dataset: str, layout: Layout) -> Reading:
    with _database().cursor() as connection:
        return Reading(read_grid(open_frame(connection, frame, name), layout, dataset, "memory"))


def _open_table(
    connection: duckdb.DuckDBPyConnection, source: Source, layout: Layout, format: str
) -> AbstractContextManager[Grid]:
    if format == "parquet":
        return open_parquet(connection, source.path)
    if format in ("json", "jsonl"):
        return open_json(connection, source.path, layout.encoding, lines=format == "jsonl")
    return open_delimited(connection, source.path, layout.encoding, id_candidates(layout))


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return database.connect()
