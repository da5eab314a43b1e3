"""Step 2: do the runs line up? A mismatch is a result, not an exception. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from evalpair.errors import suggestion
from evalpair.phrases import listing
from evalpair.plan import Metric, Plan, StopRule
from evalpair.run import UNKNOWN_DATASET
from evalpair.verify.datasets import Paired, check_dataset
from evalpair.verify.findings import Finding, MismatchError
from evalpair.verify.merged import Merged
from evalpair.verify.metrics import pair_metric, pool_name, require_score, slice_name
from evalpair.verify.pairs import Pairs
from evalpair.verify.selection import Arm, datasets_in_play, holding_metric, select_datasets, stop_datasets

__all__ = ["Arm", "Finding", "Paired", "Pairs", "Refused", "Verified", "verify"]


@dataclass(frozen=True)
class Refused:
    """A gate that can't be judged."""

    rule: Metric | StopRule
    dataset: str | None
    finding: Finding


@dataclass(eq=False)
class Verified:
    plan: Plan
    baseline: Arm
    candidate: Arm
    datasets: dict[str, Paired] = field(default_factory=dict)
    pairs: list[Pairs] = field(default_factory=list)
    stops: list[tuple[StopRule, list[Paired]]] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)  # against the planned sample size

    def name(self, rule: Metric, dataset: str | None) -> str:
        """What sentences call a metric. The dataset is left out where there is only one."""
        several = len({pairs.dataset for pairs in self.pairs} | {gate.dataset for gate in self.refused}) > 1
        return (
            rule.name + f" on {dataset}" * bool(several and dataset) + f" where {slice_name(rule)}" * bool(rule.slice)
        )


def verify(plan: Plan, baseline: Arm, candidate: Arm) -> Verified:
    return _Verifier(Verified(plan, baseline, candidate)).run()


