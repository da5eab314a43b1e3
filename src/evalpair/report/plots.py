"""The report's figures. Shape and wording repeat whatever colour says."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from evalpair.phrases import number
from evalpair.report.canvas import AMBER, BLUE, FAINT, GREEN, INK, MUTED, RED, as_svg, axes, label
from evalpair.report.cells import DECISION_LABELS, interval_of, limit_text, result_cells
from evalpair.report.dossier import Dossier
from evalpair.tables import Row

_MARKS = {"pass": ("o", GREEN), "fail": ("X", RED), "inconclusive": ("D", AMBER), None: ("s", MUTED)}
SMALL = 4.6, 2.3


@as_svg
def forest(dossier: Dossier, names: Sequence[str]) -> Axes:
    """Metrics have their own units, so each is scaled to fill the width, around one zero line."""
    results = dossier.results[: len(names)]
    others = {row["result_id"]: _other_treatments(dossier, row) for row in results}
    plot = axes(9.8, 0.48 * len(results) + 0.35, left=2.5, right=3.3, bottom=0.05, top=0.3)
    plot.set_axis_off()
    plot.set(xlim=(-1.1, 1.1), ylim=(len(results) - 0.5, -0.5))
    plot.axvline(0, color=INK, linewidth=0.8)
    for place, text, side in ((-1.1, "← worse", "left"), (0, "0", "center"), (1.1, "better →", "right")):
        plot.text(place, -0.6, text, color=MUTED, ha=side)
    reach: dict[str, float] = {}
    for row in results:
        ends = [abs(row[name] or 0) for name in ("delta", "ci_low", "ci_high", "limit_low", "limit_high")]
        ends += [abs(other[end]) for other in others[row["result_id"]] for end in ("ci_low", "ci_high")]
        reach[row["metric"]] = max(reach.get(row["metric"], 0), *ends)
    for line, (row, name) in enumerate(zip(results, names, strict=True)):
        scale = (1 if row["direction"] == "higher" else -1) / (reach[row["metric"]] or 1)
        marker, colour = _MARKS[dossier.status(row)]
        unmet = [
            gate
            for gate in dossier.of("gates", row)
            if gate["kind"] in ("floor", "ceiling") and gate["status"] != "pass"
        ]
        note = "".join(f"; {gate['kind']}: {gate['status']}" for gate in unmet) or f"; {row['direction']} is better"
        for offset, other in zip((-0.16, -0.27), others[row["result_id"]], strict=False):
            plot.plot(
                [other["ci_low"] * scale, other["ci_high"] * scale], [line + offset] * 2, color=colour, linewidth=0.8
            )
        plot.text(-1.15, line, label(name), ha="right", va="center", color=INK)
        plot.text(1.15, line - 0.04, f"{result_cells(row)['delta']}  {interval_of(row)}", color=INK)
        plot.text(1.15, line + 0.36, row["verdict"] + note, color=MUTED, size=8)
        for limit in filter(None, (row["limit_low"], row["limit_high"])):
            plot.plot([limit * scale] * 2, [line - 0.3, line + 0.2], color=INK, linewidth=1.2, linestyle=(0, (2, 1)))
            plot.text(
                limit * scale,
                line + 0.45,
                f"limit {limit_text(limit, row)}",
                ha="right" if limit * scale > 0.7 else "center",
                color=MUTED,
                size=7.5,
            )
        if row["ci_low"] is not None:
            plot.plot(
                [row["ci_low"] * scale, row["ci_high"] * scale],
                [line, line],
                color=colour,
                linewidth=2.5,
                solid_capstyle="butt",
            )
        if row["delta"] is not None:
            plot.plot(row["delta"] * scale, line, marker, color=colour, markersize=7)
    return plot


def _other_treatments(dossier: Dossier, result: Row) -> list[Row]:
    rows = dossier.of("sensitivity", result) if result["n_missing"] else []
    return [
        row for row in rows if row["decides"] and row["treatment"] != result["on_missing"] and row["ci_low"] is not None
    ]


@as_svg
def histogram(bins: Sequence[Row], height: str, axis_label: str, observed: float, word: str) -> Axes:
    plot = axes(*SMALL, left=0.2 if height == "probability" else 0.6)
    edges = [*(row["bin_low"] for row in bins), bins[-1]["bin_high"]]
    plot.stairs([row[height] for row in bins], edges, fill=True, color=FAINT if height == "probability" else BLUE)
    plot.axvline(observed, color=INK, linestyle="--", linewidth=1.2)
    side = "right" if observed > 0 else "left"
    plot.text(observed, 1.03, f"{word} {number(observed, signed=True)}", transform=plot.get_xaxis_transform(), ha=side)
    plot.set_xlabel(axis_label)
    if height == "probability":
        plot.yaxis.set_visible(False)
        plot.spines["left"].set_visible(False)
    return plot


@as_svg
def contributions(names: Sequence[str], values: Sequence[float], are_losses: Sequence[bool], axis_label: str) -> Axes:
    plot = axes(SMALL[0], 0.2 * len(names) + 0.65, left=1.75, right=0.35, top=0.1)
    bars = plot.barh(range(len(names)), values, color=[RED if is_loss else BLUE for is_loss in are_losses], height=0.7)
    for line, (bar, name, is_loss) in enumerate(zip(bars, names, are_losses, strict=True)):
        bar.set(hatch="///" * is_loss, edgecolor="white", linewidth=0)
        plot.text(-0.02, line, label(name, 24), transform=plot.get_yaxis_transform(), ha="right", va="center", size=8.5)
    plot.axvline(0, color=INK, linewidth=0.8)
    plot.yaxis.set_visible(False)
    plot.set(ylim=(len(names) - 0.5, -0.5), xlabel=axis_label)
    return plot


@as_svg
def cost_against_quality(cost: Row, result: Row) -> Axes:
    plot = axes(SMALL[0], 2.6, left=0.8, right=0.3)
    before, after = ((cost[f"{side}_value"], result[f"{side}_mean"]) for side in ("baseline", "candidate"))
    plot.plot(*zip(before, after, strict=True), color=FAINT, linewidth=1)
    if result["ci_low"] is not None:
        plot.plot([after[0]] * 2, [before[1] + result["ci_low"], before[1] + result["ci_high"]], color=BLUE)
    for limit in filter(None, (result["limit_low"], result["limit_high"])):
        plot.axhline(before[1] + limit, color=INK, linewidth=1, linestyle=(0, (2, 1)))
        plot.text(
            1, before[1] + limit, "limit", transform=plot.get_yaxis_transform(), ha="right", va="bottom", color=MUTED
        )
    for point, name, marker, colour in ((before, "baseline", "s", MUTED), (after, "candidate", "o", BLUE)):
        plot.plot(*point, marker, color=colour)
        plot.annotate(name, point, (6, 5 if name == "baseline" else -12), textcoords="offset points", color=colour)
    plot.margins(y=0.15)
    widest = max(before[0], after[0]) or 1
    plot.set(
        xlim=(0, 1.3 * widest),
        xlabel=f"{cost['measure'].replace('_', ' ')} on {label(cost['dataset'], 24)}",
        ylabel=label(result["metric"], 26),
    )
    return plot


@as_svg
def over_time(decisions: Sequence[Row], results: Sequence[Row]) -> Axes:
    """One gate's interval for each candidate, in the order of judging."""
    plot = axes(9.8, 3.6, left=0.9, bottom=1.5)
    plot.axhline(0, color=INK, linewidth=0.8)
    for place, (decision, row) in enumerate(zip(decisions, results, strict=True)):
        marker, colour = _MARKS.get(decision["decision"], _MARKS[None])
        for limit in filter(None, (row["limit_low"], row["limit_high"])):
            plot.plot([place - 0.5, place + 0.5], [limit] * 2, color=INK, linewidth=1, linestyle=(0, (2, 1)))
        if row["ci_low"] is not None:
            plot.plot([place] * 2, [row["ci_low"], row["ci_high"]], color=colour, linewidth=2)
        plot.plot(place, row["delta"], marker, color=colour)
        name = (
            f"{DECISION_LABELS[decision['decision']][0]} {label(decision['candidate'], 20)}, "
            f"{decision['created_at']:%b %d}"
        )
        plot.text(
            place,
            -0.04,
            name,
            transform=plot.get_xaxis_transform(),
            rotation=40,
            ha="right",
            va="top",
            rotation_mode="anchor",
            size=8.5,
        )
    plot.xaxis.set_visible(False)
    plot.set(xlim=(-1, len(results)), ylabel=label(f"delta in {results[0]['metric']}", 26))
    return plot
