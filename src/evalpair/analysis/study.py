"""All the estimates behind one row of `results`."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evalpair.analysis.estimates import Calculation, Estimate
from evalpair.analysis.hidden_clusters import find_hidden_clusters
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
        treatments = self.deciding if pairs.n_missing else [self.treatment]
        searched = [estimate.treated for name in treatments if (estimate := self.estimates[name])]
        self.hidden_clusters = find_hidden_clusters(plan, pairs, searched)
        # Unless the plan says that the units are independent, a pass must survive each clustering that they show.
        must_survive = self.rule.is_gate and not (self.rule.cluster or plan.cluster)
        self._clustered = [
            (hidden, treatment, Estimate(plan, treated))
            for hidden in self.hidden_clusters
            if must_survive and not any(find_attribute(name, [hidden.attribute]) for name in plan.slices)
            for treatment in treatments
            if (treated := treat(hidden.pairs, treatment))
        ]

    def if_clustered(self, *, of_floor: bool, treatment: str | None = None) -> list[Estimate]:
        """The estimates by undeclared clusters that the test, or the floor, must also pass with."""
        return [
            estimate
            for hidden, name, estimate in self._clustered
            if (hidden.affects_floor if of_floor else hidden.affects_test) and treatment in (None, name)
        ]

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
            *(piece.estimate for piece in self.slices),
        ]
        for estimate in filter(None, estimates):
            yield from estimate.calculations_for(test=True, floor=True)
        for hidden, _, estimate in self._clustered:
            yield from estimate.calculations_for(test=hidden.affects_test, floor=hidden.affects_floor)
