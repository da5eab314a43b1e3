"""What a statistic must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evalpair.stats.arrays import Floats, Integers
from evalpair.stats.sums import Range

Mask = NDArray[np.bool_]
# What a statistic is computed from: a number, alone or beside any truth, a 0/1 truth or its `per` column;
# a class beside the true class; a text beside its reference; or a unit's pass/fail repeats.
Reads = Literal["scores", "function", "ranking", "ratio", "classes", "text", "repeats"]


@dataclass(frozen=True, eq=False)
class Sample:
    """One run's results, with an entry for each unit in every array. A missing score is NaN."""

    scores: Floats
    weights: Floats | None = None
    columns: Mapping[str, Floats] = field(default_factory=dict)  # what else the statistic reads, such as `truth`

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def unit_weights(self) -> Floats:
        """The weights, scaled to average 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    def subset(self, chosen: Integers) -> "Sample":
        weights = None if self.weights is None else self.weights[chosen]
        return Sample(self.scores[chosen], weights, {name: values[chosen] for name, values in self.columns.items()})

    def with_scores(self, where: Mask, scores: Floats | float) -> "Sample":
        return replace(self, scores=np.where(where, scores, self.scores))

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        weights = None if samples[0].weights is None else np.concatenate([one.unit_weights for one in samples])
        columns = {name: np.concatenate([one.columns[name] for one in samples]) for name in samples[0].columns}
        return cls(np.concatenate([one.scores for one in samples]), weights, columns)


@dataclass(frozen=True, eq=False)
class Linearised:
    """A statistic as a mean. Each unit's score is the value, plus how fast the value changes with the unit's weight."""

    value: float
    scores: Floats
    extremes: Range | None = None  # the lowest and highest score that a unit could have


@dataclass(frozen=True, eq=False)
class Quotient(Linearised):
    """A total over a total. Scores taken at the sample's own value treat the bottom as known, which few units belie."""

    tops: Floats = field(kw_only=True)  # both are over the bottoms' mean
    bottoms: Floats = field(kw_only=True)
    # The top and bottom of the worst unit that there could be, and of the best.
    corners: tuple[Range, Range] | None = field(default=None, kw_only=True)

    def at(self, limit: float) -> Linearised:
        """Fieller's scores, whose true mean is beyond the limit just when the true quotient is."""
        ends = [limit + (top - limit * bottom) for top, bottom in self.corners or ()]
        return Linearised(self.value, limit + (self.tops - limit * self.bottoms), (ends[0], ends[1]) if ends else None)


class Statistic(ABC):
    reads: Reads = "scores"
    direction: str | None = None  # which way is better, where the statistic itself says
    scale: Range | None = None  # the lowest and highest value
    needs = ""  # what a sample must hold for the statistic to be defined
    # Whether both models' units can be scored against one yardstick. Then a unit that didn't change is a tie, and
    # swapping its two results only changes the sign of its delta, which makes the permutation test exact.
    shares_a_yardstick = True

    @abstractmethod
    def linearise(self, sample: Sample) -> Linearised | None:
        """Under the sample's weights. None where the statistic is undefined."""

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample | None:
        """The sample with these units at their worst, or their best. None if that takes a declared range."""
        return None
