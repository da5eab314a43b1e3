"""One model's runs on one dataset as a single set of units, each with its repeats."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.run import PENDING, TEXT, Indices, Run, Score, find_attribute, find_metric, starts_of_units

# Columns of the items that can serve as labels, since one item may appear under several ids.
CONTENT = {"input": "input_hash", "fingerprint": "fingerprint"}


class MergedRuns:
    def __init__(
        self, parts: Sequence[Run], as_filed: Sequence[Run] | None = None, absent_ids: pa.Array | None = None
    ) -> None:
        """`parts` hold the rows. They differ from the runs as filed where gaps were filled or absent units added."""
        self.parts, self.runs = _in_a_fixed_order(parts), _in_a_fixed_order(as_filed or parts)
        self.model, self._absent_ids = parts[0].model, absent_ids
        unit_ids = pa.chunked_array([chunk for run in self.parts for chunk in run.items["unit_id"].chunks])
        self._order = pc.sort_indices(unit_ids).to_numpy() if len(parts) > 1 else None
        unit_ids = unit_ids if self._order is None else unit_ids.take(self._order)
        self.n_rows = len(unit_ids)
        self.starts = starts_of_units(unit_ids)
        self.has_repeats = len(self.starts) < self.n_rows
        self.unit_ids = (unit_ids.take(self.starts) if self.has_repeats else unit_ids).combine_chunks()

    @cached_property
    def repeats(self) -> Indices:
        return np.diff(self.starts, append=self.n_rows)

    @cached_property
    def is_absent(self) -> np.ndarray:
        """Marks the units that only the other side has."""
        if self._absent_ids is None:
            return np.zeros(len(self.unit_ids), bool)
        return pc.is_in(self.unit_ids, self._absent_ids).to_numpy(zero_copy_only=False)

    @property
    def n_pending(self) -> int:
        return sum(
            max((int(np.sum(one.statuses == PENDING)) for one in run.scores.values()), default=0) for run in self.parts
        )

    @cached_property
    def files_per_unit(self) -> Indices:
        file_of_row = self.by_row(range(len(self.parts)))
        opens = np.diff(file_of_row, prepend=-1) != 0
        opens[self.starts] = True
        return np.add.reduceat(opens.astype(np.intp), self.starts)

    def by_row(self, of_parts: Iterable[int]) -> Indices:
        """Spreads a number for each of `parts` over its rows."""
        return self._in_order([np.full(len(run.items), one) for run, one in zip(self.parts, of_parts, strict=True)])

    @property
    def attribute_names(self) -> list[str]:
        return sorted({name for run in self.runs for name in run.attributes})

    @property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.scores))

    def score(self, metric: str) -> Score | None:
        """Rows from a file without the metric are missing results."""
        names = [find_metric(metric, run.scores) for run in self.parts]
        if not any(names):
            return None
        score = Score.joined([run.score_or_gaps(name) for run, name in zip(self.parts, names, strict=True)])
        return score if self._order is None else score.take(self._order)

    def item(self, column: str) -> pa.Array:
        return self._text_in_order([run.items[column].combine_chunks() for run in self.parts])

    def attribute(self, name: str) -> pa.Array | None:
        parts = [_labels(run, name) for run in self.parts]
        return self._text_in_order(parts) if any(part.null_count < len(part) for part in parts) else None

    def per_unit(self, column: pa.Array) -> pa.Array:
        """Each unit's first value that isn't null."""
        if not self.has_repeats:
            return column
        filled = pc.is_valid(column).to_numpy(zero_copy_only=False)
        first = np.minimum.reduceat(np.where(filled, np.arange(self.n_rows), self.n_rows), self.starts)
        return column.take(np.where(first < self.n_rows, first, self.starts))

    def inconsistent(self, column: pa.Array) -> np.ndarray:
        """Marks the units whose repeats disagree about this column."""
        if not self.has_repeats or column.null_count == len(column):
            return np.zeros(len(self.starts), bool)
        expected = self.per_unit(column).take(np.repeat(np.arange(len(self.starts)), self.repeats))
        return np.logical_or.reduceat(differs(column, expected), self.starts)

    def _in_order(self, parts: list[np.ndarray]) -> np.ndarray:
        return parts[0] if self._order is None else np.concatenate(parts)[self._order]

    def _text_in_order(self, parts: list[pa.Array]) -> pa.Array:
        return parts[0] if self._order is None else pa.concat_arrays(parts).take(self._order)


def _in_a_fixed_order(runs: Sequence[Run]) -> list[Run]:
    """The order of repeats decides the last bit of a mean, so it must not depend on file names."""
    return sorted(runs, key=lambda run: run.scores_hash) if len(runs) > 1 else list(runs)


def differs(left: pa.Array, right: pa.Array) -> np.ndarray:
    """True where both have a value and the values differ."""
    return pc.fill_null(pc.not_equal(left, right), False).to_numpy(zero_copy_only=False)


def _labels(run: Run, name: str) -> pa.Array:
    if attribute := find_attribute(name, run.attributes):
        return run.attributes[attribute]
    if metric := find_metric(name, run.scores):  # numbers can be labels too: a turn, a user
        return pa.array(run.scores[metric].values, from_pandas=True).cast(TEXT)
    column = {"id": "unit_id", **CONTENT}.get(name)
    return run.items[column].combine_chunks() if column else pa.nulls(len(run.items), TEXT)
