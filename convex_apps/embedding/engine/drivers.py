"""When each method offers a candidate, changes course, or gives up."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from convex_apps.core.run import Finished, Run
from convex_apps.embedding.certify import NEARLY_EXACT, mixture, trace
from convex_apps.embedding.data import EmbeddingCandidate, EmbeddingData
from convex_apps.embedding.engine.candidates import candidate, finished
from convex_apps.embedding.engine.dense import iterates
from convex_apps.embedding.engine.frame import Frame

if TYPE_CHECKING:
    from convex_apps.embedding.engine.lowrank import LowRank

AIM = 0.8  # the share of the tolerance at which a candidate is offered; the certifier's rounding takes some
PROGRESS = 0.6  # an iteration counts if it brings the error under this share of its last such value
DENSE_PATIENCE = 8  # iterations that do not count, after which rounding error is taken to have won
RANK_PATIENCE = 7  # and after which the low-rank method needs more columns,
START_PATIENCE = 25  # or this many while the shape is still growing, with errors above ROUGH
ROUGH = 0.1
DIVERGED = 1e3  # errors that have grown by this factor do not come back
GROWTH = 1.5  # of the rank
FIRST_SPEED, OVERRUN = 2e10, 0.2  # flops a second until a step has been timed; seconds that one may run late
STALLS = 3  # so many rises of the rank in a row without progress show that something else is wrong
REFUSALS = 5  # and so do so many candidates that the certifier cannot close


def follow_dense(data: EmbeddingData, frame: Frame, run: Run[EmbeddingCandidate]) -> None:
    unit = frame.unit**2
    known = _input_trace(data) / unit
    least, idle = np.full(2, np.inf), 0
    for point in iterates(frame, run.checkpoint):
        V, forces = point.factor, point.forces
        estimate = point.primal if point.error < NEARLY_EXACT else known
        run.checkpoint(partial(candidate, data, frame, V, forces), unit * estimate, unit * point.dual)
        gap = abs(point.dual - point.primal)
        error = gap + point.error * (float(np.abs(forces).sum()) if data.slack else point.dual)
        if point.dual < 0:
            run.offer(candidate(data, frame, V, forces))
        elif data.points is not None and data.slack == 0 and point.dual - known < AIM * run.tol * point.dual:  # rigid
            run.offer(EmbeddingCandidate(data.points, forces / frame.d))
        elif error < AIM * run.tol * point.dual:
            run.offer(finished(data, frame, V, forces, point.dual * (1 - (1 + AIM) / 2 * run.tol)))
        now = np.array([gap, max(point.error, 1e-9)])
        idle = 0 if (now < PROGRESS * least).any() else idle + 1
        least = np.where(now < PROGRESS * least, now, least)
        if idle >= DENSE_PATIENCE or error < 1e-4 * run.tol * point.dual:
            return


def follow_low_rank(
    data: EmbeddingData, frame: Frame, run: Run[EmbeddingCandidate], state: LowRank, affordable: Callable[[int], bool]
) -> None:
    unit, slack = frame.unit**2, min(1 - frame.floor, 1)
    base = max(_input_trace(data) / unit, 0)
    lower, upper, least = -math.inf, math.inf, math.inf
    V, best = state.V, np.zeros(data.m)
    idle = stalls = refusals = 0
    speed = FIRST_SPEED
    while refusals < REFUSALS:
        if (cost := frame.cost(forces := state.bound())) < upper:
            upper, best = cost, forces
        a, b = mixture(float(state.stretch.min()), float(state.stretch.max()), slack)
        if (b == 0 or data.points is not None) and (value := a * state.trace + b * base) > lower:
            lower, V = value, state.V
        run.checkpoint(partial(candidate, data, frame, V, best), unit * lower, unit * upper)
        if upper < 0:
            run.offer(candidate(data, frame, V, best))
            return
        allowed = AIM * max(run.tol, frame.tolerance) * upper
        if upper - lower < allowed:
            run.offer(finished(data, frame, V, best, upper * (1 - (1 + AIM) / 2 * run.tol)))
            refusals += REFUSALS if frame.tolerance else 1
        error = state.barrier + float(state.extra.sum()) + state.drift
        idle += 1
        if error < PROGRESS * least:
            least, idle, stalls = error, 0, 0
        # With too few columns to meet the lower limits at all, the forces diverge, and are no use as a start.
        lost = error > DIVERGED * max(least, upper) or (least > ROUGH * upper and idle > START_PATIENCE)
        if lost or (least <= ROUGH * upper and idle > RANK_PATIENCE):
            rank, idle, stalls = math.ceil((2 if lost else GROWTH) * state.V.shape[1]), 0, stalls + 1
            if stalls > STALLS or not affordable(rank):
                return
            if lost:
                state.restart(rank)
                least = math.inf
                continue
            state.widen(rank)
        # A factorization cannot be interrupted, so none is begun that would run far past the time limit.
        if run.remaining < state.flops / speed - OVERRUN:
            run.reserve += run.remaining
            raise Finished
        started = run.seconds
        state.step(calm=upper - state.trace + state.drift < AIM * allowed <= AIM * (upper - lower))
        speed = state.flops / max(run.seconds - started, 1e-6)


def _input_trace(data: EmbeddingData) -> float:
    return -math.inf if data.points is None else trace(data, data.points[data.nodes])
