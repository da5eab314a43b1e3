"""Verifying one comparison: each dataset, then each metric and stop rule."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evalpair.errors import suggestion
from evalpair.phrases import listing
from evalpair.plan import Metric, Plan, StopRule
from evalpair.rows.keys import ComparisonColumns, ComparisonKey
from evalpair.run import UNKNOWN_DATASET
from evalpair.verify.datasets import AlignedDataset, check_dataset
from evalpair.verify.findings import Finding, MismatchError
from evalpair.verify.merged import MergedRuns
from evalpair.verify.metrics import pair_metric, pool_name, require_score, slice_name
from evalpair.verify.pairs import PairedScores
from evalpair.verify.resources import PairedResources, pair_resources
from evalpair.verify.selection import (
    ModelRuns,
    datasets_in_play,
    listings_with_metric,
    select_datasets,
    stop_datasets,
)
from evalpair.verify.stops import StopRuleCount, count_failures


@dataclass(frozen=True, eq=False)
class PendingComparison:
    """One candidate against the baseline under one plan, with the runs loaded."""

    plan: Plan
    baseline: ModelRuns
    candidate: ModelRuns
    comparison_id: str
    inputs_hash: str
    findings: Sequence[Finding] = ()  # what reading the files had to say

    @property
    def key(self) -> ComparisonKey:
        return ComparisonKey(self.plan.name, self.baseline.model, self.candidate.model)

    @property
    def sides(self) -> tuple[ModelRuns, ModelRuns]:
        return self.baseline, self.candidate

    @property
    def columns(self) -> ComparisonColumns:
        plan, baseline, candidate = self.key
        return {"comparison_id": self.comparison_id, "plan": plan, "baseline": baseline, "candidate": candidate}


@dataclass(frozen=True)
class Refused:
    """A gate that can't be judged."""

    rule: Metric | StopRule
    dataset: str | None
    finding: Finding


@dataclass(frozen=True, eq=False)
class Verified:
    comparison: PendingComparison
    datasets: Mapping[str, AlignedDataset]
    pairs: Sequence[PairedScores]
    stop_counts: Sequence[StopRuleCount]
    resources: PairedResources
    refused: Sequence[Refused]
    findings: Sequence[Finding]
    shortfalls: Sequence[str]  # where a gate has fewer units than the plan asks for

    @property
    def plan(self) -> Plan:
        return self.comparison.plan

    def name(self, rule: Metric, dataset: str | None) -> str:
        """What sentences call a metric. The dataset is left out where there is only one."""
        datasets = {pairs.dataset for pairs in self.pairs} | {gate.dataset for gate in self.refused}
        name = f"{rule.name} on {dataset}" if dataset and len(datasets) > 1 else rule.name
        return f"{name} where {slice_name(rule)}" if rule.slice else name

    def without_results(self) -> "Verified":
        """The same findings with nothing left to estimate. A broken stop rule still shows."""
        broken = [stop_count for stop_count in self.stop_counts if stop_count.is_broken]
        return replace(self, datasets={}, pairs=[], stop_counts=broken, resources=PairedResources())


def verify(comparison: PendingComparison) -> Verified:
    return _Verifier(comparison).run()


