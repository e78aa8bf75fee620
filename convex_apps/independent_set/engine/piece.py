"""What theta's methods are given, and what they yield."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from convex_apps.core.types import Bools, Floats
from convex_apps.independent_set.edges import Edges


@dataclass(frozen=True)
class Primal:
    """Feasible vectors of any length, and their value."""

    vectors: Floats
    value: float


@dataclass(frozen=True)
class Dual:
    """Y, by its entries on `places`, and `lambda_max(rr' + Y)`. If `guessed`, that may be too low."""

    places: Edges
    entries: Floats
    value: float
    guessed: bool = False


# Each step yields what the method has cost so far, and any new points. Costs are seconds on a nominal machine,
# counted from operations, so that the choice of method does not depend on the clock.
Steps: TypeAlias = Iterator[tuple[float, Primal | None, Dual | None]]


@dataclass(frozen=True)
class Piece:
    """A graph with weights of at most 1. Theta prime keeps X nonnegative everywhere, or only on `pairs`."""

    edges: Edges
    weights: Floats
    prime: bool
    pairs: Edges | None = None

    @cached_property
    def roots(self) -> Floats:
        return np.sqrt(self.weights)

    def primal(self, V: Floats) -> Primal:
        handle = np.einsum("i,ik->k", self.roots, V)  # not BLAS, whose threads would wake for this alone
        return Primal(V, float(handle @ handle / np.einsum("ik,ik->", V, V)))

    def from_set(self, chosen: Bools) -> Primal:
        return Primal((self.roots * chosen)[:, None], float(self.weights @ chosen))

    def dual(self, Y: Floats, value: float) -> Dual:
        """From a dense Y."""
        places = Edges(len(Y), *np.nonzero(np.triu(Y, 1))) if self.prime else self.edges
        return Dual(places, Y[places.tails, places.heads], value)
