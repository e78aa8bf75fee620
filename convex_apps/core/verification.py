"""Checking what a saved result claims, with the certifier alone."""

import dataclasses
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from convex_apps.core import text
from convex_apps.core.certificate import Certificate
from convex_apps.core.errors import InputError
from convex_apps.core.model import TOL, Model
from convex_apps.core.result import Candidate, Result
from convex_apps.core.saving import DAMAGE_OR_EXCESS, load_result

# Repairing a repaired point, perhaps with another BLAS, moves its bounds by less than this share of the scale.
REPEATABILITY = 1e-9
MOVEMENT = 1e-7  # and each of its entries by less than this share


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
    if not isinstance(model, Model | None):
        raise InputError(f"model must be a model, such as ca.load(path) gives, not {type(model).__name__}.")
    try:
        claimed = result.certificate
        repaired, proved = result.certifier(result.data, result.candidate, TOL.check("tol", claimed.tol))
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
        "its answer is not feasible as it stands": _unmoved(result.candidate, repaired, slack),
        "its gap is not proved": claimed.gap * (1 + 1e-6) >= proved.gap - 2 * share,
        "it is not proved optimal": not claimed.optimal or (proved.gap >= 0 and not proved.unmet),
        "it leaves out an assumption": len(claimed.assumptions) >= len(proved.assumptions),
        "it is about another problem than the model's": model is None or model.data.fingerprint() == fingerprint,
    }
    return Verification(claimed, proved, fingerprint, tuple(fault for fault, held in holds.items() if not held))


def _unmoved(saved: Candidate, repaired: Candidate, slack: float) -> bool:
    """Whether the bounds belong to the saved arrays, and not only to a repair of them."""
    for field in dataclasses.fields(saved):
        before, after = getattr(saved, field.name), getattr(repaired, field.name)
        if isinstance(after, np.ndarray | float):
            noise = REPEATABILITY * np.abs(after).max(initial=0) + slack * (field.name in saved.dual_fields)
            if np.shape(before) != np.shape(after) or not np.allclose(before, after, MOVEMENT, noise):
                return False
    return True


def _line(proof: Certificate) -> str:
    verdict = "optimal" if proof.optimal else "not optimal"
    return f"{text.interval(proof.lower, proof.upper)}, gap {proof.gap:.1e}: {verdict} at tolerance {proof.tol:g}"
