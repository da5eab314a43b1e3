"""Lining one metric up across verified datasets: its slice, clusters, scale and direction."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from evalpair.errors import suggestion
from evalpair.phrases import exact, listing
from evalpair.plan import Metric, Plan
from evalpair.run import COST, OK, RESOURCES, UNGRADED, Floats, Indices, Score, find_metric
from evalpair.stats.statistics import STATISTICS, Statistic
from evalpair.verify.clusters import absent_attribute, cluster_units
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.findings import Finding, MismatchError, plan_error
from evalpair.verify.merged import MergedRuns
from evalpair.verify.pairs import DatasetPart, PairedScores, UnitScores


def pool_name(datasets: Sequence[str]) -> str:
    return " + ".join(datasets) if len(datasets) <= 3 else f"{len(datasets)} datasets pooled"


def pair_metric(plan: Plan, rule: Metric, datasets: Sequence[AlignedDataset], findings: list[Finding]) -> PairedScores:
    """Raises MismatchError if the metric can't be compared; lesser findings are appended."""
    name = pool_name([aligned.dataset for aligned in datasets])
    parts = [part for part in (_sliced(rule, aligned, findings) for aligned in datasets) if len(part)]
    if not parts:
        raise plan_error("slice_empty", f"No unit is in the slice {slice_name(rule)}. Check its spelling.", name)
    statistic = _statistic(rule, name)
    rows = [_rows_of_side(rule, parts, side, findings) for side in (0, 1)]
    baseline, candidate = (UnitScores.of(score, repeats) for score, repeats in rows)
    values = np.concatenate([score.values[score.statuses == OK] for score, _ in rows])
    pass_fail = (
        rule.range in (None, (0, 1))
        and rule.name.casefold() not in RESOURCES
        and bool(np.all((values == 0) | (values == 1)))
    )
    value_range = (0.0, 1.0) if pass_fail else rule.range
    _check_scale(rule, name, value_range, values)
    cluster_by, clusters, labels = cluster_units(rule.cluster or plan.cluster, parts, findings)
    direction = _direction(rule, datasets, findings)
    columns = [{column: _further_column(column, parts, side) for column in statistic.columns} for side in (0, 1)]
    return PairedScores(
        rule=rule,
        dataset=name,
        parts=parts,
        direction=direction,
        value_range=value_range,
        pass_fail=pass_fail,
        baseline=baseline,
        candidate=candidate,
        cluster_by=cluster_by,
        clusters=clusters,
        cluster_labels=labels,
        statistic=statistic,
        baseline_columns=columns[0],
        candidate_columns=columns[1],
    )


def slice_name(rule: Metric) -> str | None:
    return ", ".join(f"{name}={value}" for name, value in rule.slice.items()) or None


def require_score(metric: str, aligned: AlignedDataset, side: MergedRuns) -> Score:
    for run in side.runs:
        if name := find_metric(metric, run.unjudgeable):
            message = f"'{metric}' of {side.model} can't be judged, since {run.unjudgeable[name]}."
            raise plan_error("metric_unjudgeable", message, aligned.dataset)
        if name := find_metric(metric, run.not_compared):
            message = f"'{metric}' can't be compared: {run.not_compared[name]}."
            raise plan_error("metric_not_comparable", message, aligned.dataset)
    if score := side.score(metric):
        return score
    if (labels := side.attribute(metric)) is not None:
        message = f"'{metric}' of {side.model} holds text such as {labels.drop_null()[0].as_py()[:40]!r}, not scores."
    else:
        fix = suggestion(metric, side.metric_names) or f" It has: {listing(side.metric_names, 20)}."
        message = f"{side.model} has no metric '{metric}'.{fix}"
    nowhere = not any(either.score(metric) for either in aligned.sides)
    raise MismatchError(Finding("metric_absent", "error", message, aligned.dataset, blames_plan=nowhere))


def _statistic(rule: Metric, dataset: str) -> Statistic:
    if rule.statistic not in STATISTICS:
        message = f"There is no statistic '{rule.statistic}'. The statistics are: {listing(list(STATISTICS), 30)}."
        raise plan_error("statistic_unknown", message, dataset)
    statistic = STATISTICS[rule.statistic]
    if rule.interval == "distribution_free" and not statistic.averages_scores:
        raise plan_error("interval_unavailable", "A distribution-free interval exists only for the mean.", dataset)
    return statistic


def _further_column(column: str, parts: Sequence[DatasetPart], side: int) -> Floats:
    means = []
    for part in parts:
        runs = part.aligned.sides[side]
        scores = UnitScores.of(require_score(column, part.aligned, runs), runs.repeats)
        message = f"{runs.model} has no {column} for {{units}}, and the statistic needs it. Fill it in."
        part.aligned.refuse("column_incomplete", scores.missing > 0, message)
        means.append(scores.means if part.keep is None else scores.means[part.keep])
    return np.concatenate(means)


