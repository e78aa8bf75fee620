"""The limits `floor <= p <= 1` on each edge's stretch, as both interior-point methods see them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from convex_apps.core.types import Floats

SIDES = np.array([[1.0], [-1.0]])  # the upper limit, then the lower


@dataclass(frozen=True)
class Limits:
    """The room s to each limit and its multiplier z, both 2 by m and positive; or a step in them."""

    s: Floats
    z: Floats

    @classmethod
    def around(cls, forces: Floats, width: float, mu: float) -> Self:
        """The point with `s z = mu` at which the two multipliers differ by `forces`."""
        x = np.abs(forces) * width / (2 * mu)
        near = width / (1 + x + np.hypot(1, x))
        s = np.where(SIDES * forces > 0, near, width - near)
        s[0, forces == 0] = s[1, forces == 0] = width / 2
        return cls(s, mu / s)

    @property
    def stretch(self) -> Floats:
        return np.asarray(1 - self.s[0])

    @property
    def forces(self) -> Floats:
        return np.asarray(self.z[0] - self.z[1])

    @property
    def stiffness(self) -> Floats:
        return np.asarray((self.z / self.s).sum(axis=0))

    @property
    def products(self) -> Floats:
        return self.s * self.z

    def pull(self, target: Floats | float) -> Floats:
        """The forces that the products `target` ask for if no stretch changes."""
        wanted = target / self.s
        return np.asarray(wanted[0] - wanted[1])

    def step(self, change: Floats, target: Floats | float) -> Self:
        """Newton's step towards the products `target`, given the change in each stretch."""
        ds = -SIDES * change
        return type(self)(ds, (target - self.z * ds) / self.s - self.z)

    def reach(self, step: Self) -> tuple[float, float]:
        """The primal and the dual step length at which something reaches zero."""
        return 1 / max(float(np.max(-step.s / self.s)), 1e-9), 1 / max(float(np.max(-step.z / self.z)), 1e-9)

    def moved(self, step: Self, primal: float, dual: float) -> Self:
        return type(self)(self.s + primal * step.s, self.z + dual * step.z)
