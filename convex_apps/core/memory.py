"""Refusing work that would not fit in memory, before it starts."""

from dataclasses import dataclass
from functools import cache

from convex_apps.core.errors import InputError


class TooLargeError(InputError):
    """A method would run out of memory on this input."""


@cache
def memory_budget() -> float:
    """The bytes one solve may use. It follows total memory, so that a choice of method is repeatable."""
    import psutil

    return 0.6 * float(psutil.virtual_memory().total)


def require_memory(needed: float, what: str, remedy: str) -> None:
    if needed > 1e8 and needed > memory_budget():
        raise TooLargeError(
            f"{what} needs about {needed / 1e9:,.1f} GB, and this machine can spare "
            f"{memory_budget() / 1e9:,.1f} GB. {remedy}"
        )


@dataclass(frozen=True)
class Footprint:
    """What decides the memory of a CVXPY problem.

    `entries` counts its coefficients, with n^2 for a matrix expression of order n. `cones` has the order of
    each dense semidefinite block that an interior-point method would meet.
    """

    entries: float
    cones: tuple[int, ...] = ()

    def bytes(self, solver: str) -> float:
        # Measured: CVXPY and a solver's factorization together hold several copies of every coefficient,
        # and Clarabel's Newton matrix has a dense block for each cone's n (n + 1) / 2 entries.
        newton = 0.0 if solver == "SCS" else sum(53 * (n * (n + 1) / 2) ** 2 for n in self.cones)
        return 400 * self.entries + newton
