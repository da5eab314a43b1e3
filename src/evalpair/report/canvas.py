"""Matplotlib figures as inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from evalpair.report.terminal import printable

INK, MUTED, FAINT, BLUE, GREEN, RED, AMBER = (
    "#1c2330",
    "#5a6475",
    "#c3c9d4",
    "#3566a8",
    "#17704a",
    "#b3261e",
    "#8a5a00",
)
MARKS = {"pass": ("o", GREEN), "fail": ("X", RED), "inconclusive": ("D", AMBER), None: ("s", MUTED)}
LIMIT_DASHES = 0, (2, 1)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "svg.hashsalt": "evalpair",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
Arguments = ParamSpec("Arguments")


def axes(
    width: float, height: float, left: float = 0.2, right: float = 0.2, bottom: float = 0.5, top: float = 0.25
) -> Axes:
    """Sizes are in inches. Fixed margins save laying the figure out twice."""
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    plot = Figure((width, height)).add_axes(box)
    plot.locator_params(nbins=4)
    for axis in (plot.xaxis, plot.yaxis):  # a multiplier in the corner would be easy to miss
        axis.set_major_formatter("{x:.6g}")
    return plot


def label(text: object, longest: int = 34) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest // 2 - 1]}…{line[-(longest // 2) :]}"


def as_svg(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def render(*arguments: Arguments.args, **options: Arguments.kwargs) -> Markup:
        stream = io.StringIO()
        with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # the browser has the missing glyphs
            figure: Any = draw(*arguments, **options).figure
            FigureCanvasSVG(figure).print_svg(stream, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        svg = stream.getvalue()
        return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))  # ids would clash between figures

    return render
