"""The figures that explain a result, and a plan's trend. Colour is never the only signal."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from evalpair.phrases import number
from evalpair.plan.names import metric_title
from evalpair.report.canvas import BLUE, FAINT, INK, LIMIT_DASHES, MARKS, MUTED, RED, as_svg, axes, label
from evalpair.report.cells import DECISION_LABELS
from evalpair.rows.comparison import (
    CostRow,
    DeltaBinRow,
    NullBinRow,
    ResultRow,
)
from evalpair.rows.ledger import DecisionRow

SMALL = 4.6, 2.3
NARROW_CANDIDATES = 8


@as_svg
def null_histogram(bins: Sequence[NullBinRow], observed: float) -> Axes:
    plot = axes(*SMALL, left=0.2)
    plot.stairs([row["probability"] for row in bins], _bin_edges(bins), fill=True, color=FAINT)
    _mark_delta(plot, observed, "observed")
    plot.set_xlabel("delta under sign flips")
    plot.yaxis.set_visible(False)
    plot.spines["left"].set_visible(False)
    return plot


@as_svg
def delta_histogram(bins: Sequence[DeltaBinRow], mean: float) -> Axes:
    plot = axes(*SMALL, left=0.6)
    plot.stairs([row["n_units"] for row in bins], _bin_edges(bins), fill=True, color=BLUE)
    _mark_delta(plot, mean, "mean")
    plot.set_xlabel("delta of each unit")
    return plot


def _bin_edges(bins: Sequence[NullBinRow | DeltaBinRow]) -> list[float]:
    return [*(row["bin_low"] for row in bins), bins[-1]["bin_high"]]


def _mark_delta(plot: Axes, delta: float, name: str) -> None:
    plot.axvline(delta, color=INK, linestyle="--", linewidth=1.2)
    side = "right" if delta > 0 else "left"
    plot.text(delta, 1.03, f"{name} {number(delta, signed=True)}", transform=plot.get_xaxis_transform(), ha=side)


@as_svg
def contributions(names: Sequence[str], values: Sequence[float], are_losses: Sequence[bool], axis_label: str) -> Axes:
    plot = axes(SMALL[0], 0.2 * len(names) + 0.65, left=1.75, right=0.35, top=0.1)
    bars = plot.barh(range(len(names)), values, color=[RED if is_loss else BLUE for is_loss in are_losses], height=0.7)
    for line, (bar, name, is_loss) in enumerate(zip(bars, names, are_losses, strict=True)):
        bar.set(hatch="///" if is_loss else "", edgecolor="white", linewidth=0)
        plot.text(-0.02, line, label(name, 24), transform=plot.get_yaxis_transform(), ha="right", va="center", size=8.5)
    plot.axvline(0, color=INK, linewidth=0.8)
    plot.yaxis.set_visible(False)
    plot.set(ylim=(len(names) - 0.5, -0.5), xlabel=axis_label)
    return plot


@as_svg
def cost_against_quality(cost: CostRow, result: ResultRow) -> Axes:
    plot = axes(SMALL[0], 2.6, left=0.8, right=0.3)
    before = cost["baseline_value"], result["baseline_mean"]
    after = cost["candidate_value"], result["candidate_mean"]
    plot.plot(*zip(before, after, strict=True), color=FAINT, linewidth=1)
    if result["ci_low"] is not None:
        plot.plot([after[0]] * 2, [before[1] + result["ci_low"], before[1] + result["ci_high"]], color=BLUE)
    for limit in filter(None, (result["limit_low"], result["limit_high"])):
        plot.axhline(before[1] + limit, color=INK, linewidth=1, linestyle=LIMIT_DASHES)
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
        ylabel=label(metric_title(result["metric"], result["statistic"]), 26),
    )
    return plot


@as_svg
def over_time(decisions: Sequence[DecisionRow], results: Sequence[ResultRow], *, narrow: bool) -> Axes:
    """One gate's interval for each candidate, in the order of judging. A `narrow` figure has the latest few."""
    if narrow:
        decisions, results = decisions[-NARROW_CANDIDATES:], results[-NARROW_CANDIDATES:]
    plot = axes(3.7 if narrow else 9.8, 3.6, left=0.9, bottom=1.5)
    plot.axhline(0, color=INK, linewidth=0.8)
    for place, (decision, row) in enumerate(zip(decisions, results, strict=True)):
        marker, colour = MARKS.get(decision["decision"], MARKS[None])
        for limit in filter(None, (row["limit_low"], row["limit_high"])):
            plot.plot([place - 0.5, place + 0.5], [limit] * 2, color=INK, linewidth=1, linestyle=LIMIT_DASHES)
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
