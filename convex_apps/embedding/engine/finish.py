"""From the dense method's iterates to candidates."""

import numpy as np

from convex_apps.core.run import Run
from convex_apps.core.types import Floats
from convex_apps.embedding.certify import NEARLY_EXACT, lower_bound
from convex_apps.embedding.data import EmbeddingCandidate, EmbeddingData
from convex_apps.embedding.engine.dense import THIN, Iterate, iterates
from convex_apps.embedding.engine.frame import Frame
from convex_apps.embedding.restore import restored

PATIENCE = 8  # iterations without progress, after which rounding error is taken to have won
PROGRESS = 0.9  # a step counts if it leaves this share of the gap or of the edge error


def solve_dense(data: EmbeddingData, frame: Frame, run: Run[EmbeddingCandidate]) -> None:
    unit = frame.unit**2
    known = -np.inf if data.points is None else lower_bound(data, np.zeros((data.n, 1)))[0] / unit
    least, idle = np.full(2, np.inf), 0
    for point in iterates(frame, run.checkpoint):

        def candidate(point: Iterate = point, needed: float = np.inf) -> EmbeddingCandidate:
            Y = _coordinates(data, frame.coordinates(point.factor), needed)
            return EmbeddingCandidate(Y[data.node_of], point.forces / frame.d)

        estimate = point.primal if point.error < NEARLY_EXACT else known
        run.checkpoint(candidate, unit * estimate, unit * point.dual)
        gap = abs(point.dual - point.primal) + point.error * float(np.abs(point.forces).sum())
        if min(gap, point.dual - known) < 0.8 * run.tol * point.dual or point.dual < 0:
            run.offer(candidate(needed=unit * point.dual * (1 - 0.9 * run.tol)))
        now = np.array([abs(point.dual - point.primal), max(point.error, 1e-9)])
        idle = 0 if (now < PROGRESS * least).any() else idle + 1
        least = np.where(now < PROGRESS * least, now, least)
        if idle >= PATIENCE or gap < 1e-4 * run.tol * point.dual:
            return


def _coordinates(data: EmbeddingData, Y: Floats, needed: float) -> Floats:
    """As few principal axes of Y as prove the lower bound `needed`; all of them if none do."""
    if needed < np.inf:
        sizes, axes = np.linalg.eigh((Y.T * data.weights) @ Y)
        Y = Y @ axes[:, ::-1]
        rank = int(np.searchsorted(np.cumsum(sizes[::-1]), needed)) + 1
        while rank < Y.shape[1]:
            fewer = Y[:, :rank] if data.points is not None and data.slack > THIN else restored(data, Y[:, :rank])
            if lower_bound(data, fewer)[0] >= needed:
                return fewer
            rank += 1 + rank // 2
    return restored(data, Y)
