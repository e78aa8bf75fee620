"""Figures of a cut and its bounds."""

import dataclasses

import numpy as np
from matplotlib.axes import Axes

from convex_apps.core import graph_figures
from convex_apps.maxcut.data import QuadraticData
from convex_apps.maxcut.model import MaxCut
from convex_apps.maxcut.result import MaxCutResult

# The ladder solves the other relaxation, to the digits that a figure shows and only where that is quick.
LADDER_TOL = 1e-4
LADDER_NODES = {"triangle": 120, "sdp": 1000}
NAMES = {"triangle": "SDP with triangles", "sdp": "SDP"}


def graph(result: MaxCutResult, ax: Axes) -> None:
    """The rounded cut, or the assignment, on the graph."""
    found, data = result._rounded, result.data
    chosen = np.array([node in found.nodes for node in data.graph.nodes], dtype=bool)
    if isinstance(data, QuadraticData):
        labels = ("spin +1", "spin -1") if data.domain == "spin" else ("bit 1", "bit 0")
        graph_figures.chosen_nodes(ax, data.graph, chosen, labels)
        title = "An assignment of value"
    else:
        graph_figures.chosen_nodes(ax, data.edges, chosen, ("one side", "the other"), cut=True)
        title = "A cut of weight"
    ax.set_title(f"{title} {found.value:.8g}" + (", optimal" if found.optimal else ""))


def rounding(result: MaxCutResult, ax: Axes) -> None:
    """The hyperplane cuts, and the best after local search, beside the bound."""
    found = result._rounded
    draws = np.array(found.draws)
    graph_figures.rounded_values(ax, draws, found.value, result.dual_value, _quantity(result), expected=found.expected)


def ladder(result: MaxCutResult, ax: Axes) -> None:
    """The cuts found, under the bound of each relaxation. A minimization is drawn negated, so that more is better."""
    data, found, bounds = result.data, result._rounded, {}
    for relaxation, name in NAMES.items():
        if relaxation == data.relaxation:
            bounds[name] = result.dual_value
        elif data.n <= LADDER_NODES[relaxation]:
            other = MaxCut(data.graph)._with(dataclasses.replace(data, relaxation=relaxation))
            other.result_type = type(result)
            bounds[name] = other._solved(LADDER_TOL).dual_value
    values = {"hyperplane, expected": found.expected, "hyperplane, best": found.best_draw, "annealed": found.value}
    values, bounds = ({name: data.sign * value for name, value in part.items()} for part in (values, bounds))
    graph_figures.ladder(ax, values, bounds, ("" if data.sign > 0 else "minus the ") + _quantity(result))


def _quantity(result: MaxCutResult) -> str:
    return "objective" if isinstance(result.data, QuadraticData) else "weight of the cut"
