from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Case:
    """A small model with a known optimum. `error` is the relative error of a reference that is not exact."""

    name: str
    build: Callable
    optimum: float
    error: float = 1e-15
    well_scaled: bool = True  # plain CVXPY solves primal() and dual() as they stand
    holds_code: bool = False  # a user's function, which cannot be saved
    open_gap: tuple[str, ...] = ()  # solvers that need not close the gap, only give true bounds

    def contains(self, certificate):
        slack = self.error * abs(self.optimum)
        return certificate.lower <= self.optimum + slack and certificate.upper >= self.optimum - slack


def all_cases():
    """The `CASES` of every `tests/*/cases.py`."""
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/cases.py"))
    return [(f"{f}/{case.name}", case) for f in folders for case in import_module(f"tests.{f}.cases").CASES]
