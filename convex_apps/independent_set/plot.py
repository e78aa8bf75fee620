"""Figures of an independent set and its bounds."""

import numpy as np
from matplotlib.axes import Axes

from convex_apps.core import graph_figures
from convex_apps.independent_set.model import IndependentSet
from convex_apps.independent_set.result import NAMES, IndependentSetResult

# The ladder solves the other relaxations, to the digits that a figure shows and only where that is quick.
LADDER_TOL = 1e-4
LADDER_NODES = {"theta_prime": 300, "theta": 300, "clique_lp": 5000, "edge_lp": 100_000}


def graph(result: IndependentSetResult, ax: Axes) -> None:
    """The rounded set on the graph."""
    found, data = result.round(), result.data
    chosen = np.array([node in found.nodes for node in data.graph.nodes], dtype=bool)
    graph_figures.chosen_nodes(ax, data.graph, chosen, ("in the set", "left out"))
    ax.set_title(f"An independent set of weight {found.value:.6g}" + (", optimal" if found.optimal else ""))


def rounding(result: IndependentSetResult, ax: Axes) -> None:
    """The sets drawn from the relaxation, and the best after local search, under the bound."""
    found = result.round()
    graph_figures.rounded_values(ax, np.array(found.draws), found.value, result.certificate.upper, "weight of the set")


def ladder(result: IndependentSetResult, ax: Axes) -> None:
    """The rounded set under the upper bound of each relaxation."""
    data, bounds = result.data, {}
    for relaxation, name in NAMES.items():
        if relaxation == data.relaxation:
            bounds[name] = result.certificate.upper
        elif data.n <= LADDER_NODES[relaxation]:
            other = IndependentSet(data.graph, weight=data.gains, relaxation=relaxation)
            bounds[name] = other._solved(LADDER_TOL).certificate.upper
    graph_figures.ladder(ax, {"best set found": result.round().value}, bounds, "weight")
