"""Everything stored about one comparison, which is all that a report may use."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalpair.plan import Plan
from evalpair.report.cells import Views
from evalpair.tables import Row

_GRAVITY = ("fail", "inconclusive", "pass", None)


@dataclass(frozen=True)
class Dossier:
    views: Views
    plan: Plan
    runs: Sequence[Row]
    signatures: Sequence[Row] = ()  # of this plan and candidate, on any comparison
    successor: str | None = None  # the latest comparison of this plan and candidate, if this is not it

    @property
    def decision(self) -> Row:
        return self.views["decisions"][0]

    @property
    def results(self) -> list[Row]:
        """Those that block the decision first, and monitors last."""
        return sorted(self.views["results"], key=lambda row: _GRAVITY.index(self.status(row)))

    def status(self, result: Row) -> str | None:
        """That of the result's gravest gate."""
        return min((gate["status"] for gate in self.of("gates", result)), key=_GRAVITY.index, default=None)

    def of(self, view: str, result: Row) -> list[Row]:
        return [row for row in self.views[view] if row["result_id"] == result["result_id"]]
