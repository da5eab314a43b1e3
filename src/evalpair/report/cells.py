"""How rows are shown in every medium, so that the terminal, Markdown and HTML agree."""

from collections.abc import Mapping, Sequence

from evalpair.phrases import exact, number, span
from evalpair.tables import Row, Tables

# A symbol and a word, so that colour is never the only signal.
DECISION_LABELS = {
    "pass": "✓ PASS",
    "fail": "✗ FAIL",
    "inconclusive": "? INCONCLUSIVE",
    "not_comparable": "≠ NOT COMPARABLE",
}

Views = Mapping[str, Sequence[Row]]


def by_comparison(tables: Tables) -> list[dict[str, list[Row]]]:
    """Each comparison's rows of every view, but for the row-per-unit `deltas`."""
    views = [view for view in tables if view != "deltas"]
    grouped = {key: {view: [] for view in views} for key in tables["decisions"]["comparison_id"].to_pylist()}  # type: ignore[var-annotated]
    for view in views:
        for row in tables[view].to_pylist():
            grouped[row["comparison_id"]][view].append(row)
    return list(grouped.values())


def limits_of(row: Row) -> list[float | None]:
    return [row.get("limit_low"), row.get("limit_high"), 0]


def interval_of(row: Row, limits: Sequence[float | None] | None = None) -> str:
    return span(row["ci_low"], row["ci_high"], limits or limits_of(row))


def requirement(row: Row) -> str:
    """What the interval must satisfy. A limit that a relative margin implies is rounded like a bound."""
    ends = row["ci_low"], row["ci_high"]
    return " and ".join(
        f"{mark} {exact(limit) if len(exact(limit)) < 9 else number(limit, limits=ends)}"
        for mark, limit in ((">", row["limit_low"]), ("<", row["limit_high"]))
        if limit is not None
    )


def p_value_of(row: Row, alpha: float, column: str = "p_value") -> str:
    return number(row[column], limits=[alpha, 2 * alpha])


def result_name(row: Row) -> str:
    return row["metric"] + (f" [{row['slice']}]" if row["slice"] else "")


def result_cells(row: Row) -> dict[str, str]:
    clustered = row["n_clusters"] and row["n_clusters"] < row["n_units"]
    return {
        "dataset": row["dataset"],
        "metric": result_name(row),
        "better": row["direction"],
        "n": f"{row['n_units']:,}" + (f" in {row['n_clusters']:,}" if clustered else ""),
        "baseline": number(row["baseline_mean"]),
        "candidate": number(row["candidate_mean"]),
        "delta": number(row["delta"], signed=True, limits=limits_of(row)),
        "interval": interval_of(row),
        "needs": requirement(row),
        "p": p_value_of(row, row["alpha"], "p_value" if row["p_adjusted"] is None else "p_adjusted"),
        "verdict": row["verdict"],
    }
