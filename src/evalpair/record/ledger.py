"""The rows of the ledger views, oldest first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypedDict, TypeVar

from evalpair.errors import DamageError
from evalpair.plan import Plan
from evalpair.rows.keys import PASS
from evalpair.rows.ledger import (
    DecisionRow,
    LossRow,
    PlanRow,
    PromotionRow,
    ReleaseRow,
    RunRow,
    SignatureRow,
    SourceRow,
    VoidRow,
)

_parsed_plan = lru_cache(1024)(Plan.from_stored)
Value = TypeVar("Value")


class Gap(TypedDict):
    """Rows of one view that were stored, and that neither their commit nor the index holds now."""

    commit: int
    view: str
    path: str


class _ById(dict[str, Value]):
    def __missing__(self, key: str) -> Value:
        raise DamageError(f"The stored run or plan {key} is lost. `evalpair check` says what to restore.")


@dataclass(frozen=True, eq=False)
class Ledger:
    decisions: Sequence[DecisionRow] = ()
    runs: Sequence[RunRow] = ()
    sources: Sequence[SourceRow] = ()
    releases: Sequence[ReleaseRow] = ()
    signatures: Sequence[SignatureRow] = ()
    plans: Sequence[PlanRow] = ()  # a row each time that a version came into force
    voids: Sequence[VoidRow] = ()
    promotions: Sequence[PromotionRow] = ()
    losses: Sequence[LossRow] = ()
    gaps: Sequence[Gap] = ()

    @classmethod
    def of(cls, rows: Mapping[str, Any], gaps: Sequence[Gap]) -> "Ledger":
        """A file whose runs are lost counts as changed, so that it is read again."""
        ledger = cls(**rows, gaps=gaps)
        if not ledger.losses and not gaps:
            return ledger
        sources = list(ledger.sources)
        for place, row in enumerate(sources):
            if (held := [one for one in row["run_ids"] if one in ledger.runs_by_id]) != row["run_ids"]:
                sources[place] = {**row, "run_ids": held, "stamp": f"lost-{place}"}
        return replace(ledger, sources=sources)

    @cached_property
    def accepted_paths(self) -> set[str]:
        return {row["path"] for row in self.losses}

    @cached_property
    def open_gaps(self) -> list[Gap]:
        """Those that nobody has accepted. Each could hide a fail."""
        return [gap for gap in self.gaps if gap["path"] not in self.accepted_paths]

    @property
    def n_inputs(self) -> int:
        """Grows with every row that can give the next run something to do. Signatures and decisions can't."""
        return sum(map(len, (self.sources, self.releases, self.plans, self.voids, self.losses)))

    @cached_property
    def runs_by_id(self) -> dict[str, RunRow]:
        return _ById({row["run_id"]: row for row in self.runs})

    @cached_property
    def voids_by_id(self) -> dict[str, VoidRow]:
        return {row["comparison_id"]: row for row in self.voids}

    @cached_property
    def plan_rows_in_force(self) -> dict[str, PlanRow]:
        return {row["plan"]: row for row in self.plans}

    @cached_property
    def plans_by_hash(self) -> dict[str, Plan]:
        return _ById({row["plan_hash"]: _parsed_plan(row["definition"]) for row in self.plans})

    @cached_property
    def looks(self) -> list[DecisionRow]:
        """The decisions that spent a look or reused one, and weren't voided."""
        return [row for row in self.decisions if row["look"] and row["comparison_id"] not in self.voids_by_id]

    def before(self, decision: DecisionRow) -> "Ledger":
        """The ledger as it was when this decision was made."""
        earlier: dict[str, Any] = {
            view: [row for row in getattr(self, view) if row["commit"] <= decision["commit"]]
            for view in self.__dataclass_fields__
        }
        return replace(Ledger(**earlier), decisions=self.decisions[: decision["sequence"]])


def has_passed(decision: DecisionRow) -> bool:
    """Whether it passed on its own evidence. Version 0.1.0 let an earlier pass stand in for an undecided gate."""
    is_of_format_1 = decision["blocked_by"] is None
    stood_in = is_of_format_1 and "The present evidence leaves undecided" in decision["summary"]
    return decision["decision"] == PASS and not stood_in
