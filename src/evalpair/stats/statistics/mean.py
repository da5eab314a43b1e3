"""The mean of the units' scores, and means of a chance that each unit's repeats estimate."""

from dataclasses import replace

import numpy as np

from evalpair.stats.statistics.base import Linearised, Mask, Sample, Statistic


class Mean(Statistic):
    def linearise(self, sample: Sample) -> Linearised:
        return Linearised(float(np.average(sample.scores, weights=sample.weights)), sample.scores)


class PassRate(Statistic):
    """pass@K is the chance that any of K attempts passes, and pass^K that all do. Both estimates are unbiased."""

    reads = "repeats"
    direction = "higher"
    scale = (0.0, 1.0)

    def __init__(self, k: int, needs_all: bool) -> None:
        self.k, self.needs_all = k, needs_all

    def linearise(self, sample: Sample) -> Linearised:
        attempts = sample.columns["attempts"]
        wanted = sample.scores if self.needs_all else attempts - sample.scores
        chances = np.ones(len(sample))
        for drawn in range(self.k):
            chances *= np.maximum(0, wanted - drawn) / (attempts - drawn)
        scores = chances if self.needs_all else 1 - chances
        return Linearised(float(np.average(scores, weights=sample.weights)), scores, self.scale)

    def filled(self, sample: Sample, where: Mask, is_best: bool, sign: int) -> Sample:
        passes = sample.columns["passes"] + is_best * sample.columns["unknown"]
        return replace(sample, scores=np.where(where, passes, sample.scores))
