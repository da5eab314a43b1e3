"""What a statistic must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from evalpair.stats.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Sample:
    """One model's results, with an entry for each unit in every array."""

    scores: Floats
    weights: Floats | None = None
    columns: Mapping[str, Floats] = field(default_factory=dict)  # the further columns that the statistic needs

    def subset(self, chosen: Integers) -> "Sample":
        weights = None if self.weights is None else self.weights[chosen]
        return Sample(self.scores[chosen], weights, {name: values[chosen] for name, values in self.columns.items()})


class Statistic(ABC):
    columns: tuple[str, ...] = ()  # the columns that it needs besides the metric's own
    averages_scores = False  # true only of the mean, whose unit scores keep the metric's range

    @abstractmethod
    def value(self, sample: Sample) -> float:
        """The statistic, under the sample's weights."""

    @abstractmethod
    def influence(self, sample: Sample) -> Floats:
        """How fast the value changes as weight moves to each unit. The weighted mean of these is zero."""

    def unit_scores(self, sample: Sample) -> Floats:
        """A number for each unit, whose weighted mean is the value. Tests, intervals and the queue work from these."""
        return self.value(sample) + self.influence(sample)
