"""The SQL views, in `evalpair.duckdb` and in memory.

Runs never hold the catalog open: one idle client would lock them out. The SQL keeps to what DuckDB 1.0 knows.
"""

import re
import shutil
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import duckdb

from evalpair import database
from evalpair.database import glob_literal, literal
from evalpair.files import replace_file
from evalpair.hashing import digest
from evalpair.rows.keys import STATUSES
from evalpair.store.damage import DamagedFileError
from evalpair.store.folders import Folders
from evalpair.store.scan import scan
from evalpair.views import COMPARISON_VIEWS, INDEXED_VIEWS, STORED_VIEWS

_PLACE = {"sequence": "BIGINT", "commit": "BIGINT"}
_SQL_TYPES = {
    "text": "VARCHAR",
    "json": "VARCHAR",
    "texts": "VARCHAR[]",
    "int": "BIGINT",
    "float": "DOUBLE",
    "bool": "BOOLEAN",
    "time": "TIMESTAMPTZ",
}


def view_definitions(folders: Folders) -> dict[str, str]:
    """Each stands alone, so a query pays only for the views that it names."""

    def committed(name: str, options: str = "") -> str:
        files = glob_literal(folders.commits, f"/[0-9]*/{name}.parquet")
        return f"read_parquet({files}, union_by_name = true, hive_partitioning = false{options})"

    def indexed(view: str) -> str:
        types = {name: _SQL_TYPES[kind] for name, (kind, _) in INDEXED_VIEWS[view].columns.items()}
        options = f"format = 'newline_delimited', hive_partitioning = false, columns = {types | _PLACE}"
        return f"read_json({glob_literal(folders.index_file(view))}, {options})"

    def public(view: str) -> str:
        return ", ".join(f'"{column}"' for column in INDEXED_VIEWS[view].columns)

    def upgraded(view: str) -> str:
        """Files that an older version wrote lack the columns that came later."""
        before_added = STORED_VIEWS[view].values_before_added
        empty = ", ".join(
            f'NULL::{_SQL_TYPES[kind]} AS "{name}"' for name, (kind, _) in STORED_VIEWS[view].columns.items()
        )
        filled = ", ".join(
            f'coalesce("{name}", {literal(before_added[name])}) AS "{name}"' if name in before_added else f'"{name}"'
            for name in STORED_VIEWS[view].columns
        )
        return f"SELECT {filled} FROM (SELECT {empty} WHERE false UNION ALL BY NAME SELECT * FROM {committed(view)})"

    def latest(view: str, key: str) -> str:
        return f"{indexed(view)} QUALIFY sequence = max(sequence) OVER (PARTITION BY {key})"

    published = f"comparison_id IN (SELECT comparison_id FROM {indexed('decisions')})"
    in_force = f"SELECT unnest(run_ids) FROM (SELECT run_ids FROM {latest('sources', 'source, folder_model')})"
    runs = f"""SELECT run_id, model, dataset, metrics, attributes, "commit" FROM {indexed("runs")}"""
    # A run that was ingested again while its commit was lost has two files, once that commit is restored.
    own_file = """printf('%08d/items-%s.parquet', "commit", run_id)"""
    rows = f"{committed('items-*', ', filename = true')} JOIN ({runs}) USING (run_id)"
    rows += f" WHERE ends_with(filename, {own_file})"
    cluster = "attribute_values[nullif(list_position(attributes, 'cluster'), 0)]"
    unit = f'run_id, model, dataset, unit_id, "repeat", {cluster} AS cluster'
    return {
        **{view: f"{upgraded(view)} WHERE {published}" for view in COMPARISON_VIEWS},
        **{view: f"SELECT {public(view)} FROM {indexed(view)}" for view in INDEXED_VIEWS},
        # A plan that comes back into force is stored again, and is still one version.
        "plans": f"SELECT {public('plans')} FROM {indexed('plans')}"
        " QUALIFY sequence = min(sequence) OVER (PARTITION BY plan_hash) ORDER BY sequence",
        "latest_decisions": f"SELECT {public('decisions')} FROM {indexed('decisions')}"
        f" WHERE comparison_id IN (SELECT comparison_id FROM {indexed('latest_decisions')}) ORDER BY sequence",
        "current_runs": f"SELECT {public('runs')} FROM {indexed('runs')} WHERE run_id IN ({in_force})",
        "scores": f"SELECT {unit}, unnest(metrics) AS metric, unnest(metric_values) AS value,"
        f" {list(STATUSES)}[unnest(metric_statuses) + 1] AS status FROM {rows}",
        "items": f"SELECT {unit}, fingerprint, input_hash, prompt_hash, input, output,"
        f" map(attributes, attribute_values) AS attributes FROM {rows}",
    }


