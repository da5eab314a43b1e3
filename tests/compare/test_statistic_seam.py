"""A new statistic is one class and one line in the registry."""

import numpy as np
import pytest
from support import frame

import evalpair
from evalpair.stats.statistics import STATISTICS, Statistic


class Rate(Statistic):
    columns = ("words",)

    def value(self, sample):
        return np.average(sample.scores, weights=sample.weights) / self.mean_words(sample)

    def influence(self, sample):
        return (sample.scores - self.value(sample) * sample.columns["words"]) / self.mean_words(sample)

    def mean_words(self, sample):
        return np.average(sample.columns["words"], weights=sample.weights)


def test_a_registered_statistic_is_estimated_sliced_and_decided(monkeypatch):
    monkeypatch.setitem(STATISTICS, "rate", Rate())
    rng = np.random.default_rng(0)
    words, kind = rng.integers(5, 60, 800), np.arange(800) % 2
    old, new = rng.binomial(words, 0.5), rng.binomial(words, 0.56)
    runs = [frame(scores, words=words, kind=np.where(kind, "a", "b")) for scores in (old, new)]
    found = evalpair.compare(*runs, metric="score", statistic="rate", cluster=False, slices="kind")

    (row,) = found.results.to_dict("records")
    assert (row["statistic"], row["verdict"]) == ("rate", "superior")
    assert (row["baseline_mean"], row["delta"]) == pytest.approx(
        (old.sum() / words.sum(), (new - old).sum() / words.sum())
    )
    draws = rng.integers(0, 800, (4000, 800))
    by_hand = np.quantile((new - old)[draws].sum(1) / words[draws].sum(1), [0.025, 0.975])
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(by_hand, abs=0.001)
    assert found.slices["candidate_mean"][0] == pytest.approx(new[kind == 1].sum() / words[kind == 1].sum())


def test_an_unknown_statistic_is_refused_with_the_known_ones():
    with pytest.raises(evalpair.EvalpairError, match="mean"):
        evalpair.compare(frame([1, 0]), frame([1, 1]), statistic="mode")
