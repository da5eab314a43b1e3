"""What the swap does to cost and latency. These intervals describe; only a gate decides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalpair import stats
from evalpair.plan import Metric
from evalpair.run import COST, LATENCY, OK, UNGRADED, Floats, Indices, Score
from evalpair.tables import Row
from evalpair.verify import Finding, Paired, Pairs, Verified
from evalpair.verify.findings import MismatchError
from evalpair.verify.metrics import pair_metric, require_score
from evalpair.verify.pairs import Side

QUANTILES = {"latency_median": 0.5, "latency_p95": 0.95}


def cost_rows(verified: Verified) -> list[Row]:
    """Rows for each dataset and, last, for all of them together."""
    rows: list[Row] = []
    for resource, describe in ((COST, _cost), (LATENCY, _latency)):
        datasets = [
            paired for paired in verified.datasets.values() if all(side.score(resource) for side in paired.sides)
        ]
        for group in [[paired] for paired in datasets] + [datasets] * (len(datasets) > 1):
            if spent := _line_up(verified, resource, group):
                rows += describe(verified, spent)
    return rows


@dataclass(frozen=True)
class _Measured:
    """Pairs of values that both sides know."""

    pairs: Pairs
    known: np.ndarray
    baseline: Floats
    candidate: Floats
    clusters: Indices | None
    counts: Row

    @classmethod
    def of(cls, pairs: Pairs, ours: Floats, theirs: Floats, units: Indices) -> "_Measured":
        known = ~np.isnan(ours + theirs)
        clusters = pairs.clusters[units] if pairs.clusters is not None else units if len(units) > len(pairs) else None
        counts = {
            name: int(np.count_nonzero(np.bincount(units, marked)))
            for name, marked in (
                ("n_units", known),
                ("baseline_unknown", np.isnan(ours)),
                ("candidate_unknown", np.isnan(theirs)),
            )
        }
        return cls(pairs, known, ours[known], theirs[known], None if clusters is None else clusters[known], counts)

    def ratio(self, measure: str, ours: Floats, theirs: Floats, alpha: float) -> Row:
        if not self.known.any():
            return self.row(measure, stats.Change(np.nan, np.nan))
        return self.row(measure, stats.ratio_change(self.baseline, ours, self.candidate, theirs, self.clusters, alpha))

    def mean(self, measure: str, alpha: float) -> Row:
        ones = np.ones(len(self.baseline))
        return self.ratio(measure, ones, ones, alpha)

    def row(self, measure: str, change: stats.Change) -> Row:
        return self.counts | {
            "dataset": self.pairs.dataset,
            "measure": measure,
            "baseline_value": change.baseline,
            "candidate_value": change.candidate,
            "delta": change.candidate - change.baseline,
            "ci_low": change.low,
            "ci_high": change.high,
            "relative_change": change.candidate / change.baseline - 1 if change.baseline else None,
            "relative_low": change.relative_low,
            "relative_high": change.relative_high,
        }


def _cost(verified: Verified, pairs: Pairs) -> Iterator[Row]:
    ours, theirs = (np.where(side.missing > 0, np.nan, side.means) for side in (pairs.baseline, pairs.candidate))
    spent = _Measured.of(pairs, ours, theirs, np.arange(len(pairs)))
    if success := _success(verified, [part.paired for part in pairs.parts]):
        # Only a graded pass is a verified success.
        passed = [np.nan_to_num(side.means) * (1 - side.missing) for side in (success.baseline, success.candidate)]
        row = spent.ratio("cost_per_success", passed[0][spent.known], passed[1][spent.known], verified.plan.alpha)
        yield row | {"success_metric": success.rule.name}
    yield spent.mean("cost_mean", verified.plan.alpha)


def _latency(verified: Verified, pairs: Pairs) -> Iterator[Row]:
    """Every recorded time counts, a timeout's too. Averaging repeats hides the tail, so only unequal ones are."""
    times: list[list[Floats]] = [[], []]
    repeats = []
    for paired in (part.paired for part in pairs.parts):
        rows_pair_up = np.array_equal(paired.baseline.repeats, paired.candidate.repeats)
        repeats.append(paired.baseline.repeats if rows_pair_up else np.ones_like(paired.baseline.repeats))
        for found, side in zip(times, paired.sides, strict=True):
            values = require_score(LATENCY, paired, side).values
            recorded = Score(values, np.where(np.isnan(values), UNGRADED, OK).astype(np.int8))
            found.append(values if rows_pair_up else Side.of(recorded, side.repeats).means)
    units = np.repeat(np.arange(len(pairs)), np.concatenate(repeats))
    taken = _Measured.of(pairs, np.concatenate(times[0]), np.concatenate(times[1]), units)
    yield taken.mean("latency_mean", verified.plan.alpha)
    for measure, share in QUANTILES.items() if taken.known.any() else ():
        change = stats.quantile_change(taken.baseline, taken.candidate, taken.clusters, share, verified.plan.alpha)
        yield taken.row(measure, change)


def _success(verified: Verified, datasets: Sequence[Paired]) -> Pairs | None:
    outcomes = [pairs.rule.name for pairs in verified.pairs if pairs.pass_fail and pairs.sign > 0]
    for name in [verified.plan.success] if verified.plan.success else dict.fromkeys(outcomes):
        if (pairs := _line_up(verified, name, datasets)) and pairs.pass_fail:
            return pairs
    return None


def _line_up(verified: Verified, metric: str, datasets: Sequence[Paired]) -> Pairs | None:
    judged = [pairs.rule for pairs in verified.pairs if pairs.parts[0].paired in datasets]
    cluster = next((rule.cluster for rule in judged if rule.cluster not in (None, "dataset")), None)
    findings: list[Finding] = []
    with suppress(MismatchError):  # the gate that it concerns reports it
        pairs = pair_metric(verified.plan, Metric(name=metric, direction="higher", cluster=cluster), datasets, findings)
        verified.findings += [finding for finding in findings if finding not in verified.findings]
        return pairs
    return None
