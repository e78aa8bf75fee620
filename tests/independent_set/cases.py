from math import sqrt

import networkx as nx

import convex_apps as ca
from tests.case import Case


def case(name, graph, optimum, relaxation="theta", weight=None, **details):
    return Case(name, lambda: ca.IndependentSet(graph, weight=weight, relaxation=relaxation), optimum, **details)


def hamming(length, distances):
    """Binary words, joined where they differ in one of these numbers of places."""
    words = range(2**length)
    graph = nx.empty_graph(words)
    graph.add_edges_from((u, v) for u in words for v in range(u) if (u ^ v).bit_count() in distances)
    return graph


C5 = nx.cycle_graph(5)
LOOPED = nx.Graph([(0, 1), (1, 1)])

CASES = [
    case("5-cycle", C5, sqrt(5)),
    case("5-cycle, theta prime", C5, sqrt(5), "theta_prime"),
    case("5-wheel, clique LP", nx.wheel_graph(6), 2.5, "clique_lp"),
    case("5-wheel, edge LP", nx.wheel_graph(6), 3, "edge_lp"),
    case("isolated nodes", nx.empty_graph(5), 5),
    case("isolated nodes, clique LP", nx.empty_graph(5), 5, "clique_lp"),
    case("K10", nx.complete_graph(10), 1),
    case("K10, theta prime", nx.complete_graph(10), 1, "theta_prime"),
    case("6-cycle", nx.cycle_graph(6), 3),
    case("loop", LOOPED, 1, weight=[1, 5]),
    case("loop, edge LP", LOOPED, 1, "edge_lp", weight=[1, 5]),
    case("tiny weights", C5, 1e-9 * sqrt(5), weight=[1e-9] * 5, well_scaled=False),
    case("huge weights", C5, 1e12 * sqrt(5), weight=[1e12] * 5, well_scaled=False),
    case("huge weights, edge LP", C5, 2.5e12, "edge_lp", weight=[1e12] * 5, well_scaled=False),
    case("weights of any sign", C5, 7, weight=[3, 0, 4, -2, 1]),
    case("no positive weight", C5, 0, weight=[0, -1, 0, -2, 0]),
]
