"""A metric's scores run by run, where a model was run several times over the same units."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.run import OK, TEXT, Floats, Indices, Score
from evalpair.verify.merged import MergedRuns
from evalpair.verify.pairs import DatasetPart, WholeRuns

LEAST_SHARE = 0.25  # a label on fewer of the units marks retries, and not a run


class Division(NamedTuple):
    """One way to divide a model's rows into runs."""

    runs: Indices  # each row's run
    names: list[str]
    by_file: bool


def divisions(merged: MergedRuns) -> Iterator[Division]:
    """By file and repeat label together, then by each alone."""
    if not merged.has_repeats:
        return
    sources = sorted({run.source for run in merged.parts})
    files = merged.by_row([sources.index(run.source) for run in merged.parts])
    given = pc.fill_null(merged.item("repeat"), "")
    labels = sorted(given.unique().to_pylist())
    repeats = pc.index_in(given, pa.array(labels, TEXT)).to_numpy()
    has_files, has_labels = len(sources) > 1, len(labels) > 1
    for by_file, by_label in dict.fromkeys([(has_files, has_labels), (False, has_labels), (has_files, False)]):
        keys, runs = np.unique(by_file * files * len(labels) + by_label * repeats, return_inverse=True)
        if len(keys) > 1:
            named = [(sources[key // len(labels)], f"repeat {labels[key % len(labels)]}") for key in keys.tolist()]
            yield Division(runs, [", ".join(compress(name, (by_file, by_label))) for name in named], by_file)


def whole_runs_of(parts: Sequence[DatasetPart], side: int, score: Score, repeats: Indices) -> list[WholeRuns]:
    """Pooled datasets share their runs, as they share a training seed, if their labels or numbers of files agree."""
    found: dict[object, WholeRuns] = {}
    first_unit = first_row = 0
    for part in parts:
        merged, units = part.aligned.sides[side], slice(first_unit, first_unit + len(part))
        rows = slice(first_row, first_row + int(repeats[units].sum()))
        first_unit, first_row = units.stop, rows.stop
        tables = []
        for division in divisions(merged):
            runs = division.runs if part.keep is None else division.runs[np.repeat(part.keep, merged.repeats)]
            table, kept = _by_run(Score(score.values[rows], score.statuses[rows]), repeats[units], runs)
            if len(kept) > 1:
                tables.append((table, [division.names[run] for run in kept], division.by_file))
        if tables:
            table, names, by_file = max(tables, key=lambda one: one[0][~np.isnan(one[0]).any(axis=1)].size)
            key = len(names) if by_file else tuple(names)
            if key not in found:
                empty = np.full((len(repeats), len(names)), np.nan)
                found[key] = WholeRuns(side, names, empty, np.zeros(len(repeats), bool))
            found[key].scores[units], found[key].applies[units] = table, True
    return list(found.values())


def _by_run(score: Score, repeats: Indices, runs: Indices) -> tuple[Floats, list[int]]:
    """The scores of the runs that have results for the same units. A crashed run or a stray label is left out."""
    n_units, has_result = len(repeats), score.statuses == OK
    wide = np.flatnonzero(np.bincount(runs[has_result]) >= LEAST_SHARE * n_units)
    counted = has_result & np.isin(runs, wide)
    cells = np.repeat(np.arange(n_units), repeats)[counted] * len(wide) + np.searchsorted(wide, runs[counted])
    totals, n_results = (
        np.bincount(cells, values, n_units * len(wide)).reshape(n_units, len(wide))
        for values in (score.values[counted], None)
    )
    kept, in_all = list[int](), np.ones(n_units, bool)
    for column in np.argsort(-np.count_nonzero(n_results, axis=0), kind="stable").tolist():
        if np.count_nonzero(shared := in_all & (n_results[:, column] > 0)) >= LEAST_SHARE * n_units:
            kept, in_all = sorted([*kept, column]), shared
    return (totals / np.where(n_results, n_results, np.nan))[:, kept], wide[kept].tolist()
