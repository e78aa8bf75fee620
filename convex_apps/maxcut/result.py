"""A solved max-cut relaxation."""

from __future__ import annotations

from typing import ClassVar

from convex_apps.core.lazy import pd
from convex_apps.core.result import Result
from convex_apps.core.types import Floats
from convex_apps.maxcut.certify import certify
from convex_apps.maxcut.data import MaxCutCandidate, MaxCutData


class MaxCutResult(Result[MaxCutData, MaxCutCandidate]):
    """Bounds on the relaxation, whose value may exceed every cut. `round` gives a cut."""

    certifier = staticmethod(certify)
    maximizes = True
    views: ClassVar[dict[str, str]] = {}
    default_views = ("history",)

    @property
    def vectors(self) -> Floats:
        """A unit vector for each node, n by rank."""
        return self.candidate.vectors

    @property
    def multipliers(self) -> Floats:
        """The dual's y, already shifted to be feasible."""
        return self.candidate.multipliers

    def table(self) -> pd.DataFrame:
        index = pd.Index(self.data.graph.nodes, name="node", tupleize_cols=False)
        return pd.DataFrame({"multiplier": self.multipliers}, index=index)

    def _title(self) -> str:
        return f"Max-cut relaxation ({self.data.relaxation}): {self.data}"

    def _facts(self) -> dict[str, str]:
        return {"note": "these bounds are on the relaxation; round() gives a cut"}
