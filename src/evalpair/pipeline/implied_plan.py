"""The plan that flags or keyword arguments stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalpair.errors import PlanError, suggestion
from evalpair.plan import Metric, Plan, build
from evalpair.plan.metric import suggests_lower
from evalpair.run import CLUSTER, RESOURCES, Run, find_metric, find_name
from evalpair.verify import Finding, ModelRuns
from evalpair.verify.findings import Severity

UNSTATED = "not stated"


def implied_plan(
    models: Sequence[ModelRuns], metrics: Sequence[str], rule: dict[str, Any], general: dict[str, Any]
) -> tuple[Plan, list[Finding]]:
    """`rule` holds the options of a metric, and `general` those of the plan."""
    findings: list[Finding] = []
    draft = plan_of_rules("baseline", ["candidate"], [{"name": "score"}], general)
    labels = [draft.cluster or "", *draft.slices]
    chosen = dict.fromkeys(metrics, ()) or _shared_scores(models, labels, findings)
    directions = _directions(models, list(chosen), rule.pop("direction", None))
    rules = [
        rule | {"name": name, "datasets": list(datasets), "direction": directions[name]}
        for name, datasets in chosen.items()
    ]
    return plan_of_rules(models[0].model, [side.model for side in models[1:]], rules, general), findings


def plan_of_rules(
    baseline: str, candidates: list[str], rules: Sequence[dict[str, Any]], general: dict[str, Any]
) -> Plan:
    metrics = [build(Metric, {"reason": UNSTATED} | rule) for rule in rules]
    fixed = {"name": "compare", "baseline": baseline, "candidates": candidates, "metrics": metrics}
    return build(Plan, {"owner": UNSTATED} | general | fixed)


def _shared_scores(models: Sequence[ModelRuns], labels: Sequence[str], findings: list[Finding]) -> dict[str, Any]:
    """Every score that both sides have, with its datasets. A dataset that a candidate lacks stays in, and blocks."""
    baseline, *candidates = models
    chosen: dict[str, set[str]] = {}
    unshared: dict[str, set[str]] = {}

    def leave_out(run: Run, name: str, why: str, severity: Severity = "warning") -> None:
        findings.append(Finding("metric_not_compared", severity, f"'{name}' is not compared: {why}.", run.dataset))

    for run in baseline.runs:
        others = [other for side in candidates for other in side.runs if other.dataset == run.dataset]
        names = [name for name in run.scores if name.casefold() not in RESOURCES and not find_name(name, labels)]
        describing = [name for name in names if _describes_the_units(name, run, others)]
        for name in names:
            # A column that the candidate has as text is broken, not absent: it stays in, and blocks.
            if others and not any(find_name(name, [*other.scores, *other.attributes]) for other in others):
                leave_out(run, name, f"only {baseline.model} has scores for it")
            elif name in describing and len(describing) < len(names):
                leave_out(run, name, "it is empty, or holds the same whole numbers in every run like a label", "info")
            else:
                chosen.setdefault(find_name(name, chosen) or name, set()).add(run.dataset)
        if names and not any(run.dataset in datasets for datasets in chosen.values()):
            unshared.setdefault(names[0], set()).add(run.dataset)
        for other in others:
            for name in _unread_grades(run, other, labels):
                leave_out(run, name, "it holds text. If these are grades, write them as numbers or pass/fail")
            for name in other.scores:
                if name.casefold() not in RESOURCES and not find_metric(name, run.scores):
                    leave_out(run, name, f"{baseline.model} has no scores for it")
    if not chosen:
        held = "; ".join(
            f"{side.model} has {', '.join(dict.fromkeys(name for run in side.runs for name in run.scores)) or 'none'}"
            for side in models
        )
        raise PlanError(f"The runs share no score to compare ({held}). Cost and latency must be named with --metric.")
    for name, datasets in unshared.items():  # or else a whole dataset would drop out of the decision
        chosen.setdefault(name, set()).update(datasets)
    next(iter(chosen.values())).update(file.dataset for side in models for file in side.unreadable if file.dataset)
    return {name: sorted(datasets) for name, datasets in chosen.items()}


def _unread_grades(run: Run, other: Run, labels: Sequence[str]) -> list[str]:
    """Text columns with a few values that change between the models."""
    return [
        name
        for name, column in run.attributes.items()
        if name not in (*run.scores, *labels, CLUSTER, "model")
        and run.units_hash == other.units_hash
        and not column.equals(other.attributes.get(name, column))
        and len(column.unique()) <= 3
    ]


def _describes_the_units(name: str, run: Run, others: Sequence[Run]) -> bool:
    """A turn number or a user id is numeric, but no model changes it."""
    values = run.scores[name].values
    known = values[~np.isnan(values)]
    is_pass_fail = len(known) > 0 and np.isin(known, (0, 1)).all()
    if is_pass_fail or np.any(known % 1 > 0):
        return False
    twins = [other.scores.get(find_metric(name, other.scores) or "") for other in others]
    return bool(twins) and all(twin and np.array_equal(values, twin.values, equal_nan=True) for twin in twins)


def _directions(
    models: Sequence[ModelRuns], metrics: list[str], given: str | Mapping[str, str] | None
) -> dict[str, str | None]:
    declared = {
        metric: run.directions[name]
        for metric in metrics
        for side in models
        for run in side.runs
        if (name := find_metric(metric, run.directions))
    }
    lowish = [name for name in metrics if declared.get(name, "lower" if suggests_lower(name) else "higher") == "lower"]
    each = f"--direction {lowish[0] if lowish else 'NAME'}=lower"
    if given is not None and not isinstance(given, Mapping):
        if 0 < len(lowish) < len(metrics):
            raise PlanError(f"One direction can't be right for all of {', '.join(metrics)}. Give it by name: {each}.")
        return dict.fromkeys(metrics, given)
    for name, direction in (given or {}).items():
        if not (metric := find_name(name, metrics)):
            raise PlanError(f"A direction is given for '{name}', which isn't compared.{suggestion(name, metrics)}")
        declared[metric] = direction
    if unstated := [name for name in lowish if name not in declared]:
        flag = f"--direction {unstated[0]}=lower" if len(metrics) > 1 else "--direction lower"
        raise PlanError(f"Lower may be better for '{unstated[0]}', so its direction must be given: {flag} (or higher).")
    return {name: declared.get(name) for name in metrics}
