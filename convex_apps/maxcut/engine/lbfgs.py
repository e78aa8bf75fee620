"""Limited-memory BFGS with a diagonal preconditioner. SciPy's has none, and spends longer on a step than we do."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from convex_apps.core.types import Floats

MEMORY = 6
BACKTRACKS = 20


def minimize(
    function: Callable[[Floats], tuple[float, Floats]], x: Floats, scales: Floats, steps: int, enough: float
) -> Floats:
    """Go on until the gradient is no longer than `enough`. `scales` is a guess at the inverse Hessian's diagonal."""
    pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    (f, g), size = function(x), 1.0
    for step in range(steps):
        if step > 3 and ddot(g, g) <= enough**2:
            break
        d, amounts = -g, []
        for s, y, curvature in reversed(pairs):
            amounts.append(ddot(s, d) / curvature)
            daxpy(y, d, a=-amounts[-1])
        d *= size * scales
        for s, y, curvature in pairs:
            daxpy(s, d, a=amounts.pop() - ddot(y, d) / curvature)
        for _ in range(BACKTRACKS):
            value, gradient = function(moved := x + d)
            if value <= f + 1e-4 * ddot(g, d) + 1e-14 * abs(f):  # near the end, f is flat but for rounding
                break
            d *= 0.4
        else:
            break
        y = gradient - g
        if (curvature := ddot(d, y)) > np.finfo(float).tiny:
            pairs.append((d, y, curvature))
            size = curvature / ddot(y, scales * y)
        x, f, g = moved, value, gradient
    return x
