"""What a comparison was judged on, in a form that a later comparison can recognise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from evalpair.hashing import digest
from evalpair.run import find_metric
from evalpair.verify import Verified

WHOLE, METRIC = "run:", "metric:"
# Two different models can agree on every item of an easy or tiny eval, but not on this many varied scores.
FEWEST_UNUSUAL_SCORES = 20


@dataclass(frozen=True)
class Evidence:
    evidence_hash: str | None  # None where nothing was judged that could have passed
    gates_hash: str
    baseline_contents: Sequence[str]
    candidate_contents: Sequence[str]


def evidence_of(verified: Verified) -> Evidence:
    gated = [pairs for pairs in (*verified.pairs, *verified.total_pairs) if pairs.rule.is_gate]
    hashes = [*(pairs.evidence_hash for pairs in gated), *(counted.evidence_hash for counted in verified.stop_counts)]
    return Evidence(
        None if verified.refused or verified.is_withheld else digest(sorted(hashes)),
        digest(sorted({dataset for pairs in gated for dataset in pairs.datasets})),
        _contents(verified, 0),
        _contents(verified, 1),
    )


def are_the_same_runs(first: Collection[str], second: Collection[str]) -> bool:
    """True if one side's contents are all among the other's, whatever the runs are called."""
    for kind in (WHOLE, METRIC):
        left, right = ({key for key in keys if key.startswith(kind)} for keys in (first, second))
        if left and right and (left <= right or right <= left):
            return True
    return False


def share_scores(first: Collection[str], second: Collection[str]) -> bool:
    return any(key.startswith(METRIC) and key in first for key in second)


def _contents(verified: Verified, side: int) -> list[str]:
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
    for aligned in (aligned for counted in verified.stop_counts for aligned in counted.datasets):
        keys.update(WHOLE + run.scores_hash for run in aligned.sides[side].runs)
    return sorted(keys)


def _is_distinctive(values: np.ndarray) -> bool:
    _, counts = np.unique(values[:10_000], return_counts=True)
    return bool(counts.sum() - counts.max() >= FEWEST_UNUSUAL_SCORES)
