"""All the estimates behind one row of `results`."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evalpair.analysis.estimates import Calculation, Estimate
from evalpair.analysis.movement import Movement
from evalpair.analysis.slices import Slice, cut_slices
from evalpair.analysis.treatments import TREATMENTS, treat
from evalpair.plan import Plan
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

    @property
    def deciding(self) -> tuple[str, ...]:
        """The treatments that a pass must hold under."""
        return (self.policy,) if self.policy else TREATMENTS

    @cached_property
    def movement(self) -> Movement:
        return Movement(self.pairs, self.shown)

    @property
    def calculations(self) -> Iterator[Calculation[Any]]:
        estimates = [*dict.fromkeys(self.estimates.values()), *(piece.estimate for piece in self.slices)]
        for estimate in filter(None, estimates):
            yield from estimate.calculations
