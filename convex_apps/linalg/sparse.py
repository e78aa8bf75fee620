"""Sparse Cholesky factorization, planned once for a pattern and then run for any values.

SciPy has none, and CHOLMOD's supernodal code is under the GPL. This one orders by METIS's nested dissection, does
its arithmetic in dense BLAS panels, and gives independent subtrees to separate threads.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymetis
import scipy.sparse as sp

from convex_apps.core.threads import cores, parallel_map, single_blas_thread
from convex_apps.core.types import Floats, Ints, Sparse
from convex_apps.linalg import supernodal, symbolic
from convex_apps.linalg.roundoff import TINY, gamma

THREADED_FLOPS = 3e7  # less work than this is over before a second thread is awake


class Analysis:
    """The plan for symmetric matrices whose entries lie within `pattern` or on the diagonal.

    With `block`, each node of the pattern stands for that many unknowns. `order` replaces METIS's ordering.
    `flops` and `bytes` are the cost of one factorization, known before anything of that size is allocated.
    """

    def __init__(self, pattern: Sparse, block: int = 1, order: Ints | None = None) -> None:
        edges = sp.coo_array(pattern)
        off = edges.row != edges.col
        arcs = sp.csr_array((np.ones(off.sum(), dtype=bool), (edges.row[off], edges.col[off])), shape=edges.shape)
        graph = sp.csr_array(arcs + arcs.T)
        order = _dissection(graph) if order is None else np.asarray(order, dtype=np.int64)
        parent = symbolic.elimination_tree(*_permuted(graph, order))
        order = order[np.argsort(symbolic.postorder(parent, symbolic.subtree_sizes(parent)))]
        self._pattern = _permuted(graph, order)
        parent = symbolic.elimination_tree(*self._pattern)
        counts = symbolic.column_counts(*self._pattern, parent, symbolic.subtree_sizes(parent))
        self.block, self.order = block, order
        self._first = symbolic.supernodes(parent, counts, block)
        self._widths, last = np.diff(self._first), self._first[1:] - 1
        self._heights = self._widths + counts[last] - 1
        self._owner = np.repeat(np.arange(len(last)), self._widths)
        self._above = np.append(self._owner, len(last))[parent[last]]
        k, m = self._widths * float(block), self._heights * float(block)
        self._work = k * (m * m - m * k + k * k / 3)
        self._workspace = int(m.max(initial=0) * k.max(initial=0))
        self.flops = float(self._work.sum())
        self.bytes = float(8 * (m @ k + cores() * self._workspace) + 40 * self._heights.sum())

    def factor(self, A: Sparse, shift: float = 0.0, negatives: int = 0) -> "Factor | None":
        """Factor `A + shift I`, or give None if that takes more than `negatives` negative pivots.

        There is no pivoting, so the factor of an indefinite matrix may be inaccurate; `margins` accounts for that.
        """
        b, layout = self.block, self._layout
        A = A.tocsr() if b == 1 else A.tobsr((b, b))
        if A.shape != (b * len(self.order),) * 2:
            raise ValueError("The matrix does not have the shape that was analysed.")
        blocks = np.ascontiguousarray(A.data, dtype=np.float64).reshape(-1, b, b)
        entries = (A.indptr.astype(np.int64), A.indices.astype(np.int64), blocks)
        values, signs = np.zeros(layout.offsets[-1]), np.ones(A.shape[0])

        def run(todo: Ints) -> int:
            out = (values, signs, np.empty(self._workspace))
            found = supernodal.factorize(layout, todo, entries, float(shift), int(negatives), out)
            if found == supernodal.OUTSIDE_PATTERN:
                raise ValueError("The matrix has an entry outside the pattern that was analysed.")
            return negatives + 1 if found == supernodal.FAILED else found

        subtrees, top = self._schedule
        with single_blas_thread():
            found = sum(parallel_map(run, subtrees))
        if found <= negatives and len(top):
            found += run(top)
        return Factor(layout, values, signs) if found <= negatives else None

    @cached_property
    def _layout(self) -> supernodal.Layout:
        count = len(self._widths)
        starts = np.append(0, np.cumsum(self._heights))
        rows = symbolic.panel_rows(*self._pattern, self._owner, self._above, starts)
        # Each run of a supernode's rows that are the columns of one other supernode is an update of that one.
        source, target = np.repeat(np.arange(count), self._heights), self._owner[rows]
        low = np.flatnonzero(np.diff(source, prepend=-1) | np.diff(target, prepend=-1))
        runs = np.column_stack([source[low], low, np.append(low[1:], len(rows))])[source[low] != target[low]]
        updates = runs[np.argsort(target[runs[:, 1]], kind="stable")]
        due = np.searchsorted(target[updates[:, 1]], np.arange(count + 1))
        offsets = np.append(0, np.cumsum(self._heights * self._widths * self.block**2))
        place = np.argsort(self.order)
        return supernodal.Layout(self.block, self.order, place, self._first, starts, rows, offsets, due, updates)

    @cached_property
    def _schedule(self) -> tuple[list[Ints], Ints]:
        """Subtrees in one share for each core, and the supernodes above them, where BLAS's own threads serve."""
        count = len(self._widths)
        if self.flops < THREADED_FLOPS or cores() == 1:
            return [np.arange(count)], np.arange(0)
        sizes = symbolic.subtree_sizes(self._above)
        total = np.append(0, np.cumsum(self._work))
        work = total[1:] - total[np.arange(count) + 1 - sizes[:count]]
        roots = np.flatnonzero(self._above == count)
        heap = [(-work[s], s) for s in roots]
        heapq.heapify(heap)
        share, rest = np.full(count, cores()), self.flops
        while heap and -heap[0][0] > max(1.1 * rest / cores(), self.flops / 100):
            s = heapq.heappop(heap)[1]
            rest -= self._work[s]
            child = s - 1
            while child > s - sizes[s]:
                heapq.heappush(heap, (-work[child], child))
                child -= sizes[child]
        loads = [0.0] * cores()
        for _, s in sorted(heap):
            share[s + 1 - sizes[s] : s + 1] = lightest = loads.index(min(loads))
            loads[lightest] += work[s]
        return [np.flatnonzero(share == k) for k in range(cores())], np.flatnonzero(share == cores())


