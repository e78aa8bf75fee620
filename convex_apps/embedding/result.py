"""A solved embedding."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

import numpy as np

from convex_apps.core.lazy import pd
from convex_apps.core.options import Whole
from convex_apps.core.result import Result
from convex_apps.core.types import Floats, Ints
from convex_apps.embedding.certify import certify
from convex_apps.embedding.data import EmbeddingCandidate, EmbeddingData

DIM = Whole("The number of coordinates.", least=1)

EXPLAINED = 0.99  # the share of the trace that `dimension` axes hold
SKEW = 1e-3  # an axis that is less skewed than this counts as symmetric, and takes its sign from a point


class EmbeddingResult(Result[EmbeddingData, EmbeddingCandidate]):
    """Unfolded points, with bounds on the largest trace."""

    certifier = staticmethod(certify)
    maximizes = True
    views: ClassVar[dict[str, str]] = {
        name: f"embedding.plot:{name}" for name in ("points", "graph", "unfolding", "spectrum", "images")
    }
    default_views = ("graph", "unfolding", "spectrum")

    @property
    def coordinates(self) -> Floats:
        """A centred factor of B with a row for each point, n by rank."""
        return self.candidate.coordinates

    @property
    def multipliers(self) -> Floats:
        """One for each edge: positive where it is pulled taut, negative where it is pressed to its lower limit."""
        return self.candidate.multipliers

    @property
    def edges(self) -> Ints:
        """Pairs of positions of points, m by 2."""
        return self.data.edges.copy()

    @property
    def links(self) -> Ints:
        """The edges that were added to join the components of the neighbour graph."""
        return self.edges[self.data.m - self.data.links :]

    @property
    def trace(self) -> float:
        """Of `coordinates`. At slack 0 it may exceed the lower bound, which counts only exact lengths."""
        return float(np.sum(self.coordinates**2))

    @property
    def edge_error(self) -> float:
        """The largest share by which a squared edge length of `coordinates` lies outside its limits."""
        return self.certificate.residuals.get("edge error", 0.0)

    @property
    def spectrum(self) -> Floats:
        """The eigenvalues of B, largest first; those left out are zero."""
        return np.asarray(np.sum(self._principal**2, axis=0))

    @property
    def dimension(self) -> int:
        """The fewest axes that hold 99% of the trace."""
        total = np.cumsum(self.spectrum)
        return int(np.searchsorted(total, EXPLAINED * total[-1])) + 1 if total[-1] > 0 else 0

    def embedding(self, dim: int = 2) -> Floats:
        """The points along their first `dim` principal axes, each of which points towards its longer tail."""
        axes = self._principal[:, : (dim := DIM.check("dim", dim))]
        return np.pad(axes, ((0, 0), (0, dim - axes.shape[1])))

    @cached_property
    def _principal(self) -> Floats:
        return principal_axes(self.coordinates)

    def table(self) -> pd.DataFrame:
        dim = max(2, self.dimension)
        index = pd.Index(self.data.names, name="point", tupleize_cols=False)
        return pd.DataFrame(self.embedding(dim), index=index, columns=[f"axis {k + 1}" for k in range(dim)])

    def _title(self) -> str:
        return f"Semidefinite embedding: {self.data}"

    def _facts(self) -> dict[str, str]:
        shares = self.spectrum[:4] / (self.trace or 1)
        facts = {"spectrum": ", ".join(f"{share:.1%}" for share in shares) + " of the trace on the first axes"}
        if not self.optimal or self.edge_error > self.certificate.tol:
            facts["coordinates"] = f"trace {self.trace:.8g}, worst edge error {self.edge_error:.1e}"
        if self.data.links:
            facts["links"] = f"{self.data.links} added to join components"
        if merged := len(self.data.names) - self.data.n:
            facts["merged"] = f"{merged} coincident with earlier points"
        return facts


def principal_axes(Y: Floats) -> Floats:
    """Centred points in a frame that depends on their shape alone, not on how they were rotated or listed."""
    U, sizes, _ = np.linalg.svd(Y, full_matrices=False)
    skew = np.sum(U**3, axis=0) / np.sum(np.abs(U) ** 3, axis=0)
    first = np.argmax(np.abs(U) >= np.abs(U).max(axis=0) / np.e, axis=0)  # the first point well off the centre
    signs = np.where(np.abs(skew) > SKEW, np.sign(skew), -np.sign(U[first, np.arange(U.shape[1])]))
    return np.asarray(U * (signs * sizes))
