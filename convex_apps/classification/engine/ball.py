"""The norm-ball classifier, through the penalized problem `||w||^2 / 2 + C sum loss`.

The norm of that problem's solution grows with C. Where it equals the radius, the solution is the ball's too; if it
never does, a large C comes close enough. A safeguarded secant method finds C, each solve starting from the last.
"""

import dataclasses
import math

import numpy as np

from convex_apps.classification.certify import scale_floor
from convex_apps.classification.data import ClassifierCandidate, NormBallData
from convex_apps.classification.engine import linear, normal
from convex_apps.classification.engine.hinge import Hinge, Point, Tick
from convex_apps.classification.engine.units import Units
from convex_apps.classification.losses import LOSSES
from convex_apps.core.run import Run
from convex_apps.core.types import Floats

SEARCHES = 60
LEAP = math.log(1e3)  # the most that log C moves at once
ROUGH = 1e-3  # the gap of the first penalized solves; later ones follow the ball's own gap down
NEWTON_STEPS = 50
FEW_ROWS = 1000  # up to here a factorization by rows beats conjugate gradients
CG_ACCURACY, CG_STEPS = 0.01, 500


def solve(data: NormBallData, run: Run[ClassifierCandidate]) -> None:
    units = Units(data, run, np.ones(data.n))
    problem, loss, radius = units.problem, LOSSES[data.loss], data.radius
    w = problem.origin().w
    a = loss.multiplier(np.zeros(data.n))
    pull = np.linalg.norm(problem.combination(a))
    C = radius / pull if pull > 0 else 1.0  # a lower bound on the C that is sought
    best_w, best_a, upper, lower, aim = w, 0 * a, data.n * scale_floor(data), 0.0, run.tol
    trials: list[tuple[float, float]] = []
    accuracy = ROUGH
    for _ in range(SEARCHES):
        if data.loss == "hinge":
            start = Point(w, 0.0, C * a) if trials else None
            scaled = dataclasses.replace(problem, caps=C * problem.caps)
            w, _, a = linear.minimize(scaled, accuracy, lambda *_: run.checkpoint(), start, run.seed).point
            a = a / C
        else:
            w, a = _newton(problem, data.loss, C, w, accuracy, units.tick)
        norm = float(np.linalg.norm(w))
        margins = problem.margins(w, 0.0)
        for t in {min(1.0, radius / norm), radius / norm, min(1 + run.tol, radius / norm)} if norm > 0 else ():
            if (value := loss.value(t * margins).mean()) < upper:
                best_w, upper = t * w, value
        gain = sum(terms.sum() for terms in loss.gain_terms(a))
        if (value := (gain - radius * np.linalg.norm(problem.combination(a))) / data.n) > lower:
            best_a, lower = a, value
        units.tick(point := Point(best_w, 0.0, best_a), lower, upper)
        gap = (upper - lower) / max(upper, scale_floor(data))
        if gap <= 0.8 * aim:
            run.offer(units.candidate(point))
            if (aim := aim / 10) < 1e-3 * run.tol:
                return
        if norm == 0:
            return
        trials.append((math.log(C), math.log(norm / radius)))
        accuracy = max(min(accuracy, gap / 100, trials[-1][1] ** 2 / 100), aim / 4)
        C = math.exp(_next(trials))


def _next(trials: list[tuple[float, float]]) -> float:
    """The next log C, from pairs of log C and log(norm / radius)."""
    x, f = trials[-1]
    slope = (f - trials[-2][1]) / (x - trials[-2][0]) if len(trials) > 1 and x != trials[-2][0] else 0.5
    guess = x + float(np.clip(-f / min(max(slope, 1e-9), 1.0), -LEAP, LEAP))  # the norm never grows faster than C
    # The latest trial on the other side brackets the root, unless it was too rough to be believed.
    other = next((z for z, g in reversed(trials[-8:]) if g * f < 0 and (z - x) * f < 0), None)
    return guess if other is None or 0 < (guess - x) / (other - x) < 0.9 else (x + other) / 2


def _newton(problem: Hinge, name: str, C: float, w: Floats, accuracy: float, tick: Tick) -> tuple[Floats, Floats]:
    """Damped Newton steps on a smooth loss, until the gradient is small beside w."""
    loss, rows = LOSSES[name], np.arange(len(problem.y))
    margins = problem.margins(w, 0.0)
    a, solve, size = loss.multiplier(margins), None, math.inf
    for _ in range(NEWTON_STEPS):
        tick()
        descent = np.append(C * problem.combination(a) - w, 0.0)
        size, before = float(descent @ descent), size
        if size <= 0.01 * accuracy * (w @ w):
            break
        if solve is None or size > 0.01 * before:  # a Hessian is kept for as long as it works well
            D = C * (a * (1 - a) if name == "logistic" else np.full(len(a), 2.0))
            if problem.X.shape[1] <= min(normal.DIRECT_ORDER, max(len(a), 300)):
                solve = normal.direct(problem.X, rows, D, normal.penalty(problem.X), False, tick)
            elif len(a) <= FEW_ROWS:
                solve = normal.by_rows(problem.X, problem.gram, D)
            else:
                solve = normal.iterative(
                    problem.X, rows, D, normal.penalty(problem.X), False, CG_ACCURACY, CG_STEPS, tick
                )
        step = solve(descent)[:-1]
        change, slope, t = problem.margins(step, 0.0), descent[:-1] @ step, 1.0
        # The derivative along the step keeps its digits long after the objective has lost them.
        while (
            t > 1e-12 and t * (step @ step) + C * ((a - loss.multiplier(margins + t * change)) @ change) > 1.5 * slope
        ):
            t /= 2
        w, margins = w + t * step, margins + t * change
        a = loss.multiplier(margins)
        if slope < 1e-26 * C * len(a):
            break
    return w, a
