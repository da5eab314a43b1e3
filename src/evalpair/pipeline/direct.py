"""The four steps over files or tables, with no workspace: what `compare` does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalpair import tables
from evalpair.decide import Case, conclude
from evalpair.errors import PlanError
from evalpair.files import replace_file
from evalpair.hashing import digest
from evalpair.phrases import listing
from evalpair.pipeline.arms import read_arms
from evalpair.pipeline.implied_plan import implied_plan
from evalpair.pipeline.options import given_plan, sort_options
from evalpair.pipeline.resample import resample
from evalpair.plan import Layout, Plan, build
from evalpair.plan.model import is_pattern
from evalpair.report.cells import by_comparison
from evalpair.report.dossier import Dossier
from evalpair.report.exports import format_of, render
from evalpair.store.items import run_row
from evalpair.tables import Row, Tables
from evalpair.verify import Arm, Finding, verify


@dataclass(frozen=True)
class Compared:
    plan: Plan
    tables: Tables
    runs: Sequence[Row]

    def save_report(self, path: Path) -> None:
        dossiers = []
        for views in by_comparison(self.tables):
            (decision,) = views["decisions"]
            used = {*decision["baseline_run_ids"], *decision["candidate_run_ids"]}
            dossiers.append(Dossier(views, self.plan, [row for row in self.runs if row["run_id"] in used]))
        replace_file(path, render(dossiers, format_of(path)))


def compare_inputs(
    inputs: Sequence[Any], options: dict[str, Any], announce: Callable[[str], None] = lambda activity: None
) -> Compared:
    announce("Reading and verifying")
    cases = verify_inputs(inputs, options)
    announce("Resampling")
    resample(cases)
    arms = [cases[0].verified.baseline, *(case.verified.candidate for case in cases)]
    runs = [run_row(run) for arm in arms for run in arm.runs]
    return Compared(cases[0].plan, tables.concatenate([conclude(case, None) for case in cases]), runs)


def verify_inputs(inputs: Sequence[Any], options: dict[str, Any]) -> list[Case]:
    """`options` are keys of a plan, of one of its metrics or of a layout, and `plan`, `metric` and `baseline_model`."""
    options = {key: value for key, value in options.items() if value is not None}
    plan, baseline, metrics = (given_plan(options), options.pop("baseline_model", None), options.pop("metric", []))
    metrics = build(Layout, {"scores": metrics}, "metric").scores
    reading, general, rule = sort_options(options)
    layout = build(Layout, reading)
    findings: list[Finding] = []
    if plan:
        named = {name for metric in plan.metrics for name in metric.datasets}
        dataset = named.pop() if len(named) == 1 and not is_pattern(min(named)) else None
        arms, ignored = read_arms(
            inputs, plan.layout, layout, baseline or (plan.baseline if len(inputs) == 1 else None), dataset
        )
        plan = _with_family(plan, arms)
    else:
        labels = [name for name in [general.get("cluster")] if isinstance(name, str) and name not in metrics]
        arms, ignored = read_arms(inputs, build(Layout, {"scores": metrics, "attributes": labels}), layout, baseline)
        plan, findings = implied_plan(arms, metrics, rule, general)
    if ignored:
        findings.append(Finding("file_ignored", "warning", f"Not read, as of no known format: {listing(ignored)}."))
    return [_case(plan, arms[0], candidate, findings) for candidate in arms[1:]]


def _with_family(plan: Plan, arms: Sequence[Arm]) -> Plan:
    """Candidates on one command line share alpha, whatever the plan calls them."""
    candidates = [arm.model for arm in arms[1:]]
    if plan.baseline in candidates:
        raise PlanError(f"{plan.baseline} is the plan's baseline, and was given as a candidate. Put it first.")
    if len(candidates) <= plan.family_size:
        return plan
    return build(Plan, plan.model_dump(exclude_unset=True) | {"baseline": arms[0].model, "candidates": candidates})


def _case(plan: Plan, baseline: Arm, candidate: Arm, findings: Sequence[Finding]) -> Case:
    verified = verify(plan, baseline, candidate)
    for finding in verified.findings:
        if finding.blames_plan and (finding.severity == "error" or not verified.pairs):
            raise PlanError(finding.message)
    verified.findings += dict.fromkeys(findings)
    inputs_hash = digest(plan.analysis_hash, [sorted(run.run_id for run in arm.runs) for arm in (baseline, candidate)])
    return Case(verified, inputs_hash, inputs_hash)
