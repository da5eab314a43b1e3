"""A metric's scores run by run, where a model was run several times over all the units."""

from collections.abc import Sequence

import numpy as np

from evalpair.run import OK, Indices, Score
from evalpair.verify.pairs import DatasetPart, WholeRuns


def whole_runs_of(parts: Sequence[DatasetPart], side: int, score: Score, repeats: Indices) -> list[WholeRuns]:
    """Pooled datasets with the same number of runs are taken to share them, as they share a training seed."""
    found: dict[int, WholeRuns] = {}
    first_unit = first_row = 0
    for part in parts:
        merged, counts = part.aligned.sides[side], repeats[first_unit : first_unit + len(part)]
        rows = slice(first_row, first_row + int(counts.sum()))
        if merged.whole_runs:
            runs, names = merged.whole_runs
            runs = runs if part.keep is None else runs[np.repeat(part.keep, merged.repeats)]
            has_result = score.statuses[rows] == OK
            cells = (np.repeat(np.arange(len(part)), counts) * len(names) + runs)[has_result]
            totals, n_results = (
                np.bincount(cells, values, len(part) * len(names)) for values in (score.values[rows][has_result], None)
            )
            if len(names) not in found:
                found[len(names)] = WholeRuns(side, names, np.full((len(repeats), len(names)), np.nan))
            means = totals / np.where(n_results, n_results, np.nan)
            found[len(names)].scores[first_unit : first_unit + len(part)] = means.reshape(len(part), len(names))
        first_unit, first_row = first_unit + len(part), rows.stop
    return list(found.values())
