"""Ratios of totals that harnesses report: perplexities, and a rate over checks of which each unit has several."""

import math

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Sample
from evalpair.stats.statistics.totals import OfTotals, Ratio

_LARGEST_EXPONENT = 200  # beyond it, a variance would overflow


class OfLikelihoods(OfTotals):
    """A unit's score is its negative log-likelihood in nats, and `per` is its length in words or bytes."""

    reads = "ratio"
    direction = "lower"

    def counts(self, sample: Sample) -> Floats:
        return np.column_stack([sample.scores, sample.columns["per"]])


class Perplexity(OfLikelihoods):
    needs = "some text, and a likelihood that isn't all but zero"

    def of_totals(self, totals: Floats) -> float | None:
        nats, length = totals
        return math.exp(nats / length) if length > 0 and nats <= _LARGEST_EXPONENT * length else None


class BitsPerByte(OfLikelihoods):
    needs = "some text"

    def of_totals(self, totals: Floats) -> float | None:
        nats, length = totals
        return float(nats / length / math.log(2)) if length > 0 else None


class PooledRate(Ratio):
    """A unit's score is the number of its checks that passed, and `per` is the number that it has."""

    scale = (0.0, 1.0)
    needs = "a unit with something to check"

    def extreme_counts(self, counts: Floats) -> tuple[Floats, Floats]:
        return counts * np.array([0, 1]), counts[:, [1, 1]]
