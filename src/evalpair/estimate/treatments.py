"""The three ways to count a missing result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalpair.run import Floats, Indices
from evalpair.stats import RunVariation
from evalpair.stats.statistics import Sample
from evalpair.verify.pairs import PairedScores, UnitScores, WholeRuns

TREATMENTS = ("fail", "drop", "worst_case")


@dataclass(frozen=True, eq=False)
class TreatedScores:
    """The units that count under one treatment, and their values."""

    pairs: PairedScores
    rows: Indices  # positions in `pairs`
    samples: tuple[Sample, Sample]  # the baseline's, then the candidate's

    @property
    def weights(self) -> Floats | None:
        return self.samples[0].weights

    @property
    def clusters(self) -> Indices | None:
        return None if self.pairs.clusters is None else self.pairs.clusters[self.rows]

    @cached_property
    def baseline(self) -> Floats:
        return self.pairs.statistic.unit_scores(self.samples[0])

    @cached_property
    def candidate(self) -> Floats:
        return self.pairs.statistic.unit_scores(self.samples[1])

    @cached_property
    def deltas(self) -> Floats:
        return self.candidate - self.baseline

    @cached_property
    def baseline_at_the_limit(self) -> Floats:
        """What the candidate is tested against: the baseline, scaled by any relative limit."""
        limit = self.pairs.rule.relative_limit
        return self.baseline if limit is None else self.baseline * (1 + limit)

    @cached_property
    def run_variations(self) -> list[tuple[WholeRuns, RunVariation]]:
        found = []
        for whole in self.pairs.whole_runs:
            scores = whole.scores[self.rows]
            if variation := RunVariation.of(scores, self.weights):
                share = float(np.average(whole.applies[self.rows], weights=self.weights))
                found.append((whole, variation.scaled(share)))
        return found

    def subset(self, chosen: Indices) -> "TreatedScores":
        baseline, candidate = self.samples
        return TreatedScores(self.pairs, self.rows[chosen], (baseline.subset(chosen), candidate.subset(chosen)))


def treat(pairs: PairedScores, treatment: str) -> TreatedScores | None:
    """None where the treatment needs a range that isn't known, or leaves no unit."""
    rows, baseline, candidate = np.arange(len(pairs)), pairs.baseline.means, pairs.candidate.means
    if pairs.n_missing and treatment == "drop":
        rows = np.flatnonzero(~np.isnan(baseline + candidate))
        baseline, candidate = baseline[rows], candidate[rows]
    elif pairs.n_missing:
        if pairs.value_range is None:
            return None
        worst, best = pairs.value_range[:: pairs.sign]
        # What both sides miss stays a tie; only the baseline's further misses get the best value.
        further_misses = np.maximum(0, pairs.baseline.missing - pairs.candidate.missing)
        excused = further_misses if treatment == "worst_case" else 0.0
        baseline = np.clip(_filled(pairs.baseline, worst) + excused * (best - worst), *pairs.value_range)
        candidate = np.clip(_filled(pairs.candidate, worst), *pairs.value_range)
    if not len(rows):
        return None
    weights = _weights(pairs, rows)

    def sample(scores: Floats, columns: Mapping[str, Floats]) -> Sample:
        return Sample(scores, weights, {name: values[rows] for name, values in columns.items()})

    return TreatedScores(
        pairs, rows, (sample(baseline, pairs.baseline_columns), sample(candidate, pairs.candidate_columns))
    )


def _filled(side: UnitScores, value: float) -> Floats:
    return np.nan_to_num(side.means) * (1 - side.missing) + side.missing * value


def _weights(pairs: PairedScores, rows: Indices) -> Floats | None:
    weights = None
    if pairs.rule.weighting == "cluster" and pairs.clusters is not None:
        clusters = pairs.clusters[rows]
        weights = 1 / np.bincount(clusters)[clusters]
    if pairs.rule.pool == "equal" and len(pairs.parts) > 1:
        datasets = pairs.dataset_codes[rows]
        weights = np.ones(len(rows)) if weights is None else weights
        weights = weights / np.bincount(datasets, weights)[datasets]
    return weights
