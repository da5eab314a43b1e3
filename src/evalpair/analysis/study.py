"""All the estimates behind one row of `results`."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evalpair.analysis.estimates import Calculation, Estimate
from evalpair.analysis.hidden_clusters import hidden_clusterings
from evalpair.analysis.movement import Movement
from evalpair.analysis.slices import Slice, cut_slices
from evalpair.analysis.treatments import TREATMENTS, treat
from evalpair.plan import Plan
from evalpair.run import find_attribute
from evalpair.verify import Finding, Pairs


class Study:
    def __init__(self, plan: Plan, pairs: Pairs, findings: list[Finding], name: str) -> None:
        self.name = name
        self.pairs, self.rule = pairs, pairs.rule
        self.policy = self.rule.on_missing or plan.on_missing
        self.estimates: dict[str, Estimate | None] = {}
        for name in TREATMENTS:
            if self.estimates and not pairs.n_missing:
                self.estimates[name] = self.estimates[TREATMENTS[0]]
            else:
                self.estimates[name] = Estimate(plan, treated) if (treated := treat(pairs, name)) else None
        self.needs_range = bool(pairs.n_missing) and pairs.value_range is None and self.policy != "drop"
        self.treatment = "drop" if self.needs_range else self.policy or "fail"
        self.shown = self.estimates[self.treatment]
        self.slices: list[Slice] = cut_slices(plan, self.shown.treated, findings) if self.shown else []
        self.hidden_clusterings = hidden_clusterings(self.shown.treated) if self.shown else []
        # Unless the plan says that the units are independent, a pass must survive the clustering that they show.
        suspects = [
            one
            for one in self.hidden_clusterings
            if not any(find_attribute(name, [str(one.cluster_by)]) for name in plan.slices)
        ]
        self.if_clustered: Estimate | None = None
        if suspects and self.rule.is_gate and not (self.rule.cluster or plan.cluster):
            self.if_clustered = Estimate(plan, treated) if (treated := treat(suspects[0], self.treatment)) else None

    @property
    def deciding(self) -> tuple[str, ...]:
        """The treatments that a pass must hold under."""
        return (self.policy,) if self.policy else TREATMENTS

    @cached_property
    def movement(self) -> Movement:
        return Movement(self.pairs, self.shown)

    @property
    def calculations(self) -> Iterator[Calculation[Any]]:
        estimates = [
            *dict.fromkeys(self.estimates.values()),
            self.if_clustered,
            *(piece.estimate for piece in self.slices),
        ]
        for estimate in filter(None, estimates):
            yield from estimate.calculations
