"""What every solve returns."""

from __future__ import annotations

import dataclasses
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

import numpy as np

from convex_apps.core import text
from convex_apps.core.certificate import Certificate
from convex_apps.core.lazy import pd
from convex_apps.core.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Candidate(Record):
    """A primal and a dual point, as proposed by a solver. `dual_fields` names the dual's half."""

    dual_fields: ClassVar[tuple[str, ...]]


D = TypeVar("D", bound=Record)
C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True)
class Rescaled(Generic[D, C]):
    """A problem in convenient units, with the maps of its candidates and values back to the user's."""

    data: D
    candidate: Callable[[C], C]
    value: Callable[[float], float]


@dataclass(frozen=True, eq=False)
class Step(Record):
    """One entry of a result's history. Unless `proved`, its bounds are the solver's own estimates."""

    seconds: float
    solver: str
    lower: float
    upper: float
    gap: float
    proved: bool


@dataclass(frozen=True, eq=False, repr=False)
class Result(Record, ABC, Generic[D, C]):
    """The problem's data, the repaired candidate and the certificate that it earns."""

    data: D
    candidate: C
    certificate: Certificate
    solver: str
    seconds: float
    history: tuple[Step, ...]

    maximizes: ClassVar[bool]
    # The figures that `plot` can draw, as "module:function" by name, and those that it draws unasked.
    views: ClassVar[dict[str, str]]
    default_views: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        frozen = {}
        for field in dataclasses.fields(self.candidate):
            if isinstance(array := getattr(self.candidate, field.name), np.ndarray):
                frozen[field.name] = array.view()
                frozen[field.name].flags.writeable = False
        self.__dict__["candidate"] = dataclasses.replace(self.candidate, **frozen)

    @staticmethod
    @abstractmethod
    def certifier(data: D, candidate: C, tol: float) -> tuple[C, Certificate]:
        """Repair any candidate, however wrong, and prove its bounds.

        Given its own output it must prove the same bounds again, to 1e-9 of the scale: `verify` relies on it.
        """

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The answer, with a row for each of the user's points, flows or nodes."""

    @abstractmethod
    def _title(self) -> str:
        """The problem, in one line."""

    def _facts(self) -> dict[str, str]:
        """What the answer is, in a few labelled lines."""
        return {}

    @property
    def optimal(self) -> bool:
        return self.certificate.optimal

    @property
    def primal_value(self) -> float:
        return self.certificate.lower if self.maximizes else self.certificate.upper

    @property
    def dual_value(self) -> float:
        return self.certificate.upper if self.maximizes else self.certificate.lower

    def plot(self, *views: str, ax: Axes | None = None) -> Figure:
        """Draw the named `views` side by side, or one of them on `ax`. Every result has "history"."""
        from convex_apps.core.figures import draw

        return draw(self, views or self.default_views[: 1 if ax else None], ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file, which `load_result` reads and `convex-apps verify` checks."""
        from convex_apps.core.saving import save

        save(self, path)

    def summary(self, *, timed: bool = True) -> str:
        proof = self.certificate
        verdict = "optimal" if proof.optimal else "NOT proved optimal"
        gap = f"{proof.gap:.1e}" if math.isfinite(proof.gap) else "infinite"
        residuals = proof.residuals if self.solver == "given" else {}
        facts = {
            "bounds": text.interval(proof.lower, proof.upper),
            "gap": f"{gap}: {verdict} at tolerance {proof.tol:g}",
            "unmet": "; ".join(proof.unmet),
            "assumes": "; ".join(proof.assumptions),
            "as given": ", ".join(f"{name} {value:.2g}" for name, value in residuals.items() if value > proof.tol),
            **self._facts(),
            "solver": self.solver + (f", {self.seconds:.2g} s" if timed else ""),
        }
        return text.block(self._title(), {name: fact for name, fact in facts.items() if fact})

    def __repr__(self) -> str:
        return self.summary()
