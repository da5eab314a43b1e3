"""Counting severe failures."""

from collections.abc import Sequence

import numpy as np

from evalpair.hashing import digest
from evalpair.plan import StopRule
from evalpair.run import Floats, hash_numbers
from evalpair.verify import Paired
from evalpair.verify.merged import Merged


class Tally:
    """Counts for each unit, over all its repeats. A failure counts whatever the row's status."""

    def __init__(self, rule: StopRule, datasets: Sequence[Paired]) -> None:
        self.rule, self.datasets = rule, datasets
        sizes = [len(paired.unit_ids) for paired in datasets]
        self.dataset_codes = np.repeat(np.arange(len(datasets)), sizes)
        self.positions = np.concatenate([np.arange(size) for size in sizes])
        self.baseline = np.concatenate([self._counts(paired.baseline)[0] for paired in datasets])
        counted = [self._counts(paired.candidate) for paired in datasets]
        self.candidate = np.concatenate([counts for counts, _ in counted])
        self.n_unknown = sum(unknown for _, unknown in counted)
        self.count = int(self.candidate.sum())

    @property
    def evidence_hash(self) -> str:
        return digest(hash_numbers(self.candidate))  # so that filling in the clear rows is no new look

    def _counts(self, side: Merged) -> tuple[Floats, int]:
        score = side.score(self.rule.column)
        if score is None:
            return np.full(len(side.unit_ids), np.nan), side.n_rows
        counts = np.ceil(np.abs(np.nan_to_num(score.values)))
        return np.add.reduceat(counts, side.starts), int(np.isnan(score.values).sum())
