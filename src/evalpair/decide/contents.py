"""Recognising runs that were judged before, whatever they are now called."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.run import OK, Run, find_name
from evalpair.verify import Verified

WHOLE, METRIC = "run:", "metric:"
# Two different models can agree on every item of an easy or tiny eval, but not on this many varied scores.
FEWEST_UNUSUAL_SCORES = 20


def contents_of(verified: Verified, side: int) -> list[str]:
    """A key for each judged run, and one for each judged metric whose scores are enough to identify it."""
    keys = set()
    for pairs in verified.pairs:
        for part in pairs.parts:
            others = {
                key for run in part.paired.sides[1 - side].runs for key in map(run.score_hash, run.scores)
            }
            for run in part.paired.sides[side].runs:
                keys.add(WHOLE + run.scores_hash)
                name = find_name(pairs.rule.name, run.scores)
                if name and run.score_hash(name) not in others and _is_distinctive(run.scores[name].values):
                    keys.add(METRIC + run.score_hash(name))
    keys |= {
        WHOLE + run.scores_hash
        for _, datasets in verified.stops
        for paired in datasets
        for run in paired.sides[side].runs
    }
    return sorted(keys)


def are_the_same_runs(ours: Collection[str], theirs: Collection[str]) -> bool:
    """True if one side's evidence is all part of the other's."""
    for kind in (WHOLE, METRIC):
        left, right = ({key for key in keys if key.startswith(kind)} for keys in (ours, theirs))
        if left and right and (left <= right or right <= left):
            return True
    return False


def share_a_run(ours: Collection[str], theirs: Iterable[str], same_label: bool) -> bool:
    return any(key in ours and (same_label or key.startswith(METRIC)) for key in theirs)


def inherited_contents(runs: Sequence[Run], superseded: Iterable[Run]) -> list[str]:
    """A file that gained or lost rows, and kept the rest, still holds the results that were seen."""
    return [
        WHOLE + old.scores_hash
        for old in superseded
        if any(run.dataset == old.dataset and _agree_where_they_overlap(run, old) for run in runs)
    ]


def _agree_where_they_overlap(new: Run, old: Run) -> bool:
    places = pc.index_in(_row_keys(old), _row_keys(new))
    shared = pc.is_valid(places).to_numpy(zero_copy_only=False)
    rows = places.drop_null().to_numpy()
    verdicts = []
    for name, before in old.scores.items():
        if match := find_name(name, new.scores):
            after = new.scores[match]
            both = (before.statuses[shared] == OK) & (after.statuses[rows] == OK)
            if both.any():
                verdicts.append(np.array_equal(before.values[shared][both], after.values[rows][both]))
    return bool(verdicts) and all(verdicts)


def _row_keys(run: Run) -> pa.Array:
    unit_ids, repeats = run.items["unit_id"], run.items["repeat"]
    return pc.binary_join_element_wise(
        unit_ids, pc.fill_null(repeats, ""), pa.scalar("\0", unit_ids.type)
    ).combine_chunks()


def _is_distinctive(values: np.ndarray) -> bool:
    _, counts = np.unique(values[:10_000], return_counts=True)
    return bool(counts.sum() - counts.max() >= FEWEST_UNUSUAL_SCORES)