class _Verifier:
    def __init__(self, comparison: PendingComparison) -> None:
        self.comparison, self.plan = comparison, comparison.plan
        self.listings = comparison.baseline.listings, comparison.candidate.listings
        self.datasets: dict[str, AlignedDataset] = {}
        self.errors: dict[str, Finding] = {}  # for each dataset that doesn't line up, the first reason
        self.sizes: dict[str, int] = {}
        self.gate_datasets: set[str | None] = set()
        self.refused: list[Refused] = []
        self.findings: list[Finding] = []
        self.shortfalls: list[str] = []

    def run(self) -> Verified:
        in_play = datasets_in_play(self.plan, *self.listings)
        for dataset in sorted(in_play):
            self._align(dataset)
        pairs = [found for rule in self.plan.metrics for found in self._pair_metric(rule)]
        stop_counts = [found for rule in self.plan.stop_rules if (found := self._count_stop_rule(rule))]
        findings = [*self.findings, *_left_out(self.comparison, in_play)]
        unique = {(finding.code, finding.dataset, finding.message): finding for finding in findings}
        return Verified(
            self.comparison,
            self.datasets,
            pairs,
            stop_counts,
            pair_resources(self.plan, list(self.datasets.values()), pairs),
            self.refused,
            [*map(self._with_final_severity, unique.values()), *dict.fromkeys(self.comparison.findings)],
            list(dict.fromkeys(self.shortfalls)),
        )

    def _with_final_severity(self, finding: Finding) -> Finding:
        """A mismatch that concerns only monitored metrics is a warning."""
        blocks_a_gate = any(refusal.finding == finding for refusal in self.refused) or (
            finding.dataset in self.errors and finding.dataset in self.gate_datasets
        )
        return replace(finding, severity="warning") if finding.severity == "error" and not blocks_a_gate else finding

    def _align(self, dataset: str) -> None:
        sides = self.comparison.sides
        findings = [
            Finding("unreadable", "error", file.message, dataset)
            for side in sides
            for file in side.unreadable
            if file.dataset in (dataset, UNKNOWN_DATASET)
        ]
        runs = [[run for run in side.runs if run.dataset == dataset] for side in sides]
        self.sizes[dataset] = 0
        if not findings and all(runs):
            aligned = AlignedDataset(dataset, MergedRuns(runs[0]), MergedRuns(runs[1]))
            self.sizes[dataset] = min(len(side.unit_ids) for side in aligned.sides)
            findings = list(check_dataset(self.plan, aligned))
            if all(finding.severity != "error" for finding in findings):
                self.datasets[dataset] = aligned
        elif not findings:
            findings = [_absent(side, dataset) for side, found in zip(sides, runs, strict=True) if not found]
        self.findings += findings
        if dataset not in self.datasets:
            self.errors[dataset] = next(finding for finding in findings if finding.severity == "error")

    def _aligned_datasets(self, metric: str, datasets: Sequence[str]) -> list[AlignedDataset]:
        if not datasets:
            known = sorted({name for held in self.listings[0] for name in held.metrics or ()})
            fix = suggestion(metric, known) or f" It has: {listing(known, 20)}."
            message = f"No run of {self.comparison.baseline.model} has scores called '{metric}'.{fix}"
            is_nowhere = not listings_with_metric(metric, self.listings[1])
            raise MismatchError(Finding("metric_absent", "error", message, blames_plan=is_nowhere))
        for dataset in datasets:
            if dataset in self.errors:
                raise MismatchError(self.errors[dataset])
        return [self.datasets[dataset] for dataset in datasets]

    def _pair_metric(self, rule: Metric) -> Iterator[PairedScores]:
        datasets = select_datasets(rule.datasets, rule.name, *self.listings)
        for group in [datasets] if rule.pool or not datasets else [[dataset] for dataset in datasets]:
            if rule.is_gate and group:
                self.gate_datasets.update(group)
                size = sum(self.sizes[dataset] for dataset in group)
                self._check_size(pool_name(group), size, rule.sample_size or self.plan.sample_size)
            try:
                pairs = pair_metric(self.plan, rule, self._aligned_datasets(rule.name, group), self.findings)
            except MismatchError as mismatch:
                self.findings.append(mismatch.finding)
                if rule.is_gate:
                    self.refused.append(Refused(rule, pool_name(group) or None, mismatch.finding))
                continue
            if rule.is_gate and rule.slice:
                self._check_size(f"the slice {slice_name(rule)}", len(pairs), rule.sample_size)
            yield pairs

    def _check_size(self, what: str, found: int, planned: int | None) -> None:
        if planned and found < planned:
            self.shortfalls.append(f"{what} has {found:,} of the {planned:,} planned units")

    def _count_stop_rule(self, rule: StopRule) -> StopRuleCount | None:
        names = stop_datasets(rule.datasets, rule.column, *self.listings)
        self.gate_datasets.update(names)
        try:
            datasets = self._aligned_datasets(rule.column, names)
            for aligned in datasets:
                require_score(rule.column, aligned, aligned.candidate)
        except MismatchError as mismatch:
            self.findings.append(mismatch.finding)
            self.refused.append(Refused(rule, pool_name(names) or None, mismatch.finding))
            return None
        return count_failures(rule, datasets)


def _left_out(comparison: PendingComparison, in_play: set[str]) -> Iterator[Finding]:
    """Names each file, dataset and metric that the comparison doesn't use."""
    for side in comparison.sides:
        for file in side.unreadable:
            if file.dataset not in (*in_play, UNKNOWN_DATASET):
                yield Finding("unreadable", "warning", file.message, file.dataset)
        if unused := sorted(side.datasets - in_play):
            message = f"Not compared: {side.model}'s runs on {listing(unused, 10)}."
            yield Finding("dataset_not_compared", "info", message)
        for run in side.runs:
            for why in dict.fromkeys(run.not_compared.values()):
                names = [repr(name) for name, reason in run.not_compared.items() if reason == why]
                message = f"Not compared: {listing(names, 20)}; {why}."
                yield Finding("metric_not_compared", "warning", message, run.dataset)


def _absent(side: ModelRuns, dataset: str) -> Finding:
    fix = suggestion(dataset, side.datasets) or f" It has {listing(sorted(side.datasets))}."
    return Finding("dataset_absent", "error", f"{side.model} has no run on {dataset}.{fix}", dataset)
