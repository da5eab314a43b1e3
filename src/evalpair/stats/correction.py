"""Corrects a judge's scores by people's scores for a random part of the units: PPI++, on the paired deltas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Mask
from evalpair.stats.sums import Range

FEWEST_LABELS = 10


@dataclass(frozen=True, eq=False)
class Correction:
    """Each pair of arrays holds the baseline's scores and the candidate's. People's are NaN where there is none."""

    judge: tuple[Floats, Floats]
    people: tuple[Floats, Floats]
    is_graded: Mask  # the others keep the value that their missing result was given, which is no opinion to correct
    value_range: Range

    @cached_property
    def is_labelled(self) -> Mask:
        return self.is_graded & ~np.isnan(self.people[0] + self.people[1])

    @property
    def n_labels(self) -> int:
        return int(self.is_labelled.sum())

    @cached_property
    def deltas(self) -> tuple[Floats, Floats, Floats]:
        """People's deltas, the judge's on the same units, and the judge's on the other units."""
        people, judge = (candidate - baseline for baseline, candidate in (self.people, self.judge))
        return people[self.is_labelled], judge[self.is_labelled], judge[self.is_graded & ~self.is_labelled]

    @cached_property
    def trust(self) -> float:
        """The weight of the judge that makes the variance smallest, from 0 to 1."""
        people, judge, others = self.deltas
        if not len(others) or not (variance := float(np.concatenate([judge, others]).var(ddof=1))):
            return 0.0
        covariance = float(((people - people.mean()) * (judge - judge.mean())).mean())
        return float(np.clip(covariance / ((1 + len(people) / len(others)) * variance), 0, 1))

    @property
    def label_weight(self) -> float:
        """How many units one label stands for."""
        return int(self.is_graded.sum()) / self.n_labels

    def corrected(self, side: int) -> Linearised:
        judge, labelled, others = self.judge[side], self.is_labelled, self.is_graded & ~self.is_labelled
        people = self.people[side][labelled]
        errors, trusted = people - self.trust * judge[labelled], self.trust * judge[others]
        centre = float(trusted.mean()) if len(trusted) else 0.0
        value, scores = float(errors.mean()) + centre, judge.copy()
        scores[labelled] = value + self.label_weight * (errors - errors.mean())
        scores[others] = value + int(self.is_graded.sum()) / max(1, len(trusted)) * (trusted - centre)
        low, high = (value + self.label_weight * (end - float(people.mean())) for end in self.value_range)
        return Linearised(float(scores.mean()), scores, (low, high))
