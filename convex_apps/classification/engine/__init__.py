"""The native solvers of the classifiers. Each is imported when it is needed, since some load Numba."""

from contextlib import nullcontext

import numpy as np

from convex_apps.classification.data import ClassifierCandidate, NormBallData, SVMData
from convex_apps.core import checks
from convex_apps.core.errors import InputError
from convex_apps.core.lazy import resolve
from convex_apps.core.run import Run
from convex_apps.core.threads import single_blas_thread

THREADED_ENTRIES = 4e6  # below this, and for sparse rows, waking BLAS threads costs more than they save


def solve(
    data: SVMData | NormBallData, run: Run[ClassifierCandidate], *, start: ClassifierCandidate | None = None
) -> None:
    """`start` is a candidate near the solution of a soft-margin problem."""
    if not isinstance(start, ClassifierCandidate | None):
        raise InputError("The solver option start must be the `candidate` of a result on the same points.")
    if start is not None:
        checks.require_shape("start.weights", start.weights, (data.width,))
        checks.require_shape("start.multipliers", start.multipliers, (data.n,))
    if not data.linear:
        resolve("classification.engine.kernel:solve")(data, run, start=start)
        return
    from convex_apps.classification.engine import ball, svm

    threaded = isinstance(data.X, np.ndarray) and data.X.size > THREADED_ENTRIES
    with nullcontext() if threaded else single_blas_thread(), np.errstate(all="ignore"):
        if isinstance(data, NormBallData):
            ball.solve(data, run)
        elif data.hard:
            svm.hard_margin(data, run)
        else:
            svm.soft_margin(data, run, start)
