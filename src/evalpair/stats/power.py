"""How much data a verdict needs. Everything here is oriented so that higher is better."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evalpair.stats.arrays import Floats, check_alpha
from evalpair.stats.cluster_t import degrees_of_freedom, residual_moments, t_quantile
from evalpair.stats.roots import boundary
from evalpair.stats.score import bunching_allowance, extreme_variance, null_variance
from evalpair.stats.sums import ClusterSums, Range

Margin = float | Range | None

TESTS = ("non_inferiority", "superiority", "equivalence", "floor")
MOST_CLUSTERS = 10**9
MOST_SIZES = 256  # a pilot's cluster sizes are thinned to this many


@dataclass(frozen=True)
class Design:
    """What the data are expected to look like. For a floor, `difference` is the model's own mean.

    Give `sd` (of one unit's delta or score), or for pass/fail the `disagreement` rate between the models.
    `relative_sizes` describes uneven clusters, in any scale; `cluster_size` is their mean.
    """

    difference: float = 0.0
    sd: float | None = None
    disagreement: float | None = None
    cluster_size: float = 1.0
    icc: float = 0.0
    relative_sizes: tuple[float, ...] = (1.0,)
    pass_rate: bool = False  # `difference` is one model's rate (negated if lower is better), which implies the sd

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

    @classmethod
    def from_pilot(
        cls, sums: ClusterSums, *, higher_is_better: bool = True, difference: float | None = None
    ) -> "Design":
        """Expect more data like the pilot's. `difference`, already oriented, replaces the one it showed."""
        if sums.n_clusters < 2:
            raise ValueError("a pilot needs at least two clusters")
        n, pass_fail = sums.n_units, sums.pass_fail and sums.support[1] == 1
        is_rate = pass_fail and not sums.paired
        if difference is None:
            difference = sums.mean if higher_is_better else -sums.mean
        sd = math.sqrt(sums.unit_variance * n * n / (n - 1))
        disagreement = None
        if pass_fail and sums.paired:
            disagreement = max(abs(difference), min(1.0, n * extreme_variance(sums) + sums.mean**2))
        return cls(
            difference=difference,
            sd=sd,
            disagreement=disagreement,
            cluster_size=n / sums.n_clusters,
            icc=_pilot_icc(sums),
            relative_sizes=tuple(_thinned(sums.sizes, MOST_SIZES).tolist()) if sums.clustered else (1.0,),
            pass_rate=is_rate,
        )

    @property
    def variance(self) -> float:
        if self.sd is not None:
            return self.sd**2
        return (abs(self.difference) if self.disagreement is None else self.disagreement) - self.difference**2


@dataclass(frozen=True)
class SampleSize:
    n_units: int
    n_clusters: int
    power: float


def power_at(
    design: Design, n_units: float, *, test: str, margin: Margin = None, alpha: float = 0.025, textbook: bool = False
) -> float:
    """The chance of a pass with this many units. For a floor, `margin` is the floor.

    `textbook` plans for the plain t or score test, as published tables do, and not for the rule that
    decides here, which asks a little more of small samples.
    """
    check_alpha(alpha)
    low, high = _boundaries(test, margin)
    n_clusters = n_units / design.cluster_size
    needs_permutation = test == "superiority" and not textbook
    if n_clusters < 2 or (needs_permutation and 0.5**n_clusters > alpha):
        return 0.0
    spread = _Spread.of(design, n_clusters, alpha, textbook)
    lowest = low + spread.clearance(design, low)
    highest = high - spread.clearance(design, high) if math.isfinite(high) else math.inf
    if needs_permutation and design.disagreement is not None and design.cluster_size == 1:
        # The exact test sees a lattice, and so asks for a fraction of a gain more than the score test.
        lowest = lowest + 0.5 / n_units
    if spread.true_error == 0:
        return float(np.mean((lowest < design.difference) & (design.difference < highest)))

    from scipy.special import ndtr

    above, below = ((end - design.difference) / spread.true_error for end in (lowest, highest))
    return float(np.maximum(0, ndtr(below) - ndtr(above)).mean())


def size_needed(
    design: Design,
    *,
    test: str,
    margin: Margin = None,
    alpha: float = 0.025,
    power: float = 0.8,
    textbook: bool = False,
) -> SampleSize | None:
    """The fewest whole clusters that reach the power; None when no amount of data does."""
    _check_power(power)
    low, high = _boundaries(test, margin)

    def reached(n_clusters: int) -> float:
        n_units = n_clusters * design.cluster_size
        return power_at(design, n_units, test=test, margin=margin, alpha=alpha, textbook=textbook)

    if not low < design.difference < high or reached(MOST_CLUSTERS) < power:
        return None
    too_few, enough = 1, 2
    while reached(enough) < power:
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if reached(middle) >= power else (middle, enough)
    return SampleSize(math.ceil(enough * design.cluster_size - 1e-9), enough, reached(enough))


def smallest_margin(
    design: Design, n_units: float, *, test: str = "non_inferiority", alpha: float = 0.025, power: float = 0.8
) -> float | None:
    """The narrowest margin that this many units pass with the given power; None when there is none."""
    _check_power(power)
    if test not in ("non_inferiority", "equivalence"):
        raise ValueError(f"only non_inferiority and equivalence have a margin, not {test!r}")

    def falls_short(margin: float) -> bool:
        return power_at(design, n_units, test=test, margin=margin, alpha=alpha) < power

    widest = 1.0 if design.disagreement is not None else 1e4 * (abs(design.difference) + design.variance**0.5)
    if widest == 0 or falls_short(widest):
        return None
    return boundary(falls_short, 0.0, widest, steps=40)


def joint_power(powers: Iterable[float]) -> float:
    """The chance that independent gates all pass. Gates that tend to pass together do better."""
    chances = list(powers)
    if not all(0 <= chance <= 1 for chance in chances):
        raise ValueError("each power must be from 0 to 1")
    return float(math.prod(chances))


@dataclass(frozen=True)
class _Spread:
    """The mean's true error, and equally likely values of t times its estimated error, per unit of sd."""

    n_units: float
    true_error: float
    z_reach: float
    n_clusters: float
    df: float
    textbook: bool
    t_reach: Floats

    @classmethod
    def of(cls, design: Design, n_clusters: float, alpha: float, textbook: bool) -> "_Spread":
        n = n_clusters * design.cluster_size
        sizes = _thinned(np.array(design.relative_sizes), int(n_clusters))
        sizes = sizes * (design.cluster_size / sizes.mean())
        copies, shares = n_clusters / sizes.size, sizes / n
        variances = sizes * (1 + np.maximum(0, sizes - 1) * design.icc) / n**2
        expected, df = residual_moments(shares, variances, (1 - shares) ** (-1 if textbook else -2), copies)
        t_df = degrees_of_freedom(shares, sizes, copies)
        return cls(
            n_units=n,
            true_error=math.sqrt(design.variance * copies * float(variances.sum())),
            z_reach=t_quantile(math.inf, alpha) / math.sqrt(n),
            n_clusters=n_clusters,
            df=t_df,
            textbook=textbook,
            t_reach=t_quantile(t_df, alpha) * np.sqrt(expected * _variance_ratios(round(df, 2))),
        )

    def clearance(self, design: Design, null: float) -> Floats:
        """How far from `null` the estimate must lie for the interval to exclude it."""
        correction = 0.0
        t_reach = self.t_reach * (1 if self.textbook else self._excess(design, null))
        if design.disagreement is not None:
            variance = null_variance(design.difference, design.disagreement, max(-1.0, min(1.0, null)))
        elif design.pass_rate:
            variance, correction = max(0.0, abs(null) - null**2), 0.5 / self.n_units
        else:
            return math.sqrt(design.variance) * t_reach
        reach = np.maximum(self.z_reach, t_reach) if design.cluster_size > 1 else np.array([self.z_reach])
        return math.sqrt(variance) * reach + correction * (reach / self.z_reach) ** 2

    def _excess(self, design: Design, null: float) -> float:
        """How much wider than the t bound the deciding one typically is; fitted to simulations."""
        count = self.n_clusters
        if design.disagreement is None and not design.pass_rate:
            unevenness = 1 - self.df / (count - 1)
            return 1 + (1.4 + 1.6 * unevenness) / (self.df + 4)
        skew = math.copysign(1, null - design.difference) * _cluster_skew(design) / math.sqrt(count)
        return math.sqrt(bunching_allowance(skew + 1 / count, count, count, self.df))


def _cluster_skew(design: Design) -> float:
    """The skewness of a cluster's sum of pass/fail deltas, if each cluster draws its own rates."""
    if design.disagreement is None or design.disagreement <= design.difference**2:
        return 0.0
    mean, size, icc = design.difference, design.cluster_size, design.icc
    unit_skew = mean * (1 - 3 * design.disagreement + 2 * mean**2) / (design.disagreement - mean**2) ** 1.5
    return unit_skew * (1 + (2 * size - 1) * icc) / ((1 + icc) * math.sqrt(size * (1 + (size - 1) * icc)))


@lru_cache(maxsize=256)
def _variance_ratios(df: float) -> Floats:
    """Equally likely values of an estimated variance over its expectation."""
    from scipy.special import chdtri

    return chdtri(df, (np.arange(128) + 0.5) / 128) / df


def _boundaries(test: str, margin: Margin) -> Range:
    """The interval must lie strictly between these."""
    if test not in TESTS:
        raise ValueError(f"test must be one of {', '.join(TESTS)}, not {test!r}")
    if test == "superiority":
        return 0.0, math.inf
    if margin is None or not np.isfinite(margin).all():
        raise ValueError(f"{test} needs a finite margin")
    if isinstance(margin, tuple | list):
        if test != "equivalence" or margin[0] >= margin[1]:
            raise ValueError("only equivalence takes a pair of margins, low then high")
        return margin[0], margin[1]
    if test == "floor":
        return margin, math.inf
    if margin <= 0:
        raise ValueError(f"margin must be positive, not {margin}")
    return -margin, margin if test == "equivalence" else math.inf


def _check_power(power: float) -> None:
    if not 0 < power < 1:
        raise ValueError(f"power must be between 0 and 1, not {power}")


def _thinned(sizes: Floats, most: int) -> Floats:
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
