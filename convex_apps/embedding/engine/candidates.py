"""From a point of either method to a candidate that survives floating point in the user's own basis."""

import math

import numpy as np

from convex_apps.core.types import Floats
from convex_apps.embedding.certify import lower_bound
from convex_apps.embedding.data import EmbeddingCandidate, EmbeddingData
from convex_apps.embedding.engine.frame import Frame
from convex_apps.embedding.restore import THIN, restored
from convex_apps.linalg.roundoff import UNIT

ROW_OPERATIONS = 1000  # about how many roundings the certifier allows for in a row of a large factorization
CHEAP = 1e-7  # the share of the bound that capped multipliers may cost


def candidate(data: EmbeddingData, frame: Frame, V: Floats, forces: Floats) -> EmbeddingCandidate:
    return EmbeddingCandidate(frame.coordinates(V)[data.node_of], _multipliers(frame, forces))


def finished(data: EmbeddingData, frame: Frame, V: Floats, forces: Floats, needed: float) -> EmbeddingCandidate:
    """With as few principal axes as prove the lower bound `needed`; all of them if none do."""
    Y = data.centred(frame.T @ V)
    sizes, axes = np.linalg.eigh((Y.T * data.weights) @ Y)
    V = V @ axes[:, ::-1]
    rank = int(np.searchsorted(np.cumsum(sizes[::-1]), needed)) + 1
    while True:
        Y = frame.coordinates(V[:, :rank])
        if data.slack <= THIN or (data.points is None and rank >= V.shape[1]):
            Y = restored(data, Y)
        if rank >= V.shape[1]:
            break
        value, feasible, _ = lower_bound(data, Y)
        if feasible is not None and value >= needed * frame.unit**2 and feasible.shape[1] < V.shape[1]:
            break
        rank += 1 + rank // 2
    return EmbeddingCandidate(Y[data.node_of], _multipliers(frame, forces))


def _multipliers(frame: Frame, forces: Floats) -> Floats:
    """The multiplier of a tiny edge is huge, and its rounding error would swamp the proof.

    A moderate one holds the edge's ends together almost as well. The cap balances the two losses.
    """
    cost, n = abs(frame.cost(forces)), len(frame.w)
    cap = math.sqrt(cost / frame.d.sum() / (UNIT * min(4 * n, ROW_OPERATIONS)))
    order = np.argsort(frame.d)
    tiny = order[cap * np.cumsum(frame.d[order]) < CHEAP * cost]
    multipliers = forces / frame.d
    multipliers[tiny] = cap
    return np.asarray(multipliers)
