"""How rows are shown in every medium, so that the terminal, Markdown and HTML agree."""

from datetime import datetime
from typing import cast

from evalpair.phrases import distinct_pair, exact, listing, number, percent, span
from evalpair.plan.names import metric_title
from evalpair.report.comparison_rows import ComparisonRows
from evalpair.rows.comparison import CostRow, GateRow, QueueRow, ResultRow, SensitivityRow, SliceRow
from evalpair.rows.ledger import SignedDecisionRow
from evalpair.tables import Tables

# Each label has a symbol and a word, so that colour is never the only signal.
DECISION_LABELS = {
    "pass": "✓ PASS",
    "fail": "✗ FAIL",
    "inconclusive": "? INCONCLUSIVE",
    "not_comparable": "≠ NOT COMPARABLE",
}


def by_comparison(tables: Tables) -> list[ComparisonRows]:
    """Splits the tables into each comparison's rows."""
    views = [view for view in tables if view != "deltas"]
    grouped: dict[str, dict[str, list[object]]] = {
        key: {view: [] for view in views} for key in tables["decisions"]["comparison_id"].to_pylist()
    }
    for view in views:
        for row in tables[view].to_pylist():
            grouped[row["comparison_id"]][view].append(row)
    return cast(list[ComparisonRows], list(grouped.values()))  # the tables' schemas come from the row types


def limits_of(row: ResultRow) -> list[float | None]:
    """The values that rounding must not carry a bound across: zero, and each limit both exact and as shown."""
    limits = [limit for limit in (row["limit_low"], row["limit_high"]) if limit is not None]
    return [*limits, *(float(limit_text(limit, row)) for limit in limits), 0]


def interval_of(row: ResultRow) -> str:
    return span(row["ci_low"], row["ci_high"], limits_of(row))


def limit_text(limit: float, row: ResultRow) -> str:
    """Shows a short limit exactly. A long one, as a relative margin gives, is rounded like a bound."""
    return exact(limit) if len(exact(limit)) < 9 else number(limit, limits=(row["ci_low"], row["ci_high"]))


def requirement(row: ResultRow) -> str:
    limits = ((">", row["limit_low"]), ("<", row["limit_high"]))
    return " and ".join(f"{mark} {limit_text(limit, row)}" for mark, limit in limits if limit is not None)


def p_value_text(p_value: float | None, alpha: float) -> str:
    return number(p_value, limits=[alpha, 2 * alpha])


def result_name(row: ResultRow) -> str:
    return metric_title(row["metric"], row["statistic"]) + (f" [{row['slice']}]" if row["slice"] else "")


def result_title(row: ResultRow) -> str:
    return f"{result_name(row)} on {row['dataset']}"


def result_cells(row: ResultRow) -> dict[str, str]:
    clustered = row["n_clusters"] and row["n_clusters"] < row["n_units"]
    baseline, candidate = distinct_pair(row["baseline_mean"], row["candidate_mean"])
    if row["p_adjusted"] in (None, row["p_value"]):
        p_value = p_value_text(row["p_value"], row["alpha"])
    else:
        p_value = f"{p_value_text(row['p_adjusted'], row['alpha'])} (Holm)"
    return {
        "dataset": row["dataset"],
        "metric": result_name(row),
        "better": row["direction"],
        "n": f"{row['n_units']:,}" + (f" in {row['n_clusters']:,}" if clustered else ""),
        "baseline": baseline,
        "candidate": candidate,
        "delta": number(row["delta"], signed=True, limits=limits_of(row)),
        "interval": interval_of(row),
        "needs": requirement(row),
        "p": p_value,
        "verdict": row["verdict"],
    }


def gate_cells(row: GateRow) -> dict[str, str]:
    return {"gate": row["gate"], "status": DECISION_LABELS[row["status"]], "why": row["message"]}


def slice_cells(row: SliceRow, alpha: float) -> dict[str, str]:
    return {
        "slice": f"{row['attribute']}={'(empty)' if row['value'] is None else row['value']}",
        "n": f"{row['n_units']:,}",
        "delta": number(row["delta"], signed=True),
        "interval": span(row["ci_low"], row["ci_high"], [0]),
        "Holm p": p_value_text(row["p_adjusted"], alpha),
        "share of change": percent(row["share_of_change"]),
        "note": _slice_note(row) if row["against_the_mean"] else "",
    }


