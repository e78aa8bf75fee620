"""Generated graphs, and their cuts by enumeration."""

import itertools
import warnings
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

import convex_apps as ca


def random_graph(n, m, seed=0, weights=None):
    """Arcs drawn with replacement, as a matrix."""
    rng = np.random.default_rng(seed)
    return sp.coo_array((np.ones(m) if weights is None else weights(rng, m), rng.integers(n, size=(2, m))), (n, n))


def uneven(rng, m):
    return rng.normal(size=m) * 10 ** rng.uniform(-4, 4, m)


def exact_cut(graph, side):
    crossing = np.asarray(side)[graph.tails] != np.asarray(side)[graph.heads]
    return sum(map(Fraction, graph.weights[crossing].tolist()), Fraction(0))


def best_cut(graph):
    return max(exact_cut(graph, (0, *side)) for side in itertools.product((0, 1), repeat=len(graph.nodes) - 1))


def quietly(model, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ca.NotOptimalWarning)
        return model.solve(*args, **options)
