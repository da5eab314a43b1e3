"""The three ways to count a missing result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalpair.run import Floats, Indices
from evalpair.verify.pairs import Pairs, Side

TREATMENTS = ("fail", "drop", "worst_case")


@dataclass(frozen=True, eq=False)
class Treated:
    """The units that count under one treatment, and their values."""

    pairs: Pairs
    rows: Indices  # positions in `pairs`
    baseline: Floats
    candidate: Floats
    weights: Floats | None

    @property
    def clusters(self) -> Indices | None:
        return None if self.pairs.clusters is None else self.pairs.clusters[self.rows]

    @cached_property
    def deltas(self) -> Floats:
        return self.candidate - self.baseline

    @cached_property
    def baseline_at_the_limit(self) -> Floats:
        """What the candidate is tested against: the baseline, scaled by any relative limit."""
        limit = self.pairs.rule.relative_limit
        return self.baseline if limit is None else self.baseline * (1 + limit)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def subset(self, chosen: Indices) -> "Treated":
        weights = None if self.weights is None else self.weights[chosen]
        return Treated(self.pairs, self.rows[chosen], self.baseline[chosen], self.candidate[chosen], weights)


def treat(pairs: Pairs, treatment: str) -> Treated | None:
    """None where the treatment needs a range that isn't known, or leaves no unit."""
    rows, ours, theirs = np.arange(len(pairs)), pairs.baseline.means, pairs.candidate.means
    if pairs.n_missing and treatment == "drop":
        rows = np.flatnonzero(~np.isnan(ours + theirs))
        ours, theirs = ours[rows], theirs[rows]
    elif pairs.n_missing:
        if pairs.value_range is None:
            return None
        worst, best = pairs.value_range[:: pairs.sign]
        # What both sides miss stays a tie; only the baseline's further misses get the best value.
        excused = np.maximum(0, pairs.baseline.missing - pairs.candidate.missing) * (treatment == "worst_case")
        ours = np.clip(_filled(pairs.baseline, worst) + excused * (best - worst), *pairs.value_range)
        theirs = np.clip(_filled(pairs.candidate, worst), *pairs.value_range)
    return Treated(pairs, rows, ours, theirs, _weights(pairs, rows)) if len(rows) else None


def _filled(side: Side, value: float) -> Floats:
    return np.nan_to_num(side.means) * (1 - side.missing) + side.missing * value


def _weights(pairs: Pairs, rows: Indices) -> Floats | None:
    weights = None
    if pairs.rule.weighting == "cluster" and pairs.clusters is not None:
        clusters = pairs.clusters[rows]
        weights = 1 / np.bincount(clusters)[clusters]
    if pairs.rule.pool == "equal" and len(pairs.parts) > 1:
        datasets = pairs.dataset_codes[rows]
        weights = np.ones(len(rows)) if weights is None else weights
        weights = weights / np.bincount(datasets, weights)[datasets]
    return weights
