"""What the store says about a comparison or a workspace, which is all that a report may use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evalpair.plan import Plan
from evalpair.report.comparison_rows import ComparisonRows, rows_of_result
from evalpair.rows.comparison import (
    ResultRow,
)
from evalpair.rows.ledger import DecisionRow, LineageRow, RunRow, SignedDecisionRow, VoidRow

_WORST_FIRST = ("fail", "inconclusive", "pass", None)


@dataclass(frozen=True)
class Afterwards:
    """What has happened since a decision was made."""

    lapse: str | None = None  # why it is no longer in force
    successor: str | None = None  # the id of a later comparison with the same plan and models
    signatures: Sequence[SignedDecisionRow] = field(default_factory=list)  # on any such comparison
    voids: Sequence[VoidRow] = field(default_factory=list)  # of any comparison of this candidate


@dataclass(frozen=True)
class RoundOverview:
    """The decisions in force against one baseline, oldest first, and one gate's results for the most recent."""

    beginning: LineageRow
    decisions: Sequence[DecisionRow]
    results: Mapping[str, ResultRow]  # by comparison


@dataclass(frozen=True)
class Overview:
    rounds: Sequence[RoundOverview]
    signatures: Sequence[SignedDecisionRow]


@dataclass(frozen=True)
class Dossier:
    views: ComparisonRows
    plan: Plan
    runs: Sequence[RunRow]
    afterwards: Afterwards = field(default_factory=Afterwards)

    @property
    def decision(self) -> DecisionRow:
        return self.views["decisions"][0]

    @property
    def results(self) -> list[ResultRow]:
        """The results, with those that block the decision first and monitored metrics last."""
        return sorted(self.views["results"], key=lambda row: _WORST_FIRST.index(self.status(row)))

    def status(self, result: ResultRow) -> str | None:
        """The worst status among the result's gates, or None if it has no gate."""
        gates = rows_of_result(self.views["gates"], result)
        return min((gate["status"] for gate in gates), key=_WORST_FIRST.index, default=None)
