"""A run as stored: its row in `runs`, and a file of its items."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.rows.keys import Json
from evalpair.rows.ledger import RunRow
from evalpair.run import ITEMS, TEXT, Run, Score, starts_of_units
from evalpair.store import parquet

# Each list follows the order of the names in the run's row, so users' names never become column names.
STORED_ITEMS = pa.schema(
    [
        ("run_id", pa.dictionary(pa.int32(), pa.string())),
        *ITEMS,
        ("metric_values", pa.large_list(pa.float64())),
        ("metric_statuses", pa.large_list(pa.int8())),
        ("attribute_values", pa.large_list(TEXT)),
    ]
)


@dataclass(frozen=True)
class PackedRun:
    """Ready to commit, and a fraction of the run's size while it waits."""

    row: RunRow
    file: pa.Buffer


def file_name(run_id: str) -> str:
    return f"items-{run_id}.parquet"


def pack(run: Run) -> PackedRun:
    stream = pa.BufferOutputStream()
    parquet.write(_to_table(run), stream)
    return PackedRun(run_row(run), stream.getvalue())


def run_row(run: Run) -> RunRow:
    return {
        "run_id": run.run_id,
        "model": run.model,
        "dataset": run.dataset,
        "fingerprint": run.fingerprint,
        "source": run.source,
        "format": run.format,
        "settings": Json(json.dumps(run.settings, ensure_ascii=False)),
        "n_units": len(starts_of_units(run.items["unit_id"])),
        "n_rows": len(run.items),
        "metrics": list(run.scores),
        "attributes": list(run.attributes),
        "directions": Json(json.dumps(run.directions)),
        "not_compared": Json(json.dumps(run.not_compared, ensure_ascii=False)),
        "groups": list(run.groups),
        "created_at": datetime.now(UTC),
        "unjudgeable": Json(json.dumps(run.unjudgeable, ensure_ascii=False)),
        "ranges": Json(json.dumps(run.ranges)),
        "units": Json(json.dumps(run.units, ensure_ascii=False)),
        "notes": list(run.notes),
    }


def _to_table(run: Run) -> pa.Table:
    size, scores = len(run.items), run.scores.values()
    values = np.array([score.values for score in scores], np.float64).T.ravel()
    statuses = np.array([score.statuses for score in scores], np.int8).T.ravel()
    labels = pa.concat_arrays([pa.array([], TEXT), *run.attributes.values()])
    if len(run.attributes) > 1:
        labels = labels.take(np.arange(len(labels)).reshape(-1, size).T.ravel())
    lists = [
        pa.LargeListArray.from_arrays(np.arange(size + 1) * (len(flat) // size), flat)
        for flat in (pa.array(values, from_pandas=True), pa.array(statuses), labels)
    ]
    run_ids = pa.DictionaryArray.from_arrays(np.zeros(size, np.int32), [run.run_id])
    return pa.table([run_ids, *run.items.columns, *lists], schema=STORED_ITEMS)


def from_table(row: RunRow, table: pa.Table) -> Run:
    size = len(table)
    values, statuses = (
        np.ascontiguousarray(pc.list_flatten(table[name]).to_numpy().reshape(size, -1).T)
        for name in ("metric_values", "metric_statuses")
    )
    labels, width = pc.list_flatten(table["attribute_values"]).combine_chunks(), len(row["attributes"])
    return Run(
        model=row["model"],
        dataset=row["dataset"],
        source=row["source"],
        format=row["format"],
        items=table.select(ITEMS.names).combine_chunks(),
        scores={name: Score(values[place], statuses[place]) for place, name in enumerate(row["metrics"])},
        attributes={name: labels[place::width] for place, name in enumerate(row["attributes"])},
        settings=json.loads(row["settings"]),
        directions=json.loads(row["directions"]),
        not_compared=json.loads(row["not_compared"]),
        groups=tuple(row["groups"]),
        unjudgeable=json.loads(row["unjudgeable"]),
        ranges={name: (low, high) for name, (low, high) in json.loads(row["ranges"]).items()},
        units=json.loads(row["units"]),
        notes=tuple(row["notes"] or ()),
    )
