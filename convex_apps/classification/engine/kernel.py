"""The native solver under a kernel: the dual, one working set at a time.

A round stores the block of K among the free variables and some that violate their conditions, solves that small
problem, and brings the whole gradient up to date with one product. The small problem goes to exchanges of pairs
(kernel_pairs.py) until they prove slow, and then to an active-set method (kernel_pivots.py). Memory is the block and
a cache of rows, both bounded.
"""

import math
from functools import partial

import numpy as np

from convex_apps.classification import witness
from convex_apps.classification.data import ClassifierCandidate, SVMData
from convex_apps.classification.engine import kernel_rows
from convex_apps.classification.engine.kernel_dual import Dual
from convex_apps.classification.engine.kernel_pivots import gradient_noise, pivot
from convex_apps.core.memory import memory_budget
from convex_apps.core.run import Run
from convex_apps.core.threads import single_blas_thread
from convex_apps.core.types import Floats, Ints

CACHE_BYTES = 1.5e9
BLOCK_BYTES = 1.5e9  # which is 13,700 variables
PIVOT_ORDER = 5000  # of the largest block for the active-set method, which holds three more matrices of that order
FEW = 128  # up to so many variables, the active-set method ends sooner than compiled code loads
NEWCOMERS = 512  # bound variables in a working set: a block of that order stays in cache
ROUGH = 0.1  # each round cuts the violation in its working set to this share,
FINE = 1e-3  # and on to this share for as long as that costs less than another round
MARGIN = 0.5  # of the tolerance, at which to aim
CLOSE = 0.1  # the violation under which the gap is worth estimating in every round
PATIENCE = 8  # rounds in a row without progress, after which rounding has had the last word
EXCHANGE_WORK = 24  # what a step costs for each variable, in the operations of a kernel value
SECONDS_PER_WORK = 4e-11
SPREAD = 32


def solve(data: SVMData, run: Run[ClassifierCandidate], *, start: ClassifierCandidate | None = None) -> None:
    with single_blas_thread():
        Ascent(data, run, start).finish()


