"""The structure of a sparse Cholesky factor, found from the matrix's pattern alone.

The algorithms are those of Davis, Direct Methods for Sparse Linear Systems, chapter 4. A pattern is symmetric
CSR, and `order[k]` is the node eliminated at step k.
"""

import numpy as np

from convex_apps.core.jit import kernel
from convex_apps.core.types import Ints

WIDEST = 384  # columns of a supernode: enough for BLAS at full speed, and it bounds the workspace
# A supernode takes in its last child at the price of this share of zeros; narrow ones gain more by merging.
ZEROS_BY_WIDTH = ((4, 1.0), (16, 0.5), (64, 0.15), (WIDEST, 0.04))


@kernel
def elimination_tree(indptr: Ints, indices: Ints) -> Ints:
    """Each column's parent, or n at a root."""
    n = len(indptr) - 1
    parent, ancestor = np.full(n, n), np.full(n, n)
    for j in range(n):
        for i in indices[indptr[j] : indptr[j + 1]]:
            while i < j:
                above, ancestor[i] = ancestor[i], j
                if above == n:
                    parent[i] = j
                i = above
    return parent


@kernel
def subtree_sizes(parent: Ints) -> Ints:
    sizes = np.full(len(parent) + 1, 1)
    for j in range(len(parent)):
        sizes[parent[j]] += sizes[j]
    return sizes


@kernel
def postorder(parent: Ints, sizes: Ints) -> Ints:
    """New places for the columns, in which each subtree is a run that ends at its root."""
    n = len(parent)
    place, end = np.full(n, 0), np.full(n + 1, n)
    for j in range(n - 1, -1, -1):
        place[j] = end[j] = end[parent[j]] - 1
        end[parent[j]] -= sizes[j]
    return place


@kernel
def column_counts(indptr: Ints, indices: Ints, parent: Ints, sizes: Ints) -> Ints:
    """The entries in each column of the factor, for a postordered pattern, by Gilbert, Ng and Peyton's method.

    Row i of the factor is a subtree. It adds one at each of its leaves and takes one away where consecutive
    leaves meet and above i, so that sums over subtrees count the rows that reach each column.
    """
    n = len(parent)
    counts, last_entry, last_leaf, ancestor = np.full(n + 1, 0), np.full(n, -1), np.full(n, -1), np.arange(n + 1)
    for j in range(n):
        counts[j] += sizes[j] == 1
        counts[parent[j]] -= 1
        for i in indices[indptr[j] : indptr[j + 1]]:
            if i > j:
                if last_entry[i] <= j - sizes[j]:  # no earlier entry of row i lies below j
                    counts[j] += 1
                    meeting, last_leaf[i] = last_leaf[i], j
                    if meeting >= 0:
                        while ancestor[meeting] != meeting:
                            ancestor[meeting] = ancestor[ancestor[meeting]]
                            meeting = ancestor[meeting]
                        counts[meeting] -= 1
                last_entry[i] = j
        ancestor[j] = parent[j]
    for j in range(n):
        counts[parent[j]] += counts[j]
    return counts[:n]


@kernel
def supernodes(parent: Ints, counts: Ints, block: int) -> Ints:
    """The first column of each run of columns that is stored as one dense panel, and then n."""
    n = len(parent)
    first, entries, found = np.full(n + 1, 0), np.full(n + 1, 0), 0
    for j in range(n):
        first[found], entries[found] = j, counts[j]
        # A run that ends just before this one, and whose parent is in it, can join it.
        while found > 0 and parent[first[found] - 1] <= j:
            width = j + 1 - first[found - 1]
            stored = width * (counts[j] - 1) + width * (width + 1) // 2
            zeros = stored - entries[found] - entries[found - 1]
            joins = False
            for widest, share in ZEROS_BY_WIDTH:
                joins |= width * block <= widest and zeros <= share * stored
            if not joins:
                break
            found -= 1
            entries[found] += entries[found + 1]
        found += 1
    first[found] = n
    return first[: found + 1]


@kernel
def panel_rows(indptr: Ints, indices: Ints, owner: Ints, above: Ints, starts: Ints) -> Ints:
    """The sorted rows of each supernode, its own columns first. `above` is the tree of the supernodes."""
    rows, filled, seen = np.full(starts[-1], 0), starts.copy(), np.full(len(above), -1)
    for i in range(len(owner)):
        seen[owner[i]] = i
        rows[filled[owner[i]]] = i
        filled[owner[i]] += 1
        for j in indices[indptr[i] : indptr[i + 1]]:
            s = owner[j]
            while j < i and seen[s] != i:
                seen[s] = i
                rows[filled[s]] = i
                filled[s] += 1
                s = above[s]
    return rows
