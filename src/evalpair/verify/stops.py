"""Counting severe failures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpair.hashing import digest
from evalpair.plan import StopRule
from evalpair.run import Floats, hash_numbers
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.merged import MergedRuns


@dataclass(frozen=True, eq=False)
class StopRuleCount:
    """The candidate's severe failures. They count whatever a row's status, and whether or not the runs line up."""

    rule: StopRule
    dataset_names: Sequence[str]
    datasets: Sequence[AlignedDataset]  # those that line up
    count: int
    n_unknown: int  # rows that don't say
    evidence_hash: str

    @property
    def is_broken(self) -> bool:
        return self.count > self.rule.max_count


def count_failures(rule: StopRule, candidate: Sequence[MergedRuns], aligned: Sequence[AlignedDataset]) -> StopRuleCount:
    count = n_unknown = 0
    per_unit = [failures_per_unit(rule, side) for side in candidate]
    for side, failures in zip(candidate, per_unit, strict=True):
        # A retry can replace a row, and the failure in that row still happened.
        as_filed = [failures_per_unit(rule, MergedRuns([run])) for run in side.runs if len(side.runs) > 1]
        count += int(max(np.nansum(one) for one in (failures, *as_filed)))
        score = side.score(rule.column)
        n_unknown += int(np.isnan(score.values).sum()) if score else side.n_rows
    # Empty cells count as zeros here, so that filling them with zeros is no new look.
    evidence_hash = digest(hash_numbers(np.concatenate([np.zeros(0), *per_unit])))
    return StopRuleCount(rule, [side.runs[0].dataset for side in candidate], aligned, count, n_unknown, evidence_hash)


def failures_per_unit(rule: StopRule, side: MergedRuns) -> Floats:
    score = side.score(rule.column)
    if score is None:
        return np.full(len(side.unit_ids), np.nan)
    return np.add.reduceat(np.ceil(np.abs(np.nan_to_num(score.values))), side.starts)