class Ascent:
    """The point x and its gradient g. They are replaced together and never changed, so a checkpoint can hold them."""

    def __init__(self, data: SVMData, run: Run[ClassifierCandidate], start: ClassifierCandidate | None) -> None:
        self.dual, self.run = Dual(data), run
        self.source = kernel_rows.source(data, self.dual.rows, run.checkpoint, min(CACHE_BYTES, memory_budget() / 4))
        self.largest = math.isqrt(int(min(BLOCK_BYTES, memory_budget() / 4) / 8))
        self.random = np.random.default_rng(run.seed)
        self.stiff = False  # whether exchanges have proved slow
        self.x = np.zeros(len(self.dual.y)) if start is None else self.dual.gather(start.multipliers)
        self.g = self._gradient()

    def finish(self) -> None:
        dual, run = self.dual, self.run
        aim, gap, least, idle, rounds = MARGIN * run.tol, 1.0, math.inf, 0, 0
        while True:
            x, g = self.x, self.g
            violation, noise = dual.violation(x, g), gradient_noise(x, dual.lengths)
            run.checkpoint(partial(dual.candidate, x, g))
            if violation < max(CLOSE, run.tol) or rounds % 16 == 0:
                estimate = dual.estimate(x, g)
                gap = estimate.gap
                run.checkpoint(None, estimate.lower, estimate.upper)
            if dual.data.hard and noise > 1e-6:
                witness.refute(dual.data, dual.multipliers(x))
            stuck = violation <= 2 * noise or idle >= PATIENCE
            if stuck or gap <= 1.8 * aim:
                proved = run.offer(dual.candidate(x, g)).gap
                if stuck or proved > least / 2:
                    return
                # The gradient has drifted, or the certifier's rounding takes up part of the tolerance.
                least, aim, gap, self.g = proved, min(aim, max(gap, 0)) / 16, 1.0, self._gradient()
                continue
            self._round(violation, max(violation * min(aim / gap, 0.5), noise))
            gain = (self.x - x) @ (self.g + g) / 2
            progress = gain > 1e-12 * np.abs(x).sum() or dual.violation(self.x, self.g) < violation / 2
            idle, rounds = 0 if progress else idle + 1, rounds + 1

    def _gradient(self) -> Floats:
        support = np.flatnonzero(self.x)
        return self.dual.y - self.source.product(support, self.x[support], self._free(self.x))

    def _free(self, x: Floats) -> Ints:
        return np.flatnonzero((x > self.dual.low) & (x < self.dual.high))

    def _round(self, violation: float, needed: float) -> None:
        dual, members = self.dual, self._working_set()
        q, spare = len(members), int(not dual.data.intercept)
        # Without an intercept, a variable with no bounds and no effect takes up the sum.
        extras = (self.x, 0.0), (self.g, 0.0), (dual.low, -math.inf), (dual.high, math.inf)
        z, g, low, high = (np.append(array[members], extra)[: q + spare] for array, extra in extras)
        self._solve_block(self.source.block(members, spare), z, g, low, high, violation, needed)
        x = self.x.copy()
        x[members] = z[:q]
        moved = members[z[:q] != self.x[members]]
        self.x, self.g = x, self.g - self.source.product(moved, x[moved] - self.x[moved], self._free(x))
        self.run.reserve = SECONDS_PER_WORK * self.source.work * dual.data.n * np.count_nonzero(x)

    def _working_set(self) -> Ints:
        dual, x, g = self.dual, self.x, self.g
        free = self._free(x)
        count = max(NEWCOMERS, len(free) // 4)
        if len(x) <= min(len(free) + count, self.largest):
            return np.arange(len(x))
        rising, falling = np.where(x < dual.high, g, -np.inf), np.where(x > dual.low, -g, -np.inf)
        chosen = np.zeros(len(x), bool)
        b = (rising.max() - falling.max()) / 2 if dual.data.intercept else 0.0
        if len(free) + count <= self.largest:
            chosen[free], rising[free], falling[free] = True, -np.inf, -np.inf
        else:
            count = self.largest - 2
        b = np.median(g[free]) if len(free) and dual.data.intercept else b
        for slopes in (rising - b, falling + b):
            violators = np.flatnonzero(slopes > 0)
            if len(violators) > count // 2:
                chosen[self.random.choice(violators, count // 2, replace=False)] = True
                chosen[violators[np.argpartition(slopes[violators], -SPREAD)[-SPREAD:]]] = True
            else:
                movable = np.flatnonzero(slopes > -np.inf)
                k = min(count // 2, len(movable))
                chosen[movable[np.argpartition(slopes[movable], -k)[-k:]]] = True
        return np.flatnonzero(chosen)

    def _solve_block(
        self, K: Floats, x: Floats, g: Floats, low: Floats, high: Floats, violation: float, needed: float
    ) -> None:
        q = len(x)
        if len(self.x) > FEW:
            free = np.count_nonzero((x > low) & (x < high))
            allowed = q * (100 + free // 2) // (8 if self.stiff else 1)
            if self._exchange(K, x, g, low, high, max(ROUGH * violation, needed), allowed):
                spare = int(self.source.work * (free + 16) * (len(self.x) + q) / (EXCHANGE_WORK * q))
                self._exchange(K, x, g, low, high, max(FINE * violation, needed), spare)
                return
            self.stiff = True
        if q <= PIVOT_ORDER:
            pivot(
                K[:, :q],
                x,
                g,
                low,
                high,
                needed if q == len(self.x) else max(FINE * violation, needed),
                self.run.checkpoint,
            )

    def _exchange(self, K: Floats, x: Floats, g: Floats, low: Floats, high: Floats, goal: float, steps: int) -> bool:
        from convex_apps.classification.engine.kernel_pairs import exchange

        batch = 2**27 // len(x)
        for done in range(0, steps, batch):
            self.run.checkpoint()
            if exchange(K, x, g, low, high, goal, min(batch, steps - done)):
                return True
        return False
