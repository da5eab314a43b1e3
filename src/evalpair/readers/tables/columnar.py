"""Parquet files and tables in memory, whose columns already have types."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb.sqltypes import DuckDBPyType

from evalpair.database import glob_literal, identifier, literal
from evalpair.errors import InputError
from evalpair.plan import Layout
from evalpair.readers.reader import ReadRequest
from evalpair.readers.tables.grid import Grid, cursor, name_columns
from evalpair.readers.tables.runs import read_grid
from evalpair.readers.tables.table_reader import TableReader
from evalpair.readers.text import unzipped
from evalpair.run import Run

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class ParquetReader(TableReader):
    format = "parquet"
    suffixes = (".parquet",)

    @contextmanager
    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> Iterator[Grid]:
        path = request.path
        try:
            with unzipped(path) as plain:
                files = glob_literal(plain.resolve())
                relation = connection.sql(f"FROM read_parquet({files}, hive_partitioning = false)")
                ticks, ranges = _stated_by_writer(plain)
                for name, start, step in ranges:
                    if name not in relation.columns:
                        position = f"{start} + {step} * (row_number() OVER () - 1)"
                        relation = relation.project(f"{position} AS {identifier(name)}, *")
                yield _typed_grid(str(path), relation, ticks)
        except duckdb.OutOfMemoryException:
            raise
        except (duckdb.Error, UnicodeDecodeError) as error:
            problem = f"not a whole Parquet file ({str(error).splitlines()[0]}). Copy it again."
            raise InputError(path, problem) from None


def _stated_by_writer(path: Path) -> tuple[dict[str, int], list[tuple[str, int, int]]]:
    """Parquet has no type for a duration and no column for a pandas RangeIndex, so Arrow's metadata holds them."""
    try:
        schema = pq.read_schema(path)
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        named = [index for index in indexes if isinstance(index, dict) and index["name"] is not None]
        ranges = [(str(index["name"]), int(index["start"]), int(index["step"])) for index in named]
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(path, f"not a whole Parquet file (its metadata gives {error!r}). Copy it again.") from None
    return dict(duration for field in schema for duration in _durations(field)), ranges


def _durations(field: pa.Field) -> Iterator[tuple[str, int]]:
    if pa.types.is_duration(field.type):
        yield field.name, _TICKS_PER_SECOND[field.type.unit]
    elif pa.types.is_struct(field.type):
        for inner in field.flatten():
            yield from _durations(inner)


def read_table_in_memory(frame: Any, name: str, dataset: str, layout: Layout) -> list[Run]:
    with cursor() as connection:
        return read_grid(_open_frame(connection, frame, name), layout, dataset, "memory")


def _open_frame(connection: duckdb.DuckDBPyConnection, frame: Any, name: str) -> Grid:
    if hasattr(frame, "select_dtypes"):
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        name_columns(name, [*map(str, [*levels, *frame.columns])], [*levels, *frame.columns])
        # pandas allows mixed types in a column, and Arrow doesn't.
        mixed = [column for column, kind in frame.dtypes.items() if kind.kind == "c" or kind == "object"]
        frame = frame.astype({name: "float32" for name, kind in frame.dtypes.items() if kind == "float16"})
        for column in mixed:
            frame[column] = frame[column].map(_whole_characters, na_action="ignore").astype("string")
        frame = frame.reset_index(levels).reset_index(drop=True)
    try:
        table = pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(name, f"expected a path, a pandas DataFrame or an Arrow table ({error}).") from None
    name_columns(name, table.column_names, table.column_names)  # DuckDB would rename a duplicate
    if not table.column_names:
        raise InputError(name, "it is empty. A table needs a row for each unit.")
    try:
        return _typed_grid(name, connection.from_arrow(table), {})
    except duckdb.NotImplementedException as error:
        raise InputError(name, f"{error}. Convert or drop that column.") from None


def _whole_characters(value: object) -> str:
    """An output cut in the middle of an emoji leaves half of one, which Arrow refuses."""
    return str(value).encode(errors="replace").decode()


def _typed_grid(source: str, relation: duckdb.DuckDBPyRelation, ticks: Mapping[str, int]) -> Grid:
    """`ticks` names the columns of whole numbers that are durations, with how many make a second."""
    leaves = [
        leaf
        for name, kind in zip(relation.columns, relation.types, strict=True)
        if not name.startswith("__index_level_")
        for leaf in _leaves(name, identifier(name), kind)
    ]
    typed = name_columns(source, [name for name, _, _ in leaves], leaves)
    columns, doubles, units = {}, [], {}
    for name, (original, sql, kind) in typed.items():
        if kind == "interval" or original in ticks:
            columns[name] = f"epoch({sql})" if kind == "interval" else f"({sql}::DOUBLE / {ticks[original]})"
            units[name] = "s"
        else:
            columns[name] = sql if kind == "double" else f"{sql}::VARCHAR"
        if kind == "double" or name in units:
            doubles.append(name)
    return Grid(source, [relation], columns, lambda row: f"row {row + 1}", doubles, decimal=".", units=units)


def _leaves(name: str, sql: str, kind: DuckDBPyType) -> Iterator[tuple[str, str, str]]:
    if kind.id == "struct":
        children: Any = kind.children
        for field, inner in children:
            yield from _leaves(f"{name}.{field}", f"struct_extract({sql}, {literal(field)})", inner)
    else:
        yield name, sql, kind.id
