"""A cut or an independent set, found from a relaxation and bounded by it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from convex_apps.core import text
from convex_apps.core.lazy import pd
from convex_apps.core.types import Names


@dataclass(frozen=True, repr=False)
class Rounding:
    """`value <= best possible <= upper`, where `nodes` reaches `value`. The certifier computes both."""

    nodes: frozenset[Hashable]
    value: float
    upper: float
    optimal: bool
    all_nodes: Names

    noun: ClassVar[str]  # "cut" or "independent set"

    def table(self) -> pd.DataFrame:
        """A row for each node of the graph, saying whether it is in `nodes`."""
        index = pd.Index(self.all_nodes, name="node", tupleize_cols=False)
        return pd.DataFrame({"chosen": [node in self.nodes for node in self.all_nodes]}, index=index)

    def _facts(self) -> dict[str, str]:
        verdict = "so this one is optimal" if self.optimal else "so this one is not proved optimal"
        return {
            "bound": f"no {self.noun} exceeds {text.bound(self.upper, upper=True)}, {verdict}",
            "nodes": text.some(node for node in self.all_nodes if node in self.nodes) or "none",
        }

    def __repr__(self) -> str:
        return text.block(f"{self.noun.capitalize()} of weight {self.value:.10g}", self._facts())
