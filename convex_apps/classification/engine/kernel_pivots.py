"""An active-set method on a stored block: Newton steps over the variables that are off their bounds.

Its number of steps does not depend on conditioning, so it wins at large C, for hard margins and for kernels of low
rank. It needs no compiled code, so it also serves small problems.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from convex_apps.classification.engine.kernel_dual import Block
from convex_apps.core.types import Floats, Ints
from convex_apps.linalg.roundoff import TINY, UNIT

STEPS_PER_VARIABLE = 30  # far more than it needs, unless rounding makes it cycle
INDEPENDENT = 1e-11  # the least pivot, relative to the diagonal, with which a variable starts in the basis
LEVEL = 0.1  # of the worst violation: the basic gradients agree to this before another variable joins them
LOST = 0.05  # noise in the gradient from which it is no guide; a hard margin gets here along a witness
REFINEMENTS = 4  # Newton steps in a row on one basis, after which the rest is put down to rounding


class Basis:
    """Some variables, their rows of K, and directions J among them that sum to zero and have `J K J' = I`.

    `J' J g` is then the Newton step. J is updated as in Goldfarb and Idnani's dual method for quadratic programs.
    """

    def __init__(self, K: Floats, lengths: Floats, candidates: Ints) -> None:
        self.K, self.lengths = K, lengths
        members, J = self._independent(candidates)
        self.size = 0
        self._members, self._rows, self._J = members[:0], K[:0], J[:0, :0]
        self._reserve(len(members))
        self.size = f = len(members)
        self._members[:f], self._rows[:f], self._J[: f - 1, :f] = members, K[members], J

    @property
    def members(self) -> Ints:
        return self._members[: self.size]

    @property
    def rows(self) -> Floats:
        return self._rows[: self.size]

    def newton(self, gradient: Floats) -> Floats:
        J = self._J[: self.size - 1, : self.size]
        direction: Floats = (J @ (gradient - gradient[0])) @ J
        direction[0] -= direction.sum()
        return direction

    def noise(self, direction: Floats) -> float:
        """The least curvature along a direction that rounding lets one tell from none."""
        return float(direction**2 @ (UNIT * self.lengths[self.members] ** 2 + TINY**0.5))

    def add(self, j: int) -> None:
        self._reserve(self.size + 1)
        f = self.size
        self._members[f], self._rows[f] = j, self.K[j]
        direction = np.append(-self.newton(self.K[j, self.members] - self._rows[0, self.members]), 1.0)
        direction[0] -= 1
        self.size += 1
        curvature = (direction @ self.rows)[self.members] @ direction
        self._J[f - 1, : f + 1] = direction / np.sqrt(max(curvature, self.noise(direction)))

    def drop(self, position: int) -> None:
        """A reflection leaves one direction that moves this variable, and that direction goes."""
        last = self.size - 1
        J = self._J[:last]
        v = J[:, position].copy()
        k = int(np.argmax(np.abs(v)))  # reflecting onto the largest keeps a nearly flat direction out of the others
        if v[k]:
            v /= v[k]
            v[k] += np.sqrt(v @ v)
            blas.dger(-2 / (v @ v), v @ J, v, a=J.T, overwrite_a=True)
        J[k] = J[-1]
        J[:, position] = J[:, last]
        J[-1] = J[:, last] = 0
        self._members[position], self._rows[position] = self._members[last], self._rows[last]
        self.size = last

    def _independent(self, candidates: Ints) -> tuple[Ints, Floats]:
        """As many of the candidates as pivoted Cholesky finds independent, and their directions."""
        first = candidates[np.argmin(self.lengths[candidates])]
        rest = candidates[(candidates != first) & (self.lengths[candidates] > 0)]
        if len(rest) == 0:
            return np.array([first]), np.zeros((0, 1))
        K, scales = self.K, 1 / self.lengths[rest]
        H = K[np.ix_(rest, rest)] - K[first, rest] - K[first, rest, None] + K[first, first]
        L, order, rank, _ = lapack.dpstrf(H * scales * scales[:, None], tol=INDEPENDENT, lower=True)
        if rank == 0 or L[0, 0] ** 2 <= INDEPENDENT:  # LAPACK holds the first pivot to no tolerance
            return np.array([first]), np.zeros((0, 1))
        chosen = order[:rank] - 1
        J = np.tril(lapack.dtrtri(L[:rank, :rank], lower=True)[0]) * scales[chosen]
        return np.append(first, rest[chosen]), np.column_stack([-J.sum(axis=1), J])

    def _reserve(self, size: int) -> None:
        if size > len(self._members):
            f, room = self.size, min(size + size // 4 + 16, len(self.K))
            old = self.members, self.rows, self._J[:f, :f]
            self._members, self._rows = np.zeros(room, np.intp), np.empty((room, len(self.K)))
            self._J = np.zeros((room, room))
            self._members[:f], self._rows[:f], self._J[:f, :f] = old


def pivot(block: Block, goal: float, tick: Callable[[], None]) -> None:
    """Move x and its gradient g until no pair's gradients differ by more than `goal`, or than their rounding."""
    K, x, g, low, high = block
    K = K[:, : len(x)]
    lengths = np.sqrt(np.abs(K.diagonal()))
    free = np.flatnonzero((x > low) & (x < high))
    basis = Basis(K, lengths, free if len(free) else np.argmax(np.where(x < high, g, -np.inf), keepdims=True))
    full_steps = 0
    for _ in range(STEPS_PER_VARIABLE * len(x)):
        tick()
        if (noise := gradient_noise(x, lengths)) > LOST:
            return
        if full_steps or basis.size == 1:
            basic = g[basis.members]
            excess = g - (basic.max() + basic.min()) / 2
            violations = np.maximum(excess * (x < high), -excess * (x > low))
            violations[basis.members] = 0
            j = int(np.argmax(violations))
            enough = max(goal / 2, noise)
            if np.ptp(basic) <= max(LEVEL * violations[j], enough) or full_steps >= REFINEMENTS:
                if violations[j] <= enough:
                    return
                basis.add(j)
                full_steps = 0
        members = basis.members
        direction = basis.newton(g[members])
        if not direction.any():
            full_steps += 1
            continue
        direction /= np.abs(direction).max()
        change = direction @ basis.rows
        slope = max((g[members] - g[members[0]]) @ direction, 0.0)
        step = slope / max(change[members] @ direction, basis.noise(direction))
        ends = np.where(direction > 0, high[members], low[members])
        room = np.divide(ends - x[members], direction, out=np.full(len(ends), np.inf), where=np.abs(direction) > UNIT)
        k = int(np.argmin(room))
        blocked, step = room[k] <= step, min(room[k], step)
        x[members] = np.minimum(np.maximum(x[members] + step * direction, low[members]), high[members])
        g -= step * change
        full_steps = 0 if blocked else full_steps + 1
        if blocked:
            x[members[k]] = ends[k]
            basis.drop(k)


def gradient_noise(x: Floats, lengths: Floats) -> float:
    """What rounding typically leaves in an entry of `K x`."""
    return float(UNIT * blas.dnrm2(x * lengths**2))