@dataclass(frozen=True)
class Factor:
    """`A = L S L'` but for rounding, with S a diagonal of signs."""

    layout: supernodal.Layout
    values: Floats
    signs: Floats

    @property
    def negatives(self) -> int:
        return int(np.count_nonzero(self.signs < 0))

    def solve(self, b: Floats) -> Floats:
        """The solution for a vector, or for each column of a matrix."""
        X = np.ascontiguousarray(self._reorder(b, self.layout.order).reshape(len(self.signs), -1).T, dtype=float)
        supernodal.substitute(self.layout, self.values, self.signs, X)
        return self._reorder(X.T, self.layout.place).reshape(b.shape)

    def margins(self, weights: Floats | None = None) -> Floats:
        """A vector e such that `A + Diag(e)` has at most `negatives` negative eigenvalues, in exact arithmetic.

        The proof is that of `definite.py`, and A includes the shift as it was rounded. Any positive `weights`
        serve for the diagonal dominance; `1 / sqrt(diag A)` makes e follow a badly scaled diagonal.
        """
        n = len(self.signs)
        x = np.ones(n) if weights is None else self._reorder(np.array(weights, dtype=float), self.layout.order)
        product, lengths = supernodal.absolute_product(self.layout, self.values, x)
        underflow = n * n * TINY * (1 + np.sqrt(product / x).max()) * x.max()
        return self._reorder((gamma(lengths + 2) * product + underflow) / x, self.layout.place)

    def _reorder(self, array: Floats, nodes: Ints) -> Floats:
        return array.reshape(len(nodes), -1).take(nodes, axis=0).reshape(array.shape)


def _dissection(graph: Sparse) -> Ints:
    if graph.nnz == 0:
        return np.arange(graph.shape[0])
    index = pymetis.zero_copy_dtype()
    adjacency = pymetis.CSRAdjacency(graph.indptr.astype(index), graph.indices.astype(index))
    return np.array(pymetis.nested_dissection(adjacency)[0], dtype=np.int64)


def _permuted(graph: Sparse, order: Ints) -> tuple[Ints, Ints]:
    rows = graph[order]
    return rows.indptr.astype(np.int64), np.argsort(order)[rows.indices]
