from math import sqrt

import networkx as nx

import convex_apps as ca
from tests.case import Case


def cycle(*weights):
    n = len(weights)
    return nx.Graph([(k, (k + 1) % n, {"weight": w}) for k, w in enumerate(weights)])


def looped():
    graph = nx.cycle_graph(4)
    graph.add_edge(0, 0, weight=5)
    return graph


CASES = [
    Case("5-cycle", lambda: ca.MaxCut(nx.cycle_graph(5)), (25 + 5 * sqrt(5)) / 8),
    Case("tiny weights", lambda: ca.MaxCut(cycle(*[1e-9] * 6)), 6e-9, well_scaled=False),
    Case("huge weights", lambda: ca.MaxCut(cycle(*[1e12] * 6)), 6e12, well_scaled=False),
    Case("loop", lambda: ca.MaxCut(looped()), 4),
    Case("multigraph", lambda: ca.MaxCut(nx.MultiGraph([(0, 1)] * 3 + [(1, 2)])), 4),
    Case("arcs", lambda: ca.MaxCut(nx.DiGraph([(1, 0), (2, 0), (3, 0)])), 3),
    Case("negative weights", lambda: ca.MaxCut(cycle(1, -1, -1, -1)), sqrt(2) - 1),
]
