"""The problem in a basis and in units in which every edge is of order one.

A short edge between far-away points is lost in the difference of their coordinates. So a node of a tight cluster
is placed by its offset from the cluster's first node, and so on for clusters of clusters: `Y = T V`.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from convex_apps.core.types import Floats, Sparse
from convex_apps.embedding.data import EmbeddingData, components

LEVEL = 300.0  # the ratio of lengths between one level of clusters and the next; plain data has one level
RESOLVED = 1e-11  # an offset under this share of the coordinates would keep too few digits in them
FREE = -1.0  # stands for a lower limit of zero, which needs no barrier because no squared length is negative


@dataclass(frozen=True)
class Frame:
    """Maximize the variance of `T V` under the weights w, with `floor <= |A V|^2 <= 1` row by row.

    Row 0 of V places node 0, so holding it at zero only fixes the translation. Lengths are in multiples of `unit`.
    """

    A: Sparse
    T: Sparse
    w: Floats
    d: Floats
    floor: float
    unit: float
    translation: Floats  # the V of a shift of all nodes by one
    scales: Floats  # the length that each row of V is measured in
    tolerance: float = 0.0  # a gap that is good enough, where `floor` is not the user's own

    def cost(self, forces: Floats) -> float:
        """The dual's value at the multipliers `forces / d`."""
        return float(np.sum(np.where(forces > 0, forces, max(self.floor, 0) * forces)))

    def coordinates(self, V: Floats) -> Floats:
        """Centred, and in the user's units. Offsets that a sum would lose get columns of their own."""
        Y = self.T @ V
        fine = self.scales < RESOLVED * np.abs(Y).max()
        if fine.any() and not fine.all():
            Y = np.hstack([self.T @ (V * part[:, None]) for part in (~fine, fine)])
        return np.asarray(self.unit * (Y - self.w @ Y / self.w.sum()))


def frame_of(data: EmbeddingData) -> Frame:
    n, lengths = data.n, np.sqrt(data.squares)
    unit = float(lengths.max())
    rows, columns, scales = [], [], np.ones(n)
    coarse, reach = np.full(n, -1), unit
    while (coarse != np.arange(n)).any():
        short = lengths < reach / LEVEL
        fine = components(n, data.tails[short], data.heads[short])
        moved = np.flatnonzero(fine != coarse)
        rows.append(moved)
        columns.append(fine[moved])
        scales[fine[moved]] = reach / unit
        coarse, reach = fine, float(lengths[short].max(initial=0))
    entries = np.concatenate(rows), np.concatenate(columns)
    T = sp.csr_array((scales[entries[1]], entries), shape=(n, n))
    A = sp.csr_array(sp.diags_array(unit / lengths) @ (data.incidence @ T))
    A.eliminate_zeros()
    A.sort_indices()
    top = np.isin(np.arange(n), columns[0]).astype(np.float64)
    return Frame(
        A, T, data.weights, (lengths / unit) ** 2, FREE if data.slack == 1 else 1 - data.slack, unit, top, scales
    )
