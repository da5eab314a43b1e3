"""Counting severe failures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpair.hashing import digest
from evalpair.plan import StopRule
from evalpair.run import Floats, Indices, hash_numbers
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.merged import MergedRuns


@dataclass(frozen=True, eq=False)
class StopRuleCount:
    """Severe failures for each unit, over all its repeats. A failure counts whatever the row's status."""

    rule: StopRule
    datasets: Sequence[AlignedDataset]
    dataset_codes: Indices
    positions: Indices  # each unit's place in its own dataset
    baseline: Floats
    candidate: Floats
    n_unknown: int  # the candidate's rows that don't say

    @property
    def count(self) -> int:
        return int(self.candidate.sum())

    @property
    def is_broken(self) -> bool:
        return self.count > self.rule.max_count

    @property
    def evidence_hash(self) -> str:
        """Empty cells are left out, so that filling them with zeros is no new look."""
        return digest(hash_numbers(self.candidate))


def count_failures(rule: StopRule, datasets: Sequence[AlignedDataset]) -> StopRuleCount:
    sizes = [len(aligned.unit_ids) for aligned in datasets]
    counted = [_counts(rule, aligned.candidate) for aligned in datasets]
    return StopRuleCount(
        rule,
        datasets,
        dataset_codes=np.repeat(np.arange(len(datasets)), sizes),
        positions=np.concatenate([np.arange(size) for size in sizes]),
        baseline=np.concatenate([_counts(rule, aligned.baseline)[0] for aligned in datasets]),
        candidate=np.concatenate([counts for counts, _ in counted]),
        n_unknown=sum(unknown for _, unknown in counted),
    )


def _counts(rule: StopRule, side: MergedRuns) -> tuple[Floats, int]:
    score = side.score(rule.column)
    if score is None:
        return np.full(len(side.unit_ids), np.nan), side.n_rows
    counts = np.ceil(np.abs(np.nan_to_num(score.values)))
    return np.add.reduceat(counts, side.starts), int(np.isnan(score.values).sum())
