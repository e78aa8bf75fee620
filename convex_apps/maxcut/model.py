"""Max-cut and its semidefinite relaxation."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convex_apps.core import adapter, checks
from convex_apps.core.graphs import as_graph
from convex_apps.core.lazy import cp
from convex_apps.core.memory import Footprint
from convex_apps.core.model import TOL, Model
from convex_apps.core.options import Option, options
from convex_apps.core.result import Rescaled
from convex_apps.core.types import Form
from convex_apps.linalg.chordal import clique_orders
from convex_apps.linalg.gram import gram_factor
from convex_apps.maxcut.certify import unit_rows
from convex_apps.maxcut.data import RELAXATION, MaxCutCandidate, MaxCutData
from convex_apps.maxcut.result import MaxCutResult


class MaxCut(Model[MaxCutData, MaxCutCandidate, MaxCutResult]):
    """Split a graph's nodes in two so that the edges between the sides weigh the most.

    With L the Laplacian and s the sides as signs, a cut weighs `s'Ls / 4`. Relaxing `X = ss'` gives

        primal:  maximize <L, X> / 4   subject to  diag X = 1,  X >= 0
        dual:    minimize sum y        subject to  Diag(y) >= L / 4

    Weights may be negative. Parallel edges and opposite arcs add, and loops count nothing.
    """

    result_type = MaxCutResult

    @options(weight=Option("The edge attribute that holds weights.", optional=True), relaxation=RELAXATION)
    def __init__(self, graph: Any, *, weight: Hashable | None = "weight", relaxation: str = "sdp") -> None:
        self.data = MaxCutData(as_graph(graph, weight), relaxation)

    def primal(self) -> cp.Problem:
        L, n = self.data.laplacian, self.data.n
        X = cp.Variable((n, n), symmetric=True, name="X")
        return cp.Problem(cp.Maximize(cp.sum(cp.multiply(L, X)) / 4), [cp.diag(X) == 1, X >> 0])

    def dual(self) -> cp.Problem:
        L, n = self.data.laplacian, self.data.n
        y = cp.Variable(n, name="multipliers")
        return cp.Problem(cp.Minimize(cp.sum(y)), [cp.diag(y) >> L / 4])

    @options(tol=TOL)
    def certify(
        self, vectors: ArrayLike | None = None, multipliers: ArrayLike | None = None, *, tol: float = 1e-6
    ) -> MaxCutResult:
        """Grade somebody else's vectors, multipliers or both. A missing side is derived or solved for."""
        n = self.data.n
        V = self._solved(tol).vectors if vectors is None else checks.floats("vectors", vectors, (n, None))
        if multipliers is None:
            V = unit_rows(V)
            multipliers = np.einsum("ik,ik->i", self.data.laplacian @ V, V) / 4  # complementary slackness
        return self._grade(MaxCutCandidate(V, checks.floats("multipliers", multipliers, (n,))), tol)

    def _rescaled(self) -> Rescaled[MaxCutData, MaxCutCandidate]:
        return self.data.rescaled()

    def _read(self, problem: cp.Problem, form: Form) -> MaxCutCandidate:
        if form == "primal":
            return MaxCutCandidate(gram_factor(adapter.value(problem, "X")), adapter.multiplier(problem, 0))
        return MaxCutCandidate(gram_factor(adapter.multiplier(problem, 0)), adapter.value(problem, "multipliers"))

    def _trivial(self) -> MaxCutCandidate:
        return MaxCutCandidate(np.ones((self.data.n, 1)), self.data.adjacency.maximum(0).sum(axis=1) / 2)

    def _footprint(self, form: Form) -> Footprint:
        n, edges = self.data.n, self.data.edges
        return Footprint(n * n, (n,) if form == "primal" else clique_orders(n, edges.tails, edges.heads))
