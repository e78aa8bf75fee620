"""From a Gram matrix back to its vectors."""

import numpy as np

from convex_apps.core.checks import tamed
from convex_apps.core.types import Floats


def gram_factor(X: Floats, cutoff: float = 1e-14) -> Floats:
    """V with `V V'` near X, its columns by falling length. Eigenvalues under `cutoff` of the largest are dropped."""
    X = tamed(X)
    values, vectors = np.linalg.eigh((X + X.T) / 2)
    keep = values > cutoff * values.max(initial=0)
    factor: Floats = np.ascontiguousarray((vectors[:, keep] * np.sqrt(values[keep]))[:, ::-1])
    return factor