def connect_for(folders: Folders, query: str) -> duckdb.DuckDBPyConnection:
    """A connection in memory, which works whoever holds the catalog open."""
    definitions = view_definitions(folders)
    connection = database.connect()
    words = _words_of(query)
    lists_views = not words.isdisjoint({"show", "information_schema", "duckdb_views", "duckdb_columns"})
    named = words & set(definitions)
    _create(connection, definitions, named)
    for view in set(definitions) - named if lists_views or not named else ():
        with suppress(duckdb.Error, UnicodeDecodeError):  # a damaged file mustn't block a query that doesn't name it
            _create(connection, definitions, [view])
    return connection


def kinds_read_by(query: str) -> set[str]:
    """The kinds of stored file that a query may read directly, rather than through the index."""
    words = _words_of(query)
    return (words & set(COMPARISON_VIEWS)) - set(INDEXED_VIEWS) | ({"items"} if words & {"items", "scores"} else set())


def _words_of(query: str) -> set[str]:
    return set(re.findall(r"\w+", query.lower()))


def is_current(folders: Folders) -> bool:
    if not database.can_reach(folders.workspace.root):
        return True  # no client could follow the views' paths, so there is no catalog to keep
    marker = _marker(folders)
    return (
        folders.workspace.catalog.exists() and marker.exists() and marker.read_bytes() == _signature(folders).encode()
    )


def refresh_catalog(folders: Folders) -> None:
    """Rebuilds the file if the workspace has moved or the views have changed, and only then."""
    if is_current(folders):
        return
    catalog, definitions = folders.workspace.catalog, view_definitions(folders)
    # DuckDB can't connect to every path that a workspace may have, such as one with `?`.
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.duckdb"
        try:
            with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as connection:
                _create(connection, definitions, definitions)
                connection.execute("CHECKPOINT")  # closing would hide a failure to write
        except (duckdb.Error, UnicodeDecodeError) as error:
            if damaged := scan(folders):
                raise DamagedFileError(damaged[0]) from None
            raise OSError(f"{catalog} can't be written: {error}") from None
        content = draft.read_bytes()
    if catalog.exists() and _may_hold_own_work(catalog, definitions):
        aside = catalog.with_name(f"evalpair-{time.strftime('%Y%m%dT%H%M%S')}.duckdb")
        if _log_of(catalog).exists():
            _log_of(catalog).replace(_log_of(aside))
        catalog.replace(aside)
    replace_file(catalog, content)
    replace_file(_marker(folders), _signature(folders))


def _create(connection: duckdb.DuckDBPyConnection, definitions: dict[str, str], views: Collection[str]) -> None:
    for view in views:
        connection.execute(f"CREATE VIEW {view} AS {definitions[view]}")


def _may_hold_own_work(catalog: Path, ours: Collection[str]) -> bool:
    objects = """
        SELECT table_name FROM duckdb_tables()
        UNION ALL SELECT view_name FROM duckdb_views() WHERE NOT internal
        UNION ALL SELECT function_name FROM duckdb_functions() WHERE NOT internal
    """
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            duckdb.connect(shutil.copyfile(catalog, Path(scratch) / "copy.duckdb"), read_only=True) as connection,
        ):
            return _log_of(catalog).exists() or any(name not in ours for (name,) in connection.sql(objects).fetchall())
    except duckdb.Error:
        return True


def _signature(folders: Folders) -> str:
    return digest(view_definitions(folders))


def _marker(folders: Folders) -> Path:
    return folders.workspace.state / "catalog.txt"


def _log_of(catalog: Path) -> Path:
    return catalog.with_name(catalog.name + ".wal")
