"""How the store's files are encoded."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalpair.run import ITEMS


def write(table: pa.Table, destination: Path | pa.NativeFile) -> None:
    # Building a dictionary of ids, texts and scores that never repeat would take most of the time.
    unique = (*ITEMS.names[2:], "unit_id", "delta") if len(table) > 1000 else ()
    repetitive = [column for column in table.column_names if column not in unique]
    pq.write_table(table.unify_dictionaries(), destination, use_dictionary=repetitive, compression="zstd")
