"""The report's first figure: each result's interval against zero and its limits."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from evalpair.plan.names import metric_title
from evalpair.report.canvas import INK, LIMIT_DASHES, MARKS, MUTED, as_svg, axes, label
from evalpair.report.cells import interval_of, limit_text, result_cells
from evalpair.report.comparison_rows import rows_of_result
from evalpair.report.dossier import Dossier
from evalpair.rows.comparison import (
    ResultRow,
    SensitivityRow,
)

LONGEST_NAME = 40


@as_svg
def forest(dossier: Dossier, results: Sequence[ResultRow], *, narrow: bool) -> Axes:
    """Metrics have their own units, so each is scaled to fill the width, around one zero line.

    A `narrow` figure, for phones, has the words above each bar and not beside it.
    """
    has_several_datasets = len({row["dataset"] for row in dossier.results}) > 1
    row_height, width, left, right = (2.4, 3.7, 0.05, 0.05) if narrow else (1, 9.8, 3.3, 2.7)
    plot = axes(width, 0.48 * row_height * len(results) + 0.35, left=left, right=right, bottom=0.05, top=0.3)
    plot.set_axis_off()
    top = 0.5 - row_height
    plot.set(xlim=(-1.1, 1.1), ylim=(top + row_height * len(results), top))
    for place, text, side in ((-1.1, "← worse", "left"), (0, "0", "center"), (1.1, "better →", "right")):
        plot.text(place, top - 0.1, text, color=MUTED, ha=side)
    lines = [row_height * position for position in range(len(results))]
    plot.vlines([0] * len(lines), [line - 0.5 for line in lines], [line + 0.5 for line in lines], INK, linewidth=0.8)
    others = [_other_treatments(dossier, row) for row in results]
    extent: dict[str, float] = {}
    for row, treatments in zip(results, others, strict=True):
        ends = [
            abs(end or 0) for end in (row["delta"], row["ci_low"], row["ci_high"], row["limit_low"], row["limit_high"])
        ]
        ends += [abs(end) for other in treatments for end in (other["ci_low"], other["ci_high"])]
        metric = metric_title(row["metric"], row["statistic"])
        extent[metric] = max(extent.get(metric, 0), *ends)
    for line, row, treatments in zip(lines, results, others, strict=True):
        metric = metric_title(row["metric"], row["statistic"])
        scale = (1 if row["direction"] == "higher" else -1) / (extent[metric] or 1)
        _draw_bars(plot, line, scale, row, treatments, dossier.status(row))
        numbers, verdict = f"{result_cells(row)['delta']}  {interval_of(row)}", _verdict(dossier, row)
        metric = label(metric, LONGEST_NAME)
        dataset = row["dataset"] if has_several_datasets else None
        scope = label(", ".join(filter(None, [dataset, row["slice"]])), LONGEST_NAME + 10)
        if narrow:
            texts = [(metric, INK, 9.5), (scope, MUTED, 8), (numbers, INK, 9.5), (verdict, MUTED, 8)]
            for place, (text, colour, size) in enumerate(reversed([entry for entry in texts if entry[0]])):
                plot.text(-1.1, line - 0.58 - 0.3 * place, text, color=colour, size=size)
        else:
            for place, side, first, second in ((-1.15, "right", metric, scope), (1.15, "left", numbers, verdict)):
                plot.text(place, line + (-0.04 if second else 0.1), first, ha=side, color=INK)
                plot.text(place, line + 0.3, second, ha=side, color=MUTED, size=8)
    return plot


def _draw_bars(
    plot: Axes, line: float, scale: float, row: ResultRow, others: Sequence[SensitivityRow], status: str | None
) -> None:
    marker, colour = MARKS[status]
    for limit in filter(None, (row["limit_low"], row["limit_high"])):
        place = limit * scale
        plot.plot([place] * 2, [line - 0.3, line + 0.2], color=INK, linewidth=1.2, linestyle=LIMIT_DASHES)
        # The label runs away from whichever is closer: the zero line or the edge.
        outwards, inwards = ("left", "right") if place > 0 else ("right", "left")
        side = outwards if abs(place) < 0.55 else inwards
        plot.text(place, line + 0.45, f"limit {limit_text(limit, row)}", ha=side, color=MUTED, size=7.5)
    bars: list[ResultRow | SensitivityRow] = [row, *others]
    for bar, offset, thickness in zip(bars, (0, -0.16, -0.27), (2.5, 0.8, 0.8), strict=False):
        if bar["ci_low"] is not None:
            ends = [bar["ci_low"] * scale, bar["ci_high"] * scale]
            plot.plot(ends, [line + offset] * 2, color=colour, linewidth=thickness, solid_capstyle="butt")
    if row["delta"] is not None:
        plot.plot(row["delta"] * scale, line, marker, color=colour, markersize=7)


def _verdict(dossier: Dossier, result: ResultRow) -> str:
    unmet = [
        f"{gate['kind']}: {gate['status']}"
        for gate in rows_of_result(dossier.views["gates"], result)
        if gate["kind"] in ("floor", "ceiling") and gate["status"] != "pass"
    ]
    return "; ".join([result["verdict"], *(unmet or [f"{result['direction']} is better"])])


def _other_treatments(dossier: Dossier, result: ResultRow) -> list[SensitivityRow]:
    rows = rows_of_result(dossier.views["sensitivity"], result) if result["n_missing"] else []
    return [
        row for row in rows if row["decides"] and row["treatment"] != result["on_missing"] and row["ci_low"] is not None
    ]