def _rows_of_side(
    rule: Metric, parts: Sequence[DatasetPart], side: int, findings: list[Finding]
) -> tuple[Score, Indices]:
    """One model's scores over all the parts, and how many rows each unit has."""
    scores, repeats = zip(*(_rows(rule, part, part.aligned.sides[side], findings) for part in parts), strict=True)
    return Score.joined(scores), np.concatenate(repeats)


def _rows(rule: Metric, part: DatasetPart, side: MergedRuns, findings: list[Finding]) -> tuple[Score, Indices]:
    score = require_score(rule.name, part.aligned, side)
    if rule.name.casefold() == COST and _lacks_a_price(score, side, part.aligned):
        message = (
            f"Every cost of {side.model} is 0, which is taken as unknown. If it is free, declare the setting cost=free."
        )
        findings.append(Finding("cost_unknown", "warning", message, part.aligned.dataset))
        score = Score(score.values, np.full_like(score.statuses, UNGRADED))
    if rule.range:
        outside = ((score.values < rule.range[0]) | (score.values > rule.range[1])) & (score.statuses == OK)
        message = (
            f"{side.model}'s {rule.name} is outside the declared range for {{units}}. Correct the scores or the range."
        )
        part.aligned.refuse("out_of_range", np.logical_or.reduceat(outside, side.starts), message)
    if part.keep is None:
        return score, side.repeats
    return score.take(np.repeat(part.keep, side.repeats)), side.repeats[part.keep]


def _lacks_a_price(score: Score, side: MergedRuns, aligned: AlignedDataset) -> bool:
    """Harnesses write 0 for a model that is too new for their price list."""
    if np.any(score.values > 0) or side.runs[0].settings.get(COST) == "free":
        return False
    return any((other := either.score(COST)) and np.any(other.values > 0) for either in aligned.sides)


def _sliced(rule: Metric, aligned: AlignedDataset, findings: list[Finding]) -> DatasetPart:
    keep = None
    for attribute, value in rule.slice.items():
        labels, disputed = aligned.labels(attribute)
        if labels is None:
            raise absent_attribute(attribute, aligned)
        aligned.refuse("slices_differ", disputed, f"The runs disagree about {attribute} for {{units}}.")
        if labels.null_count:
            blank, message = (
                pc.is_null(labels).to_numpy(zero_copy_only=False),
                f"{attribute} is empty for {{units}}, so they are outside its slice.",
            )
            findings.append(aligned.finding("slice_unlabelled", blank, message, "warning"))
        inside = pc.fill_null(pc.equal(pc.utf8_lower(labels), value.lower()), False).to_numpy(zero_copy_only=False)
        keep = inside if keep is None else keep & inside
    return DatasetPart(aligned, keep)


def _check_scale(rule: Metric, dataset: str, value_range: tuple[float, float] | None, values: np.ndarray) -> None:
    largest = 1.0 if value_range else max(1.0, np.abs(values).max(initial=0))
    if rule.range is None and rule.largest_margin >= largest:
        message = (
            f"The margin {exact(rule.largest_margin)} is as large as any score of {rule.name}, so anything would pass. "
            "Give it in the metric's units (two points of a 0 to 1 score is 0.02), or declare the range."
        )
        raise plan_error("margin_too_large", message, dataset)
    if rule.range is None and value_range and rule.own_limit is not None and not 0 <= rule.own_limit <= 1:
        message = f"The floor or ceiling of {rule.name} is outside 0 to 1. Give it as a share: 0.7, not 70."
        raise plan_error("limit_out_of_range", message, dataset)
    if rule.interval == "distribution_free" and value_range is None:
        raise plan_error("range_needed", f"A distribution-free interval needs the range of {rule.name}.", dataset)


def _direction(rule: Metric, datasets: Sequence[AlignedDataset], findings: list[Finding]) -> str:
    runs = [run for aligned in datasets for side in aligned.sides for run in side.runs]
    declared = {run.directions[name] for run in runs if (name := find_metric(rule.name, run.directions))}
    if rule.direction is None and "lower" in declared:
        message = f"The harness says that lower is better for {rule.name}. State its direction in the plan."
        raise plan_error("direction_needed", message, datasets[0].dataset)
    direction = rule.direction or "higher"
    if declared - {direction}:
        message = f"{rule.name} is judged with {direction} as better, and the harness says the opposite."
        findings.append(Finding("direction_disputed", "warning", message, datasets[0].dataset))
    return direction
