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
    Case("only negative weights", lambda: ca.MaxCut(cycle(-1, -2, -3)), 0),
    Case("isolated nodes", lambda: ca.MaxCut(nx.union(nx.complete_graph(3), nx.empty_graph("ab"))), 9 / 4),
    Case("no edges", lambda: ca.MaxCut(nx.empty_graph(3)), 0),
    Case("5-cycle with triangles", lambda: ca.MaxCut(nx.cycle_graph(5), relaxation="triangle"), 4),
    Case("K5 with triangles", lambda: ca.MaxCut(nx.complete_graph(5), relaxation="triangle"), 25 / 4),
    Case("separated triangles", lambda: ca.MaxCut(nx.cycle_graph(13), relaxation="triangle"), 12),
    Case("frustrated spins", lambda: ca.Ising(nx.complete_graph(3)), -3 / 2),
    Case("spins in a field", lambda: ca.Ising({("a", "b"): 2}, {"a": -1, "c": 0.5}, sense="max"), 3.5),
    Case("least QUBO", lambda: ca.QUBO([[-1, 3], [0, -2]], relaxation="triangle"), -2),
    Case("greatest QUBO", lambda: ca.QUBO([[1, 2], [2, 1]], sense="max"), 6),
]
