"""A comparison before and after verification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalpair.plan import Metric, Plan, StopRule
from evalpair.plan.names import metric_title
from evalpair.rows.keys import ComparisonColumns, ComparisonKey
from evalpair.verify.datasets import AlignedDataset
from evalpair.verify.findings import Finding
from evalpair.verify.metrics import slice_name
from evalpair.verify.pairs import PairedScores
from evalpair.verify.resources import PairedResources
from evalpair.verify.selection import (
    ModelRuns,
)
from evalpair.verify.stops import StopRuleCount


@dataclass(frozen=True, eq=False)
class PendingComparison:
    """One candidate against the baseline under one plan, with the runs loaded."""

    plan: Plan
    baseline: ModelRuns
    candidate: ModelRuns
    comparison_id: str
    inputs_hash: str
    findings: Sequence[Finding] = ()  # what reading the files had to say
    first_baseline: ModelRuns | None = None  # after a promotion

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
    findings: Sequence[Finding]


@dataclass(frozen=True, eq=False)
class Verified:
    comparison: PendingComparison
    datasets: Mapping[str, AlignedDataset]
    pairs: Sequence[PairedScores]
    stop_counts: Sequence[StopRuleCount]
    resources: PairedResources
    refused: Sequence[Refused]
    findings: Sequence[Finding]
    shortfalls: Sequence[str]  # why the runs aren't complete yet
    mismatches: Sequence[Finding] = ()  # why a metric, gated or not, has no pairs
    total_pairs: Sequence[PairedScores] = ()  # the candidate against the first baseline
    is_withheld: bool = False

    @property
    def plan(self) -> Plan:
        return self.comparison.plan

    def name(self, rule: Metric, dataset: str | None) -> str:
        """What sentences call a metric. The dataset is left out where there is only one."""
        datasets = {pairs.dataset for pairs in self.pairs} | {gate.dataset for gate in self.refused}
        name = metric_title(rule.name, rule.statistic) + (f" on {dataset}" if dataset and len(datasets) > 1 else "")
        return f"{name} where {slice_name(rule)}" if rule.slice else name

    def without_results(self) -> "Verified":
        """The same findings with nothing left to estimate. A broken stop rule still shows."""
        broken = [stop_count for stop_count in self.stop_counts if stop_count.is_broken]
        return replace(
            self,
            datasets={},
            pairs=[],
            stop_counts=broken,
            resources=PairedResources(),
            total_pairs=(),
            is_withheld=True,
        )
