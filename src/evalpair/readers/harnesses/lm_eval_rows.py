"""Which rows of a samples file belong to each filter, and whether they are all that the harness wrote."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from evalpair.errors import InputError
from evalpair.phrases import count
from evalpair.readers.documents import load_blocks
from evalpair.readers.harnesses.lm_eval_results import Task
from evalpair.readers.harnesses.lm_eval_samples import Samples
from evalpair.run import Indices

_HASHES = ("doc_hash", "prompt_hash", "target_hash")


@dataclass(frozen=True)
class FilterRows:
    kept: dict[str, Indices]  # one row for each document, in the same order for every filter
    written: dict[str, Indices]  # including the copies that pad a run on several GPUs
    notes: list[str]


def rows_by_filter(path: Path, samples: Samples, task: Task) -> FilterRows:
    ids, written = samples.columns["unit_id"], _written(samples, task)
    expected = task.n_documents or max(map(len, written.values()))
    kept = {kind: _without_copies(samples, rows) if len(rows) > expected else rows for kind, rows in written.items()}
    sizes = {len(rows) for rows in kept.values()}
    if sizes != {expected} and not (len(sizes) == 1 and _has_the_recorded_hash(path, samples, task)):
        counts = f"{len(ids):,} rows, and the results file counts {expected:,} documents"
        each = f" for each of {len(kept)} filters" if len(kept) > 1 else ""
        raise InputError(path, f"it has {counts}{each}. Copy the whole file again.")
    first = ids.take(next(iter(kept.values())))
    for kind, rows in list(kept.items())[1:]:
        places = pc.index_in(first, ids.take(rows))
        if places.null_count:
            raise InputError(path, f"the filter {kind} has no row for doc_id {first.filter(pc.is_null(places))[0]}.")
        kept[kind] = rows[places.to_numpy()]
    notes = []
    if len(first) < (whole := task.n_original or expected):
        notes.append(f"The harness ran {len(first):,} of {whole:,} documents, as --limit or --samples makes it do.")
    if n_copies := len(ids) - len(first) * len(kept):
        notes.append(
            f"Each document counts once, by its first row. That leaves out {count(n_copies, 'further row')}, "
            "such as the harness adds to pad a run on several GPUs."
        )
    return FilterRows(kept, written, notes)


def _written(samples: Samples, task: Task) -> dict[str, Indices]:
    labels = samples.columns["filter"]
    if labels.null_count:  # before 0.4.7 the filters were unlabelled, and written one after another
        kinds = task.filters or ["none"]
        return dict(zip(kinds, np.array_split(np.arange(len(labels)), len(kinds)), strict=True))
    kinds = list(dict.fromkeys([*(kind for _, kind in task.reported), *labels.unique().to_pylist()]))
    return {kind: pc.indices_nonzero(pc.equal(labels, kind)).to_numpy().astype(np.intp) for kind in kinds}


def _without_copies(samples: Samples, rows: Indices) -> Indices:
    """A copy has an earlier row's id and content."""
    ids, contents = (samples.columns[name].take(rows).to_pylist() for name in ("unit_id", "fingerprint"))
    firsts: dict[tuple[str, str], int] = {}
    for row, unit_id, content in zip(rows, ids, contents, strict=True):
        firsts.setdefault((unit_id, content), row)
    return np.array(list(firsts.values()), np.intp)


def _has_the_recorded_hash(path: Path, samples: Samples, task: Task) -> bool:
    """With --samples the results file counts every document, but its hash of the rows shows that none was lost."""
    if not task.rows_hash or samples.word != "line":
        return False
    hasher = hashlib.sha256()
    for _, records in load_blocks(path, _HASHES):
        hasher.update("".join(record.get(key, "") for record in records for key in _HASHES).encode())
    return hasher.hexdigest() == task.rows_hash
