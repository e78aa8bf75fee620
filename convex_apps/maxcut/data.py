"""The checked input of max-cut, and its rescaling."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from convex_apps.core.graphs import Graph
from convex_apps.core.options import Choice
from convex_apps.core.record import Record
from convex_apps.core.result import Candidate, Rescaled
from convex_apps.core.types import Floats, Sparse
from convex_apps.linalg.roundoff import power_of_two

RELAXATION = Choice("The relaxation to solve.", ("sdp",))


@dataclass(frozen=True, eq=False)
class MaxCutCandidate(Candidate):
    """`X = vectors vectors'` for the primal, and y for the dual."""

    vectors: Floats
    multipliers: Floats

    dual_fields = ("multipliers",)


@dataclass(frozen=True, eq=False)
class MaxCutData(Record):
    graph: Graph
    relaxation: str

    def __post_init__(self) -> None:
        RELAXATION.check("relaxation", self.relaxation)

    def __str__(self) -> str:
        return str(self.graph)

    @property
    def n(self) -> int:
        return len(self.graph.nodes)

    @cached_property
    def edges(self) -> Graph:
        """The edges that a cut can gain or lose: no loops, and no zero weights."""
        g = self.graph
        keep = (g.tails != g.heads) & (g.weights != 0)
        return g if keep.all() else Graph(g.nodes, g.tails[keep], g.heads[keep], g.weights[keep])

    @cached_property
    def adjacency(self) -> Sparse:
        """Symmetric CSR, in which parallel edges and opposite arcs have been added up."""
        arcs = sp.csr_array((self.edges.weights, (self.edges.tails, self.edges.heads)), shape=(self.n, self.n))
        return sp.csr_array(arcs + arcs.T)

    @cached_property
    def laplacian(self) -> Sparse:
        return sp.csr_array(sp.diags_array(self.adjacency.sum(axis=1)) - self.adjacency)

    def rescaled(self) -> Rescaled["MaxCutData", MaxCutCandidate]:
        unit = power_of_two(float(np.abs(self.edges.weights).max(initial=0)))
        graph = dataclasses.replace(self.edges, weights=self.edges.weights / unit)
        return Rescaled(
            dataclasses.replace(self, graph=graph),
            lambda point: dataclasses.replace(point, multipliers=unit * point.multipliers),
            lambda value: unit * value,
        )
