"""Parquet files and tables in memory, whose columns already have types."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa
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


class ParquetReader(TableReader):
    format = "parquet"
    suffixes = (".parquet",)

    @contextmanager
    def open(self, connection: duckdb.DuckDBPyConnection, request: ReadRequest) -> Iterator[Grid]:
        path = request.path
        try:
            with unzipped(path) as plain:
                files = glob_literal(plain.resolve())
                yield _typed_grid(str(path), connection.sql(f"FROM read_parquet({files}, hive_partitioning = false)"))
        except duckdb.OutOfMemoryException:
            raise
        except (duckdb.Error, UnicodeDecodeError) as error:
            problem = f"not a whole Parquet file ({str(error).splitlines()[0]}). Copy it again."
            raise InputError(path, problem) from None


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
        return _typed_grid(name, connection.from_arrow(table))
    except duckdb.NotImplementedException as error:
        raise InputError(name, f"{error}. Convert or drop that column.") from None


def _whole_characters(value: object) -> str:
    """An output cut in the middle of an emoji leaves half of one, which Arrow refuses."""
    return str(value).encode(errors="replace").decode()


def _typed_grid(source: str, relation: duckdb.DuckDBPyRelation) -> Grid:
    leaves = [
        leaf
        for name, kind in zip(relation.columns, relation.types, strict=True)
        if not name.startswith("__index_level_")
        for leaf in _leaves(name, identifier(name), kind)
    ]
    expressions = [sql if is_double else f"{sql}::VARCHAR" for _, sql, is_double in leaves]
    columns = name_columns(source, [name for name, _, _ in leaves], expressions)
    doubles = [name for name, (_, _, is_double) in zip(columns, leaves, strict=True) if is_double]
    return Grid(source, [relation], columns, lambda row: f"row {row + 1}", doubles, decimal=".")


def _leaves(name: str, sql: str, kind: DuckDBPyType) -> Iterator[tuple[str, str, bool]]:
    if kind.id == "struct":
        children: Any = kind.children
        for field, inner in children:
            yield from _leaves(f"{name}.{field}", f"struct_extract({sql}, {literal(field)})", inner)
    else:
        yield name, sql, kind.id == "double"
