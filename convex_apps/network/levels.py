"""Max-min fairness, level by level: raise all flows together, fix those that the prices hold, and go on."""

import dataclasses
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from convex_apps.core.run import Run
from convex_apps.core.types import Bools, Floats
from convex_apps.network.data import NetworkCandidate
from convex_apps.network.rescale import Part

# From each flow's least rate and the flows that still rise, to the level that they reach, and its point.
Level = Callable[[Floats, Bools], tuple[float, NetworkCandidate] | None]

NOISE = 1e-7  # of a link's price times its capacity, relative to the largest


def climb(part: Part, run: Run[NetworkCandidate], solve_level: Level) -> None:
    d = part.data
    least, rising = d.min_rates, d.weights > 0
    columns: list[sp.csc_array] = []
    point = NetworkCandidate(d.reservation.floor, np.zeros(d.m))
    while rising.any() and (found := solve_level(least, rising)) is not None:
        level, x, p = found[0], found[1].path_rates, found[1].prices
        p = np.where(p * d.capacity > NOISE * np.max(p * d.capacity), p, 0)
        p = np.where(d.routing @ x >= (1 - run.tol) * d.capacity, p, 0)
        charged = d.least(d.routes @ p) > 0
        # A flow that its minimum keeps above this level may yet be held by it, since the poorer ones come first.
        stopped = rising & (charged | (level * d.weights >= d.max_rates * (1 - NOISE)))
        if not stopped.any():
            break
        reached = np.clip(level * d.weights, d.min_rates, d.max_rates)
        least, rising = np.where(stopped, reached, least), rising & ~stopped
        columns.append(sp.csc_array(p[:, None]))
        point = NetworkCandidate(x, p if len(columns) == 1 else point.prices)
        run.checkpoint(lambda point=point: part.candidate(point))
    if columns:
        point = dataclasses.replace(point, level_prices=sp.hstack(columns, format="csc"))
    run.offer(part.candidate(point))
