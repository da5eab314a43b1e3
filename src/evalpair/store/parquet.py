"""The store's files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalpair import tables
from evalpair.errors import StoreError
from evalpair.run import ITEMS


def write(table: pa.Table, destination: Path | pa.NativeFile) -> None:
    # Building a dictionary of ids, texts and scores that never repeat would take most of the time.
    unique = (*ITEMS.names[2:], "unit_id", "delta") if len(table) > 1000 else ()
    repetitive = [column for column in table.column_names if column not in unique]
    pq.write_table(table.unify_dictionaries(), destination, use_dictionary=repetitive, compression="zstd")


def read(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read()
    except pa.ArrowInvalid as error:
        raise StoreError(f"{path} is damaged ({error}). Restore it from a backup.") from None


def read_view(commit: Path, view: str) -> pa.Table:
    """A commit's rows of one view. It has a file only for the views that it added rows to."""
    path = commit / f"{view}.parquet"
    return tables.upgraded(view, read(path)) if path.exists() else tables.empty(view)
