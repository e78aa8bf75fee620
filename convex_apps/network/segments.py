"""Reductions over runs of an array: a route's links, a link's routes, or a flow's paths."""

import numpy as np

from convex_apps.core.types import Floats, Ints, Sparse

BLOCK = 4096  # columns at a time, so that temporary arrays stay in the processor's cache


def reduce_runs(ufunc: np.ufunc, values: Floats, starts: Ints, empty: float) -> Floats:
    """`ufunc` over each `values[starts[k]:starts[k + 1]]`, or `empty` where that holds nothing."""
    filled = starts[1:] > starts[:-1]
    out = np.full(len(filled), empty, dtype=np.result_type(values, empty))
    out[filled] = ufunc.reduceat(values, starts[:-1][filled])
    return out


def least_on_route(routing: Sparse, by_link: Floats, empty: float = np.inf) -> Floats:
    """For each column, the least value among its links."""
    least = np.empty(routing.shape[1])
    for first in range(0, len(least), BLOCK):
        starts = routing.indptr[first : first + BLOCK + 1]
        values = by_link.take(routing.indices[starts[0] : starts[-1]])
        least[first : first + BLOCK] = reduce_runs(np.minimum, values, starts - starts[0], empty)
    return least


def most_on_link(routing: Sparse, by_path: Floats) -> Floats:
    """For each link, the largest of the nonnegative values of the columns that cross it."""
    most = np.zeros(routing.shape[0])
    np.maximum.at(most, routing.indices, np.repeat(by_path, np.diff(routing.indptr)))
    return most


def first_largest(values: Floats, starts: Ints) -> Ints:
    """The place in `values` of each run's largest entry; `len(values)` for an empty run."""
    largest = np.repeat(reduce_runs(np.maximum, values, starts, 0), np.diff(starts))
    places = np.where(values == largest, np.arange(len(values)), len(values))
    return reduce_runs(np.minimum, places, starts, len(values))


def starts_of(counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
