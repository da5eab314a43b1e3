"""Statistics of predicted classes. Classes are numbered from 0; where one is the positive class, it is 1."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from evalpair.stats.arrays import Floats
from evalpair.stats.statistics.base import Linearised, Mask, Quotient, Sample, Statistic


class Shares(NamedTuple):
    """The statistic is the sum over classes of importance * correct / (of_true * true + of_predicted * predicted)."""

    importance: Floats
    of_true: float
    of_predicted: float


class ClassStatistic(Statistic):
    reads = "classes"
    direction = "higher"
    scale = (0.0, 1.0)

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample:
        truth = sample.columns["truth"]
        return sample.with_scores(where, truth if is_best else truth == 0)


class Accuracy(ClassStatistic):
    def linearise(self, sample: Sample) -> Linearised:
        correct = 1.0 * (sample.scores == sample.columns["truth"])
        return Linearised(float(np.average(correct, weights=sample.weights)), correct, self.scale)


class ClassByClass(ClassStatistic):
    @abstractmethod
    def shares(self, is_seen: Mask) -> Shares: ...

    def linearise(self, sample: Sample) -> Linearised | None:
        truth, guess = (column.astype(np.intp) for column in (sample.columns["truth"], sample.scores))
        weights, n_classes = sample.unit_weights, max(2, int(max(truth.max(), guess.max())) + 1)
        true, predicted = (np.bincount(codes, weights, n_classes) for codes in (truth, guess))
        correct = np.bincount(truth, weights * (truth == guess), n_classes)
        importance, of_true, of_predicted = self.shares(true + predicted > 0)
        bottoms = of_true * true + of_predicted * predicted
        if np.any(importance[bottoms == 0]):
            return None
        per_correct = importance / np.where(bottoms, bottoms, 1)
        value = float((per_correct * correct).sum())
        per_bottom = -per_correct * correct / np.where(bottoms, bottoms, 1)
        rates = per_correct[truth] * (truth == guess) + of_true * per_bottom[truth] + of_predicted * per_bottom[guess]
        first, second = np.sort(per_bottom)[:2]
        worst = min(of_true * first + of_predicted * second, of_true * second + of_predicted * first)
        low, high = (value + len(sample) * float(rate) for rate in (worst, (per_correct + per_bottom).max()))
        return Linearised(value, value + len(sample) * rates, (low, high))


class MacroF1(ClassByClass):
    def shares(self, is_seen: Mask) -> Shares:
        return Shares(is_seen / is_seen.sum(), 0.5, 0.5)


class OfPositiveClass(ClassByClass):
    """F1, precision or recall, by how much of the denominator is the true positives and how much the predicted."""

    def __init__(self, of_true: float, needs: str) -> None:
        self.of_true, self.needs = of_true, needs

    def shares(self, is_seen: Mask) -> Shares:
        return Shares(np.array([0.0, 1.0]), self.of_true, 1 - self.of_true)

    def linearise(self, sample: Sample) -> Linearised | None:
        found = super().linearise(sample)
        if not found or self.of_true in (0, 1):  # a plain share of units is already bounded safely
            return found
        truth, guess = sample.columns["truth"], sample.scores
        bottoms = self.of_true * truth + (1 - self.of_true) * guess
        size = 1 / float(np.average(bottoms, weights=sample.weights))
        corners = (0.0, size * max(self.of_true, 1 - self.of_true)), (size, size)
        return Quotient(
            found.value,
            found.scores,
            found.extremes,
            tops=size * truth * guess,
            bottoms=size * bottoms,
            corners=corners,
        )
