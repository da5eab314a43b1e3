"""One comparison's rows, grouped by view."""

from collections.abc import Iterable
from typing import TypedDict, TypeVar

from evalpair.rows import comparison
from evalpair.rows.keys import ResultColumns
from evalpair.rows.ledger import DecisionRow

_Row = TypeVar("_Row", bound=ResultColumns)


class ComparisonRows(TypedDict):
    """Every view of a comparison except `deltas`, which has a row for each unit."""

    decisions: list[DecisionRow]
    gates: list[comparison.GateRow]
    results: list[comparison.ResultRow]
    checks: list[comparison.CheckRow]
    flags: list[comparison.FlagRow]
    sensitivity: list[comparison.SensitivityRow]
    costs: list[comparison.CostRow]
    slices: list[comparison.SliceRow]
    clusters: list[comparison.ClusterRow]
    inspection_queue: list[comparison.QueueRow]
    null_distributions: list[comparison.NullBinRow]
    delta_distributions: list[comparison.DeltaBinRow]


def rows_of_result(rows: Iterable[_Row], result: comparison.ResultRow) -> list[_Row]:
    return [row for row in rows if row["result_id"] == result["result_id"]]
