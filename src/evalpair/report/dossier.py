"""Everything stored about one comparison, which is all that a report may use."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalpair.plan import Plan
from evalpair.report.cells import Views
from evalpair.tables import Row


@dataclass(frozen=True)
class Dossier:
    views: Views
    plan: Plan
    runs: Sequence[Row]
    signatures: Sequence[Row] = ()
    successor: str | None = None  # the latest comparison of this plan and candidate, if this is not it

    @property
    def decision(self) -> Row:
        return self.views["decisions"][0]

    @property
    def results(self) -> list[Row]:
        """Those that block the decision first, and monitors last."""
        statuses = {"fail": 0, "inconclusive": 1, "pass": 2}
        gravest: dict[int, int] = {}
        for gate in self.views["gates"]:
            gravest[gate["result_id"]] = min(
                gravest.get(gate["result_id"], 3), statuses.get(gate["status"], 3)
            )
        return sorted(self.views["results"], key=lambda row: gravest.get(row["result_id"], 3))

    def of(self, view: str, result: Row) -> list[Row]:
        return [row for row in self.views[view] if row["result_id"] == result["result_id"]]
