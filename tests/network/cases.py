import math
from functools import partial

import mpmath
import networkx as nx
import numpy as np

import convex_apps as ca
from tests.case import Case

LINE = [[1, 1, 0], [1, 0, 1]]


def line_rates(alpha, c=1.0):
    t = 1 / (1 + 2 ** (1 / alpha))
    return c * np.array([t, 1 - t, 1 - t])


def utility(rates, alpha, weights=1.0):
    with mpmath.workdps(60):
        rows = (
            [mpmath.mpf(float(item)) for item in row] for row in np.broadcast(np.array(rates, float), alpha, weights)
        )
        return mpmath.fsum(w * (mpmath.log(x) if a == 1 else x ** (1 - a) / (1 - a)) for x, a, w in rows)


def diamond(**options):
    """Flow "far" may go by a (capacity 1) or by b (capacity 3), where it meets flow "near"."""
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("s", "a", 1), ("a", "t", 9), ("s", "b", 9), ("b", "t", 3)], weight="capacity")
    return ca.NetworkUtility.from_graph(graph, {"far": ("s", "t"), "near": ("b", "t")}, paths=2, **options)


# Models with their known rates, and whether plain CVXPY copes with them.
KNOWN = {
    **{
        f"line, alpha {alpha}, c {c:g}": (
            partial(ca.NetworkUtility, LINE, c, alpha=alpha),
            line_rates(alpha, c),
            c == 1 and alpha in (0.5, 1, 2),
        )
        for alpha, c in [
            (1, 1),
            (2, 1),
            (0.5, 1),
            (1, 1e6),
            (1, 1e9),
            (1, 1e11),
            (5, 1e9),
            (20, 1),
            (0.1, 1e9),
            (1.0001, 1e9),
        ]
    },
    "separate links": (partial(ca.NetworkUtility, np.eye(2), [1, 100], alpha=10), [1, 100], False),
    "weights": (partial(ca.NetworkUtility, [[1, 1]], 6, weights=[1, 4], alpha=2), [2, 4], True),
    "limits": (
        partial(ca.NetworkUtility, LINE, 1, min_rates=[0.5, 0, 0], max_rates=[math.inf, 0.25, 1]),
        [0.5, 0.25, 0.5],
        True,
    ),
    "alpha by flow": (partial(ca.NetworkUtility, [[1, 1, 1]], 8, alpha=[0, 1, 2], weights=[1, 2, 9]), [3, 2, 3], True),
    "two paths": (diamond, [2, 2], True),
}


def known(name):
    build, rates, plain = KNOWN[name]
    data = build().data
    return Case(name, build, float(utility(rates, data.alpha, data.weights)), 1e-13, plain)


CASES = [
    *map(known, KNOWN),
    Case("throughput", partial(ca.NetworkUtility, LINE, [1, 2], alpha=0), 3),
    Case("blocked", partial(ca.NetworkUtility, LINE, [0, 2], alpha=2), -0.5, well_scaled=False),
    Case("max-min", partial(ca.NetworkUtility, LINE, [3, 10], alpha=math.inf, weights=[2, 1, 1]), 1),
]


def backbone(seed, nodes=14, decades=0):
    """A small random topology in bit/s, with capacities over so many decades."""
    graph, rng = nx.connected_watts_strogatz_graph(nodes, 4, 0.3, seed=seed), np.random.default_rng(seed)
    for *_, fields in graph.edges(data=True):
        fields.update(capacity=10 ** (11 - rng.uniform(0, decades)), km=float(rng.integers(0, 5)))
    return graph
