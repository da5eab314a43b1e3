"""RULER's tasks, which have a metric for each context length and mark a document's other lengths with -1."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalpair.phrases import listing
from evalpair.readers.harnesses.lm_eval_samples import Samples
from evalpair.run import Floats, Run

MARKER = -1
_LENGTH = "doc.max_length"
_T = TypeVar("_T")


def rows_of_length(samples: Samples, metric: str, values: Floats) -> NDArray[np.bool_] | None:
    """The rows to which the metric applies. None unless it is named after a length and scores no other."""
    lengths = samples.columns.get(_LENGTH)
    if not metric.isdecimal() or lengths is None or lengths.null_count:
        return None
    applies = _matching(lengths, metric)
    others = values[~applies]
    return applies if np.all((others == MARKER) | np.isnan(others)) else None


def split_by_length(run: Run, lengths: Mapping[str, str]) -> list[Run]:
    """One dataset for each length, so that a metric that doesn't apply to a document is no missing result."""
    present = run.attributes[_LENGTH].unique().to_pylist() if lengths else []
    if len(present) < 2:
        return [run]
    parts = [_part(run, length, lengths) for length in sorted(present, key=lambda length: (len(length), length))]
    names = listing([part.dataset for part in parts], most=len(parts))
    note = f"Each context length has its own documents, so {run.dataset} is read as the datasets {names}."
    return [replace(parts[0], notes=(*run.notes, note)), *parts[1:]]


def _part(run: Run, length: str, lengths: Mapping[str, str]) -> Run:
    rows = np.flatnonzero(_matching(run.attributes[_LENGTH], length))

    def own(by_metric: dict[str, _T]) -> dict[str, _T]:
        return {name: one for name, one in by_metric.items() if lengths.get(name, length) == length}

    return replace(
        run,
        dataset=f"{run.dataset}_{length}",
        groups=(*run.groups, run.dataset),
        items=run.items.take(rows),
        scores={name: score.take(rows) for name, score in own(run.scores).items()},
        attributes={name: labels.take(rows) for name, labels in run.attributes.items()},
        directions=own(run.directions),
        unjudgeable=own(run.unjudgeable),
        notes=(),
    )


def _matching(labels: pa.Array, length: str) -> NDArray[np.bool_]:
    return pc.equal(labels, length).to_numpy(zero_copy_only=False)
