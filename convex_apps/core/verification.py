"""Checking what a saved result claims, with the certifier alone."""

import math
import os
from dataclasses import dataclass
from typing import Any

from convex_apps.core import text
from convex_apps.core.certificate import Certificate
from convex_apps.core.errors import InputError
from convex_apps.core.result import Result
from convex_apps.core.saving import DAMAGE_OR_EXCESS, load_result

# Repairing a repaired point, perhaps with another BLAS, moves its bounds by less than this share of the scale.
REPEATABILITY = 1e-9


@dataclass(frozen=True, repr=False)
class Verification:
    """`proved` is computed afresh. `faults` lists each claim that it does not support."""

    claimed: Certificate
    proved: Certificate
    fingerprint: str
    faults: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        facts = {"claimed": _line(self.claimed), "proved": _line(self.proved), "problem": self.fingerprint}
        facts |= {"assumes": "; ".join(self.proved.assumptions)} if self.proved.assumptions else {}
        return text.block("Verified" if self.ok else "NOT verified: " + "; ".join(self.faults), facts)


def verify(result: Result[Any, Any] | str | os.PathLike[str], model: Any = None) -> Verification:
    """Recompute the bounds of a result or a saved one. Given `model`, check too that it is about that problem."""
    if not isinstance(result, Result):
        result = load_result(result)
    try:
        claimed = result.certificate
        proved = result.certifier(result.data, result.candidate, claimed.tol)[1]
    except InputError:
        raise
    except DAMAGE_OR_EXCESS as error:
        raise InputError(f"The saved candidate does not fit the saved problem ({error}).") from None
    share = min(REPEATABILITY, claimed.tol / 2)
    slack = share * max(abs(x) for x in (proved.scale, proved.lower, proved.upper, 0) if math.isfinite(x))
    fingerprint = result.data.fingerprint()
    holds = {
        "its lower bound is not proved": claimed.lower <= proved.lower + slack,
        "its upper bound is not proved": claimed.upper >= proved.upper - slack,
        "its gap is not proved": claimed.gap * (1 + 1e-6) >= proved.gap - 2 * share,
        "it is not proved optimal": not claimed.optimal or (proved.gap >= 0 and not proved.unmet),
        "it leaves out an assumption": len(claimed.assumptions) >= len(proved.assumptions),
        "it is about another problem than the model's": model is None or model.data.fingerprint() == fingerprint,
    }
    return Verification(claimed, proved, fingerprint, tuple(fault for fault, held in holds.items() if not held))


def _line(proof: Certificate) -> str:
    verdict = "optimal" if proof.optimal else "not optimal"
    return f"{text.interval(proof.lower, proof.upper)}, gap {proof.gap:.1e}: {verdict} at tolerance {proof.tol:g}"
