"""Recognising runs that were judged before, whatever they are now called."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalpair.run import Floats, Run, find_metric
from evalpair.verify import AlignedDataset, Verified
from evalpair.verify.merged import MergedRuns
from evalpair.verify.pairs import UnitScores

WHOLE, METRIC = "run:", "metric:"
# Two different models can agree on every item of an easy or tiny eval, but not on this many varied scores.
FEWEST_UNUSUAL_SCORES = 20
# A real rerun changes about as many scores as differed from the baseline; an edit changes at most this share.
LARGEST_EDIT = 0.2


def contents_of(verified: Verified, side: int) -> list[str]:
    """A key for each judged run, and one for each judged metric whose scores are enough to identify it."""
    keys = set()
    for pairs in verified.pairs:
        for part in pairs.parts:
            others = {key for run in part.aligned.sides[1 - side].runs for key in map(run.score_hash, run.scores)}
            for run in part.aligned.sides[side].runs:
                keys.add(WHOLE + run.scores_hash)
                name = find_metric(pairs.rule.name, run.scores)
                if name and run.score_hash(name) not in others and _is_distinctive(run.scores[name].values):
                    keys.add(METRIC + run.score_hash(name))
    keys |= {
        WHOLE + run.scores_hash
        for counted in verified.stop_counts
        for aligned in counted.datasets
        for run in aligned.sides[side].runs
    }
    return sorted(keys)


def are_the_same_runs(first: Collection[str], second: Collection[str]) -> bool:
    """True if one side's evidence is all part of the other's."""
    for kind in (WHOLE, METRIC):
        left, right = ({key for key in keys if key.startswith(kind)} for keys in (first, second))
        if left and right and (left <= right or right <= left):
            return True
    return False


def share_a_run(first: Collection[str], second: Iterable[str], same_label: bool) -> bool:
    return any(key in first and (same_label or key.startswith(METRIC)) for key in second)


def inherited_contents(verified: Verified, earlier: Iterable[Run]) -> set[str]:
    """Keys of the earlier runs whose results live on in the candidate's, despite edits."""
    return {
        WHOLE + old.scores_hash
        for old in earlier
        for pairs in verified.pairs
        for part in pairs.parts
        if part.aligned.dataset == old.dataset and _lives_on(old, part.aligned, pairs.rule.name)
    }


def _lives_on(old: Run, aligned: AlignedDataset, metric: str) -> bool:
    """Adding, removing or regrading a few rows doesn't make a run fresh."""
    before, baseline = (_unit_means(side, metric, aligned) for side in (MergedRuns([old]), aligned.baseline))
    for run in aligned.candidate.runs:
        after = _unit_means(MergedRuns([run]), metric, aligned)
        shared = ~np.isnan(before + after + baseline)
        evidence, changed = (np.count_nonzero(before[shared] != other[shared]) for other in (baseline, after))
        if old.model == run.model and shared.any() and changed <= LARGEST_EDIT * evidence:
            return True
        if not changed and evidence >= FEWEST_UNUSUAL_SCORES:
            return True
    return False


def _unit_means(side: MergedRuns, metric: str, aligned: AlignedDataset) -> Floats:
    score = side.score(metric)
    means = pa.array(UnitScores.of(score, side.repeats).means) if score else pa.nulls(len(side.unit_ids), pa.float64())
    return means.take(pc.index_in(aligned.unit_ids, side.unit_ids)).to_numpy(zero_copy_only=False)


def _is_distinctive(values: np.ndarray) -> bool:
    _, counts = np.unique(values[:10_000], return_counts=True)
    return bool(counts.sum() - counts.max() >= FEWEST_UNUSUAL_SCORES)
