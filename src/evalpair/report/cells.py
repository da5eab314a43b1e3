"""How rows are shown in every medium, so that the terminal, Markdown and HTML agree."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from evalpair.phrases import distinct_pair, exact, listing, number, percent, span
from evalpair.rows.keys import STATUSES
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
    grouped: dict[str, dict[str, list[Row]]] = {
        key: {view: [] for view in views} for key in tables["decisions"]["comparison_id"].to_pylist()
    }
    for view in views:
        for row in tables[view].to_pylist():
            grouped[row["comparison_id"]][view].append(row)
    return list(grouped.values())


def limits_of(row: Row) -> list[float | None]:
    """What a rounded bound must stay on the right side of: each limit, as it is and as it is shown."""
    limits = [limit for end in ("limit_low", "limit_high") if (limit := row.get(end)) is not None]
    return [*limits, *(float(limit_text(limit, row)) for limit in limits), 0]


def interval_of(row: Row, limits: Sequence[float | None] | None = None) -> str:
    return span(row["ci_low"], row["ci_high"], limits or limits_of(row))


def limit_text(limit: float, row: Row) -> str:
    """A limit that a relative margin implies is rounded like a bound; a plan's own is never."""
    return exact(limit) if len(exact(limit)) < 9 else number(limit, limits=(row["ci_low"], row["ci_high"]))


def requirement(row: Row) -> str:
    limits = ((">", row["limit_low"]), ("<", row["limit_high"]))
    return " and ".join(f"{mark} {limit_text(limit, row)}" for mark, limit in limits if limit is not None)


def p_value_of(row: Row, alpha: float, column: str = "p_value") -> str:
    return number(row[column], limits=[alpha, 2 * alpha])


def result_name(row: Row) -> str:
    return row["metric"] + (f" [{row['slice']}]" if row["slice"] else "")


def result_title(row: Row) -> str:
    return f"{result_name(row)} on {row['dataset']}"


def result_cells(row: Row) -> dict[str, str]:
    clustered = row["n_clusters"] and row["n_clusters"] < row["n_units"]
    return {
        "dataset": row["dataset"],
        "metric": result_name(row),
        "better": row["direction"],
        "n": f"{row['n_units']:,}" + (f" in {row['n_clusters']:,}" if clustered else ""),
        **dict(zip(("baseline", "candidate"), distinct_pair(row["baseline_mean"], row["candidate_mean"]), strict=True)),
        "delta": number(row["delta"], signed=True, limits=limits_of(row)),
        "interval": interval_of(row),
        "needs": requirement(row),
        "p": p_value_of(row, row["alpha"], "p_value" if row["p_adjusted"] is None else "p_adjusted")
        + " (Holm)" * (row["p_adjusted"] not in (None, row["p_value"])),
        "verdict": row["verdict"],
    }


def gate_cells(row: Row) -> dict[str, str]:
    return {"gate": row["gate"], "status": DECISION_LABELS[row["status"]], "why": row["message"]}


def slice_cells(row: Row, alpha: float) -> dict[str, str]:
    return {
        "slice": f"{row['attribute']}={'(empty)' if row['value'] is None else row['value']}",
        "n": f"{row['n_units']:,}",
        "delta": number(row["delta"], signed=True),
        "interval": interval_of(row),
        "Holm p": p_value_of(row, alpha, "p_adjusted"),
        "share of change": percent(row["share_of_change"]),
        "note": _slice_note(row) if row["against_the_mean"] else "",
    }


def _slice_note(row: Row) -> str:
    is_measurable = row["ci_low"] is not None and not row["ci_low"] <= 0 <= row["ci_high"]
    return "worse, which the mean hides" if is_measurable else "may be worse, against the mean"


def cost_cells(row: Row) -> dict[str, str]:
    bounds = [percent(row[end], signed=True) for end in ("relative_low", "relative_high")]
    return {
        "dataset": row["dataset"],
        "measure": row["measure"].replace("_", " "),
        "baseline": number(row["baseline_value"]),
        "candidate": number(row["candidate_value"]),
        "interval of the change": interval_of(row),
        "relative change": percent(row["relative_change"], signed=True)
        + f" [{', '.join(bounds)}]" * ("n/a" not in bounds),
        "units unknown (baseline, candidate)": f"{row['baseline_unknown']:,}, {row['candidate_unknown']:,}",
    }


def treatment_cells(row: Row, result: Row) -> dict[str, str]:
    return {
        "treatment": row["treatment"] + " (decides)" * row["decides"],
        "n": number(row["n_units"]),
        "delta": number(row["delta"], signed=True, limits=limits_of(result)),
        "interval": interval_of(row, limits_of(result)),
        "verdict": row["verdict"] or "can't be scored",
    }


def status_counts(row: Row) -> str:
    def rows_of(side: str) -> str:
        return listing([f"{size:,} {status}" for status in STATUSES if (size := row[f"{side}_{status}"])])

    return f"Baseline rows: {rows_of('baseline')}. Candidate rows: {rows_of('candidate')}."


def queue_cells(row: Row) -> dict[str, str]:
    def value(side: str) -> str:
        status = row[f"{side}_status"]
        other = row["candidate_value" if side == "baseline" else "baseline_value"]
        return number(row[f"{side}_value"], limits=[other]) + f" ({status})" * (status not in (None, "ok"))

    return {
        "rank": str(row["rank"]),
        "unit": row["unit_id"],
        "cluster": row["cluster"] or "",
        "reason": row["reason"].replace("_", " "),
        "baseline": value("baseline"),
        "candidate": value("candidate"),
        "share": percent(row["share_of_change"]),
        "new": {True: "yes", False: "no", None: ""}[row["is_new"]],
    }


def timestamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
