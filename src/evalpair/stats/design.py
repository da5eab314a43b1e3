"""What the data of a planned eval are expected to look like, with higher as better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.bounds import METHODS, extrapolated_value
from evalpair.stats.cluster_t import residual_moments
from evalpair.stats.sums import ClusterSums, Range
from evalpair.stats.whole_runs import RunVariation

MOST_SIZES = 256  # a pilot's cluster sizes are thinned to this many


@dataclass(frozen=True)
class Design:
    """What the data are expected to look like. For a floor, `difference` is the model's own mean.

    Give `sd` (of one unit's delta or score), or for pass/fail the `disagreement` rate between the models.
    `relative_sizes` describes uneven clusters, in any scale; `cluster_size` is their mean.
    `support` is the lowest and highest possible delta, or score for a floor. Without it, scores other than
    pass/fail are planned for the estimated interval.
    """

    difference: float = 0.0
    sd: float | None = None
    disagreement: float | None = None
    cluster_size: float = 1.0
    icc: float = 0.0
    relative_sizes: tuple[float, ...] = (1.0,)
    pass_rate: bool = False  # `difference` is one model's rate (negated if lower is better), which implies the sd
    support: Range | None = None
    interval: str = "default"
    tails: Range | None = None  # how far below and above the mean the estimated interval's further values lie
    heaviest: float = 1.0  # the largest weight of a unit, where the weights average 1
    runs: tuple[RunVariation, ...] = ()

    def __post_init__(self) -> None:
        if self.sd is None and self.disagreement is None and not self.pass_rate:
            raise ValueError("a design needs the sd of the deltas, or the pass/fail disagreement rate")
        if not math.isfinite(self.difference):
            raise ValueError(f"difference must be finite, not {self.difference}")
        if self.sd is not None and not 0 <= self.sd < math.inf:
            raise ValueError(f"sd must be finite and not negative, not {self.sd}")
        if self.disagreement is not None and not abs(self.difference) <= self.disagreement <= 1:
            raise ValueError(
                f"disagreement must be from the size of the difference ({abs(self.difference):g}) to 1, "
                f"not {self.disagreement}"
            )
        if self.pass_rate and abs(self.difference) > 1:
            raise ValueError(f"a pass rate cannot exceed 1, as {self.difference} does")
        if not 1 <= self.cluster_size < math.inf:
            raise ValueError(f"cluster_size must be at least 1, not {self.cluster_size}")
        if not 0 <= self.icc <= 1:
            raise ValueError(f"icc must be from 0 to 1, not {self.icc}")
        if not self.relative_sizes or not all(0 < size < math.inf for size in self.relative_sizes):
            raise ValueError("relative_sizes must be positive")
        if self.interval not in METHODS:
            raise ValueError(f"interval must be one of {', '.join(METHODS)}, not {self.interval!r}")
        if self.interval == "distribution_free" and self.possible_values is None:
            raise ValueError("a distribution-free interval needs the range of the scores")

    @classmethod
    def from_pilot(
        cls,
        sums: ClusterSums,
        *,
        higher_is_better: bool = True,
        difference: float | None = None,
        interval: str = "default",
        runs: Sequence[RunVariation] = (),
    ) -> "Design":
        """Expect more data like the pilot's. `difference`, already oriented, replaces the one it showed."""
        if sums.n_clusters < 2:
            raise ValueError("a pilot needs at least two clusters")
        n, pass_fail = sums.n_units, sums.all_or_nothing and sums.support[1] == 1 and sums.heaviest == 1
        is_rate = pass_fail and not sums.paired
        if difference is None:
            difference = sums.mean if higher_is_better else -sums.mean
        sd = math.sqrt(sums.unit_variance * n * n / (n - 1))
        disagreement = None
        if pass_fail and sums.paired:
            disagreement = max(abs(difference), float(np.abs(sums.units.values) @ sums.units.counts) / n)
        (lowest, highest), order = sums.support, 1 if higher_is_better else -1
        below, above = [abs(extrapolated_value(sums, side) - sums.mean) for side in (-1, 1)][::order]
        return cls(
            difference=difference,
            sd=sd,
            disagreement=disagreement,
            cluster_size=n / sums.n_clusters,
            icc=_pilot_icc(sums),
            relative_sizes=tuple(thinned(sums.sizes, MOST_SIZES).tolist()) if sums.clustered else (1.0,),
            pass_rate=is_rate,
            support=((lowest, highest) if higher_is_better else (-highest, -lowest)) if sums.bounded else None,
            interval=interval,
            tails=(below, above),
            heaviest=sums.heaviest,
            runs=tuple(runs),
        )

    @property
    def is_pass_fail(self) -> bool:
        return self.disagreement is not None or self.pass_rate

    @property
    def possible_values(self) -> Range | None:
        if self.support or not self.is_pass_fail:
            return self.support
        if self.pass_rate:
            return (0.0, 1.0) if self.difference > 0 else (-1.0, 0.0)
        return -1.0, 1.0

    @property
    def largest_cluster(self) -> float:
        return self.cluster_size * max(self.relative_sizes) / float(np.mean(self.relative_sizes))

    def typical_values(self, mean: float) -> tuple[Floats, Floats]:
        """A few values and their shares, standing for a sample whose mean came out as given."""
        support = self.possible_values
        if not (support and self.is_pass_fail):
            return mean + math.sqrt(self.variance) * np.array([-1.0, 1.0]), np.array([0.5, 0.5])
        mean = float(np.clip(mean, *support))
        if self.disagreement is None:
            values, shares = np.array(support), np.array([support[1] - mean, mean - support[0]])
        else:
            # Where one model wins most disagreements, a sample with another mean also has another number of them.
            spread = self.disagreement - self.difference**2
            slope = self.difference * (1 - self.disagreement) / spread if spread > 0 else 0.0
            rate = float(np.clip(self.disagreement + slope * (mean - self.difference), abs(mean), 1))
            values, shares = np.array([-1.0, 0.0, 1.0]), np.array([(rate - mean) / 2, 1 - rate, (rate + mean) / 2])
        return values[shares > 0], shares[shares > 0]

    @property
    def variance(self) -> float:
        if self.sd is not None:
            return self.sd**2
        return (abs(self.difference) if self.disagreement is None else self.disagreement) - self.difference**2


def thinned(sizes: Floats, most: int) -> Floats:
    """At most this many sizes, as uneven as the originals: each band of them keeps its mean square."""
    if sizes.size <= most:
        return sizes
    return np.array([np.sqrt(np.square(band).mean()) for band in np.array_split(np.sort(sizes), most)])


def _pilot_icc(sums: ClusterSums) -> float:
    """The ICC at which the pilot's jackknife variance is the expected one."""
    if not sums.clustered:
        return 0.0
    if sums.unit_variance == 0:
        return 1.0
    n = sums.n_units
    shares, sizes = sums.sizes / n, sums.sizes * (sums.square_weight / n)
    independent, as_one = (
        residual_moments(shares, variances / sums.square_weight, (1 - shares) ** -2)[0]
        for variances in (sizes, np.square(sums.sizes))
    )
    if as_one <= independent:
        return 0.0
    seen = sums.se**2 / sums.unit_variance * (n - 1) / n
    return max(0.0, min(1.0, (seen - independent) / (as_one - independent)))
