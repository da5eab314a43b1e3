"""Everything stored about one comparison, which is all that a report may use."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalpair.plan import Plan
from evalpair.report.comparison_rows import ComparisonRows, rows_of_result
from evalpair.rows.comparison import (
    ResultRow,
)
from evalpair.rows.ledger import DecisionRow, RunRow, SignatureRow

_WORST_FIRST = ("fail", "inconclusive", "pass", None)


@dataclass(frozen=True)
class Dossier:
    views: ComparisonRows
    plan: Plan
    runs: Sequence[RunRow]
    signatures: Sequence[SignatureRow] = ()  # from every comparison of this plan and candidate
    successor: str | None = None  # the id of the latest comparison, if a later one has replaced this one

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
