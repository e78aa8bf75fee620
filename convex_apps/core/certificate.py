"""Proved bounds on an optimum, and the one place where "optimal" is decided."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from convex_apps.core.record import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class Certificate(Record):
    """`lower <= optimum <= upper`, in exact arithmetic, for the stated problem on the user's data.

    `method` says how the bounds were proved, and `assumptions` lists anything that the proof takes on trust.
    `scale` is what the gap is measured against: by default the larger magnitude of the bounds. `unmet` names
    any condition of the model's own that stands between a small gap and `optimal`.
    """

    lower: float
    upper: float
    tol: float
    method: str
    scale: float = math.nan
    residuals: Mapping[str, float] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    unmet: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # A bound that was lost to overflow proves nothing.
        lower = float(self.lower) if math.isfinite(self.lower) else -math.inf
        upper = float(self.upper) if math.isfinite(self.upper) else math.inf
        scale = max(abs(lower), abs(upper)) if math.isnan(self.scale) else float(self.scale)
        residuals = {name: float(value) for name, value in self.residuals.items()}
        self.__dict__.update(lower=lower, upper=upper, tol=float(self.tol), scale=scale, residuals=residuals)

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper, self.scale)

    @property
    def optimal(self) -> bool:
        return 0 <= self.gap <= self.tol and not self.unmet

    def __repr__(self) -> str:
        return f"Certificate(lower={self.lower!r}, upper={self.upper!r}, gap={self.gap:.2g}, optimal={self.optimal})"


def relative_gap(lower: float, upper: float, scale: float | None = None) -> float:
    """`(upper - lower) / scale`, where 0/0 is 0 and a missing bound gives infinity."""
    if scale is None:
        scale = max(abs(lower), abs(upper))
    if not math.isfinite(upper - lower) or not math.isfinite(scale):
        return math.inf
    if upper == lower:
        return 0.0
    return (upper - lower) / scale if scale > 0 else math.inf