def _slice_note(row: SliceRow) -> str:
    is_measurable = row["ci_low"] is not None and not row["ci_low"] <= 0 <= row["ci_high"]
    return "worse, which the mean hides" if is_measurable else "may be worse, against the mean"


def cost_cells(row: CostRow) -> dict[str, str]:
    relative_change = percent(row["relative_change"], signed=True)
    bounds = [percent(end, signed=True) for end in (row["relative_low"], row["relative_high"])]
    if "n/a" not in bounds:
        relative_change += f" [{', '.join(bounds)}]"
    return {
        "dataset": row["dataset"],
        "measure": row["measure"].replace("_", " "),
        "baseline": number(row["baseline_value"]),
        "candidate": number(row["candidate_value"]),
        "interval of the change": span(row["ci_low"], row["ci_high"], [0]),
        "relative change": relative_change,
        "units unknown (baseline, candidate)": f"{row['baseline_unknown']:,}, {row['candidate_unknown']:,}",
    }


def treatment_cells(row: SensitivityRow, result: ResultRow) -> dict[str, str]:
    return {
        "treatment": f"{row['treatment']} (decides)" if row["decides"] else row["treatment"],
        "n": number(row["n_units"]),
        "delta": number(row["delta"], signed=True, limits=limits_of(result)),
        "interval": span(row["ci_low"], row["ci_high"], limits_of(result)),
        "verdict": row["verdict"] or "can't be scored",
    }


def status_counts(row: SensitivityRow) -> str:
    baseline, candidate = (
        listing([f"{size:,} {status}" for status, size in counts.items() if size]) for counts in rows_by_status(row)
    )
    return f"Baseline rows: {baseline}. Candidate rows: {candidate}."


def rows_by_status(row: SensitivityRow) -> tuple[dict[str, int], dict[str, int]]:
    """How many rows have each status, for the baseline and for the candidate."""
    baseline = {
        "ok": row["baseline_ok"],
        "ungraded": row["baseline_ungraded"],
        "error": row["baseline_error"],
        "timeout": row["baseline_timeout"],
    }
    candidate = {
        "ok": row["candidate_ok"],
        "ungraded": row["candidate_ungraded"],
        "error": row["candidate_error"],
        "timeout": row["candidate_timeout"],
    }
    return baseline, candidate


def queue_cells(row: QueueRow) -> dict[str, str]:
    def value_text(value: float | None, other_value: float | None, status: str | None) -> str:
        text = number(value, limits=[other_value])
        return text if status in (None, "ok") else f"{text} ({status})"

    return {
        "rank": str(row["rank"]),
        "unit": row["unit_id"],
        "cluster": row["cluster"] or "",
        "reason": row["reason"].replace("_", " "),
        "baseline": value_text(row["baseline_value"], row["candidate_value"], row["baseline_status"]),
        "candidate": value_text(row["candidate_value"], row["baseline_value"], row["candidate_status"]),
        "share": percent(row["share_of_change"]),
        "new": {True: "yes", False: "no", None: ""}[row["is_new"]],
    }


def timestamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def signature_line(row: SignedDecisionRow, shown_on: str | None = None) -> str:
    """`shown_on` is the id of the comparison whose report holds the line."""
    where = f", on comparison {row['comparison_id']}" if shown_on not in (None, row["comparison_id"]) else ""
    how = (
        f", overriding the decision {row['decision']}"
        if row["action"] == "adopted" and row["decision"] != "pass"
        else ""
    )
    line = f"{row['action'].capitalize()} by {row['signed_by']} at {timestamp(row['created_at'])}{where}{how}"
    line += f": {row['reason'].rstrip('.')}."
    if row["disagrees"] and row["decision_now"]:
        return f"{line} Later evidence disagrees: the decision is now {row['decision_now']}."
    return f"{line} The decision that was signed is no longer in force." if row["disagrees"] else line
