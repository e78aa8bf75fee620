"""Ising and QUBO problems, which are max-cut on a graph with one more node."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from convex_apps.core import checks
from convex_apps.core.errors import InputError
from convex_apps.core.graphs import Graph, as_graph
from convex_apps.core.lazy import cp
from convex_apps.core.options import Option, options
from convex_apps.core.types import Floats
from convex_apps.maxcut.data import RELAXATION, SENSE, QuadraticData
from convex_apps.maxcut.model import MaxCut
from convex_apps.maxcut.result import MinimizedQuadraticResult, QuadraticResult

FIELDS = Option("The field on each spin: one number, an array, or a mapping from names.", optional=True)


class _Quadratic(MaxCut):
    """The problems of `MaxCut`, with the constant and the sign that make their value the user's objective."""

    if TYPE_CHECKING:

        def solve(self, *args: Any, **kwargs: Any) -> QuadraticResult: ...
        def certify(self, *args: Any, **kwargs: Any) -> QuadraticResult: ...

    def __init__(self, data: QuadraticData) -> None:
        self.data = data
        self.result_type = QuadraticResult if data.sense == "max" else MinimizedQuadraticResult

    def primal(self) -> cp.Problem:
        return self._restated(super().primal())

    def dual(self) -> cp.Problem:
        return self._restated(super().dual())

    def _restated(self, cut: cp.Problem) -> cp.Problem:
        objective = type(cut.objective)(cut.objective.expr + sum(self.data.offset) / 2)
        return cp.Problem(objective if self.data.sign > 0 else -objective, cut.constraints)


class Ising(_Quadratic):
    """Minimize or maximize `sum J_ij s_i s_j + sum h_i s_i` over spins of -1 and 1.

    `couplings` is a graph as `MaxCut` takes it, so a symmetric matrix gives each pair once, or a mapping from pairs
    of names to J.
    """

    @options(fields=FIELDS, sense=SENSE, relaxation=RELAXATION)
    def __init__(self, couplings: Any, fields: Any = None, *, sense: str = "min", relaxation: str = "sdp") -> None:
        fields = dict(fields.items()) if hasattr(fields, "items") else fields
        if isinstance(couplings, Mapping):
            graph = _from_pairs("couplings", couplings, fields if isinstance(fields, dict) else ())
        else:
            graph = as_graph(couplings, "weight")
        super().__init__(QuadraticData(graph, relaxation, _per_spin(fields, graph), "spin", sense))


class QUBO(_Quadratic):
    """Minimize or maximize `x'Qx` over bits of 0 and 1.

    `Q` is a square matrix, of which every entry counts; or a mapping from pairs of names to entries; or a graph,
    whose edges count once and whose loops are the diagonal.
    """

    @options(sense=SENSE, relaxation=RELAXATION)
    def __init__(self, Q: Any, *, sense: str = "min", relaxation: str = "sdp") -> None:
        if isinstance(Q, Mapping):
            graph = _from_pairs("Q", Q, ())
        elif isinstance(Q, Graph) or hasattr(Q, "adj"):
            graph = as_graph(Q, "weight")
        else:
            graph = _from_entries(Q)
        super().__init__(QuadraticData(graph, relaxation, np.zeros(len(graph.nodes)), "binary", sense))


def _from_pairs(name: str, terms: Mapping[Any, Any], more: Any) -> Graph:
    for pair in terms:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"{name} has the key {pair!r}; each key must be a pair of names, such as ('a', 'b').")
    names: dict[Hashable, None] = dict.fromkeys([*(node for pair in terms for node in pair), *more])
    index = {node: k for k, node in enumerate(names)}
    tails, heads = (np.array([index[pair[k]] for pair in terms], dtype=np.int64) for k in (0, 1))
    return Graph(
        tuple(index), tails, heads, checks.floats(f"The values of {name}", list(terms.values()), (len(terms),))
    )


def _from_entries(Q: Any) -> Graph:
    names = tuple(Q.index.tolist()) if hasattr(Q, "columns") and hasattr(Q, "loc") else None
    if names is not None:
        if not len(set(names)) == len(names) == len(Q.columns) or set(names) != set(Q.columns):
            raise InputError("Q has different names on its rows and columns; give each variable one name in both.")
        Q = Q.loc[:, list(names)]
    entries = sp.coo_array(checks.matrix("Q", Q))
    checks.require_shape("Q", entries, (entries.shape[0],) * 2)
    return Graph(names or range(entries.shape[0]), entries.row, entries.col, entries.data)


def _per_spin(fields: Any, graph: Graph) -> Floats:
    if isinstance(fields, dict):
        if strangers := fields.keys() - set(graph.nodes):
            raise InputError(f"fields names {min(map(repr, strangers))}, which is not a spin; add it to couplings.")
        fields = [fields.get(node, 0.0) for node in graph.nodes]
    return checks.per_item("fields", 0.0 if fields is None else fields, len(graph.nodes))
