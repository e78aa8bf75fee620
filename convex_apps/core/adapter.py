"""The one place where a CVXPY problem meets a solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from convex_apps.core.errors import InputError
from convex_apps.core.lazy import cp
from convex_apps.core.run import Finished, Run
from convex_apps.core.types import Floats

Unit = Callable[[float], float]

SCS_ITERATIONS = 50_000  # its own default of a million looks like a hang
SCS_INTERRUPTED = -5


class SolverFailure(Exception):
    """A solver produced no candidate."""


@cache
def installed() -> tuple[str, ...]:
    return tuple(cp.installed_solvers())


def accuracies(solver: str, tol: float) -> tuple[float, ...]:
    """The solver's own tolerances to try in turn. They lie below `tol`, because repair costs digits."""
    shares = {"CLARABEL": (1e-3, 1e-6), "SCS": (1e-1, 1e-3, 1e-5)}.get(solver, (1e-3,))
    return tuple(dict.fromkeys(max(tol * share, 1e-13) for share in shares))


def submit(problem: cp.Problem, solver: str, accuracy: float | None, run: Run[Any], unit: Unit | None = None) -> bool:
    """Solve in place, and say whether the variables now hold a point. Its quality is for the certifier.

    An `accuracy` of None leaves the solver at its defaults. Given `unit`, the map from this problem's value
    to the user's, the solver's claim is noted for `compare`.

    This goes through the stages of `Problem.solve` one by one, to keep points that CVXPY would discard and
    to spare users its warnings about inaccuracy.
    """
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts={})
    except cp.SolverError as error:
        raise InputError(f"{solver} cannot take this problem; use CLARABEL or SCS. {error}") from None
    if run.remaining <= 0:
        raise Finished
    settings = _settings(solver, accuracy, run.remaining) | run.options
    verbose = bool(settings.pop("verbose", False))
    try:
        raw = chain.solve_via_data(problem, data, warm_start=solver == "SCS", verbose=verbose, solver_opts=settings)
    except BaseException as error:  # a panic inside Clarabel is not an Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        if run.options and isinstance(error, TypeError | ValueError | OverflowError):
            raise InputError(f"{solver} refused solver_options {run.options}: {error}") from None
        raise SolverFailure(f"{solver} failed: {error}") from error
    if solver == "SCS" and raw["info"]["status_val"] == SCS_INTERRUPTED:
        raise KeyboardInterrupt  # SCS takes the signal for itself
    if solver == "CLARABEL":  # a run that stalled still ends near the optimum
        chain.solver = _keeping_points(chain.solver)
        chain.reductions[-1] = chain.solver
    with np.errstate(all="ignore"):
        solution = chain.invert(raw, inverse)
        if solution.status not in cp.settings.ERROR:
            problem.unpack(solution)
    found = solution.status in cp.settings.SOLUTION_PRESENT
    if unit is not None:
        run.claims.append((solution.status, unit(float(problem.value)) if found else math.nan))
    return found


def _keeping_points(interface: Any) -> Any:
    own = type(interface)()
    stalled = dict.fromkeys([own.INSUFFICIENT_PROGRESS, own.NUMERICAL_ERROR], cp.OPTIMAL_INACCURATE)
    own.STATUS_MAP = own.STATUS_MAP | stalled
    return own


def _settings(solver: str, accuracy: float | None, seconds: float) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "CLARABEL": {"tol_gap_abs": accuracy, "tol_gap_rel": accuracy, "tol_feas": accuracy},
        "SCS": {"eps_abs": accuracy, "eps_rel": accuracy, "max_iters": SCS_ITERATIONS},
        "OSQP": {"eps_abs": accuracy, "eps_rel": accuracy},
    }.get(solver, {})
    if accuracy is None:
        settings = {}
    clock = {"CLARABEL": "time_limit", "SCS": "time_limit_secs", "OSQP": "time_limit", "HIGHS": "time_limit"}
    if solver in clock and math.isfinite(seconds):
        settings[clock[solver]] = seconds
    return settings


def value(problem: cp.Problem, name: str) -> Floats:
    """The value of a named variable."""
    return np.array(problem.var_dict[name].value, dtype=np.float64)


def multiplier(problem: cp.Problem, index: int) -> Floats:
    """The multiplier of a constraint, by its place in the problem; NaN if the solver gave none."""
    constraint = problem.constraints[index]
    given = constraint.dual_value
    return np.array(np.full(constraint.shape, np.nan) if given is None else given, dtype=np.float64)
