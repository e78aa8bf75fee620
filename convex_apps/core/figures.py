"""The one style of all figures, and the views that every result has."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.lazy import resolve

if TYPE_CHECKING:
    from convex_apps.core.compare import Row
    from convex_apps.core.result import Result

# Okabe and Ito's palette. Colour never carries meaning alone: markers, dashes or widths repeat it.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GREY, INK = "#9A9A9A", "#222222"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)))
PANEL = (4.8, 4.0)  # inches

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS) + cycler(linestyle=DASHES),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.fontsize": 8.5,
    "legend.framealpha": 0.9,
}


@contextmanager
def panels(count: int = 1) -> Iterator[list[Axes]]:
    """Axes side by side on a new figure, in rows of at most three; draw inside the block to get the style."""
    from matplotlib import pyplot

    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    with mpl.rc_context(STYLE):
        figure = pyplot.figure(figsize=(PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
        try:
            yield [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
        except BaseException:
            pyplot.close(figure)
            raise


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def three_dimensional(ax: Axes) -> Any:
    """Three-dimensional axes in the place of `ax`."""
    if ax.name == "3d":
        return ax
    solid = figure_of(ax).add_subplot(ax.get_subplotspec(), projection="3d")
    ax.set_visible(False)
    return solid


def literal(name: object) -> str:
    """A user's name as a label, which Matplotlib then does not take for mathematics."""
    return str(name).replace("$", r"\$")


def draw(result: Result[Any, Any], views: Sequence[str], ax: Axes | None) -> Figure:
    """Each view is a function `(result, ax) -> None`."""
    known = result.views | {"history": "core.figures:history"}
    for view in views:
        if not isinstance(view, str) or view not in known:
            raise unknown("view", view, known)
    if ax is not None:
        if len(views) > 1:
            raise InputError("One ax holds one view; name only one, or leave ax out.")
        with mpl.rc_context(STYLE):
            resolve(known[views[0]])(result, ax)
        return figure_of(ax)
    with panels(len(views)) as axes:
        for view, each in zip(views, axes, strict=True):
            resolve(known[view])(result, each)
    return figure_of(axes[0])


def history(result: Result[Any, Any], ax: Axes) -> None:
    """The gap at each step of the solve."""
    for proved, label, style in ((False, "solver's estimate", "--"), (True, "proved", "o")):
        steps = [(k, s.gap) for k, s in enumerate(result.history, 1) if s.proved == proved and 0 < s.gap < math.inf]
        if steps:
            ax.plot(*zip(*steps, strict=True), style, color=BLUE if proved else RED, markersize=4, label=label)
    ax.axhline(result.certificate.tol, color=GREY, linestyle=":", label="tolerance")
    ax.set(yscale="log", xlabel="step", ylabel="relative gap", title="The gap closing")
    ax.legend()


def claims(rows: Sequence[Row], ax: Axes) -> None:
    """A line for each row of a comparison: its proved interval, and a mark at its claimed value."""
    lower, upper = max(row.lower for row in rows), min(row.upper for row in rows)
    shown = [v for row in rows for v in (row.claimed, row.lower, row.upper) if math.isfinite(v)] or [0.0]
    for k, row in enumerate(rows):
        ends = (max(row.lower, min(shown)), min(row.upper, max(shown)))
        ax.plot(ends, (k, k), "|-", color=BLUE, markersize=9, label="proved bounds")
        if math.isfinite(row.claimed):
            style = ("o", GREEN, "claim, confirmed") if row.optimal else ("X", RED, "claim, not confirmed")
            ax.plot(row.claimed, k, style[0], color=style[1], markersize=7, label=style[2])
    if math.isfinite(upper - lower):
        ax.axvline((lower + upper) / 2, color=GREY, linestyle=":", zorder=0)
    names = [f"{row.solver}, {row.form}" + f"\nsays {row.status}" * bool(row.status) for row in rows]
    ax.set_yticks(range(len(rows)), names, fontsize=7.5)
    ax.set(xlabel="objective value", title="Claimed and proved", ylim=(len(rows) + 1.3, -0.6))
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    ax.legend(handles.values(), handles, loc="lower left", fontsize=7.5)
