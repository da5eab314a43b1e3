"""What identifies a comparison, and the states that rows share."""

from typing import Annotated, Final, Literal, NamedTuple, NewType, TypedDict

Json = NewType("Json", str)

Decision = Literal["pass", "fail", "inconclusive", "not_comparable"]
PASS: Final = "pass"
FAIL: Final = "fail"
INCONCLUSIVE: Final = "inconclusive"
NOT_COMPARABLE: Final = "not_comparable"

# A status is stored as its position here, so the order is part of the store's format.
STATUSES = ("ok", "ungraded", "error", "timeout", "pending")


class ComparisonColumns(TypedDict, total=False):
    comparison_id: Annotated[str, "Identifies the comparison."]
    plan: Annotated[str, "The plan's name."]
    baseline: Annotated[str, "The two models."]
    candidate: Annotated[str, "The two models."]


class ResultColumns(ComparisonColumns, total=False):
    result_id: Annotated[int, "Numbers a comparison's results; with `comparison_id`, joins to `results`."]
    dataset: Annotated[str, "The dataset or pool. In rows about one unit, that unit's dataset."]
    metric: Annotated[str, "The metric, as the plan spells it."]


class ComparisonKey(NamedTuple):
    """The question that a comparison answers. A later comparison with the same key replaces an earlier one."""

    plan: str
    baseline: str
    candidate: str

    @classmethod
    def of(cls, row: ComparisonColumns) -> "ComparisonKey":
        return cls(row["plan"], row["baseline"], row["candidate"])