class _Verifier:
    def __init__(self, verified: Verified) -> None:
        self.verified = verified
        self.arms = verified.baseline, verified.candidate
        self.holdings = verified.baseline.holdings, verified.candidate.holdings
        self.errors: dict[str, Finding] = {}
        self.sizes: dict[str, int] = {}
        self.gate_datasets: set[str | None] = set()

    def run(self) -> Verified:
        verified, plan = self.verified, self.verified.plan
        in_play = datasets_in_play(plan, *self.holdings)
        for dataset in sorted(in_play):
            self._pair_dataset(dataset)
        for metric in plan.metrics:
            self._pair_metric(metric)
        for rule in plan.stop_rules:
            self._pair_stop_rule(rule)
        self._note_leftovers(in_play)
        blocking = [refusal.finding for refusal in verified.refused]
        unique = {(finding.code, finding.dataset, finding.message): finding for finding in verified.findings}
        verified.findings = [
            replace(finding, severity="warning")
            if finding.severity == "error" and finding not in blocking and not self._blocks_a_gate(finding)
            else finding
            for finding in unique.values()
        ]
        return verified

    def _blocks_a_gate(self, finding: Finding) -> bool:
        return finding.dataset in self.errors and finding.dataset in self.gate_datasets

    def _pair_dataset(self, dataset: str) -> None:
        findings = [
            Finding("unreadable", "error", file.message, dataset)
            for arm in self.arms
            for file in arm.unreadable
            if file.dataset in (dataset, UNKNOWN_DATASET)
        ]
        runs = [[run for run in arm.runs if run.dataset == dataset] for arm in self.arms]
        self.sizes[dataset] = 0
        if not findings and all(runs):
            paired = Paired(dataset, Merged(runs[0]), Merged(runs[1]))
            self.sizes[dataset] = min(len(side.unit_ids) for side in paired.sides)
            findings = list(check_dataset(self.verified.plan, paired))
            if all(finding.severity != "error" for finding in findings):
                self.verified.datasets[dataset] = paired
        elif not findings:
            findings = [_absent(arm, dataset) for arm, found in zip(self.arms, runs, strict=True) if not found]
        self.verified.findings += findings
        if dataset not in self.verified.datasets:
            self.errors[dataset] = next(finding for finding in findings if finding.severity == "error")

    def _verified_datasets(self, metric: str, datasets: Sequence[str]) -> list[Paired]:
        if not datasets:
            known = sorted({name for held in self.holdings[0] for name in held.metrics or ()})
            fix = suggestion(metric, known) or f" It has: {listing(known, 20)}."
            message = f"No run of {self.arms[0].model} has scores called '{metric}'.{fix}"
            nowhere = not holding_metric(metric, self.holdings[1])
            raise MismatchError(Finding("metric_absent", "error", message, blames_plan=nowhere))
        for dataset in datasets:
            if dataset in self.errors:
                raise MismatchError(self.errors[dataset])
        return [self.verified.datasets[dataset] for dataset in datasets]

    def _pair_metric(self, rule: Metric) -> None:
        verified = self.verified
        datasets = select_datasets(rule.datasets, rule.name, *self.holdings)
        for group in [datasets] if rule.pool or not datasets else [[dataset] for dataset in datasets]:
            if rule.is_gate:
                self.gate_datasets.update(group)
                planned = rule.sample_size or verified.plan.sample_size
                self._check_size(pool_name(group), sum(map(self.sizes.__getitem__, group)), planned if group else None)
            try:
                paired = self._verified_datasets(rule.name, group)
                verified.pairs.append(pair_metric(verified.plan, rule, paired, verified.findings))
                if rule.is_gate and rule.slice:
                    self._check_size(f"the slice {slice_name(rule)}", len(verified.pairs[-1]), rule.sample_size)
            except MismatchError as mismatch:
                verified.findings.append(mismatch.finding)
                if rule.is_gate:
                    verified.refused.append(Refused(rule, pool_name(group) or None, mismatch.finding))

    def _check_size(self, what: str, found: int, planned: int | None) -> None:
        if planned and found < planned:
            shortfall = f"{what} has {found:,} of the {planned:,} planned units"
            if shortfall not in self.verified.shortfalls:
                self.verified.shortfalls.append(shortfall)

    def _pair_stop_rule(self, rule: StopRule) -> None:
        datasets = stop_datasets(rule.datasets, rule.column, *self.holdings)
        self.gate_datasets.update(datasets)
        try:
            pairings = self._verified_datasets(rule.column, datasets)
            for paired in pairings:
                require_score(rule.column, paired, paired.candidate)
            self.verified.stops.append((rule, pairings))
        except MismatchError as mismatch:
            self.verified.findings.append(mismatch.finding)
            self.verified.refused.append(Refused(rule, pool_name(datasets) or None, mismatch.finding))

    def _note_leftovers(self, in_play: set[str]) -> None:
        """Says what the comparison leaves out."""
        for arm in self.arms:
            for file in arm.unreadable:
                if file.dataset not in (*in_play, UNKNOWN_DATASET):
                    self.verified.findings.append(Finding("unreadable", "warning", file.message, file.dataset))
            if unused := sorted(arm.datasets - in_play):
                message = f"Not compared: {arm.model}'s runs on {listing(unused, 10)}."
                self.verified.findings.append(Finding("dataset_not_compared", "info", message))
            for run in arm.runs:
                for why in dict.fromkeys(run.not_compared.values()):
                    names = [repr(name) for name, reason in run.not_compared.items() if reason == why]
                    message = f"Not compared: {listing(names, 20)}; {why}."
                    self.verified.findings.append(Finding("metric_not_compared", "warning", message, run.dataset))


def _absent(arm: Arm, dataset: str) -> Finding:
    fix = suggestion(dataset, arm.datasets) or f" It has {listing(sorted(arm.datasets))}."
    return Finding("dataset_absent", "error", f"{arm.model} has no run on {dataset}.{fix}", dataset)
