"""The dense blocks into which an interior-point solver splits a sparse semidefinite constraint."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from convex_apps.core.types import Ints

# Clarabel merges overlapping cliques, which makes its blocks larger than those of our elimination.
MERGE_ALLOWANCE = 1.15
# Outside this range the answer is not worth an elimination: one block is small anyway, or none would fit.
ORDERS = range(60, 5000)


def clique_orders(n: int, tails: Ints, heads: Ints) -> tuple[int, ...]:
    """The orders of the maximal cliques of a chordal graph that contains the given edges."""
    if n not in ORDERS:
        return (n,)
    edges = sp.coo_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))
    pattern = edges + edges.T
    dominant = sp.csc_array(sp.diags_array(pattern.sum(axis=1) + 1.0) - pattern)
    L = splu(dominant, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).L
    L.sort_indices()
    counts = np.diff(L.indptr)
    children = np.flatnonzero(counts > 1)
    parents = L.indices[L.indptr[children] + 1]
    maximal = np.ones(n, dtype=bool)
    maximal[parents[counts[children] > counts[parents]]] = False
    return tuple(min(n, round(MERGE_ALLOWANCE * count)) for count in counts[maximal].tolist())
