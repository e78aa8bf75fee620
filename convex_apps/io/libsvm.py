"""LIBSVM's sparse format: a label, then `index:value` pairs."""

import io
import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from convex_apps.core.errors import InputError
from convex_apps.core.types import Floats, Sparse
from convex_apps.io.arrays import MOST_SIDE

ROW = re.compile(
    r"^[ \t]*[-+]?[\d.]+(?:[eE][-+]?\d+)?[ \t]+(?:qid:\d+[ \t]+)?\d+:[^\s:,;]+(?:[ \t]+\d+:|[ \t]*(?:#|$))", re.M
)


def looks_like_libsvm(text: str) -> bool:
    return ROW.search(text, 0, 1_000_000) is not None


def parse_libsvm(text: str, zero_based: bool | None) -> tuple[Sparse, Floats]:
    """Indices count from 1, unless one of them is 0 or `zero_based` says so."""
    try:
        X, y = _parse(text)
    except (ValueError, OverflowError) as error:
        lines = text.split("\n")
        line = _first_bad(lines)
        raise InputError(f"Line {line + 1} is not a label and rising `index:value` pairs ({error}).") from None
    has_zero = bool((X.indices == 0).any())
    if has_zero and zero_based is False:
        raise InputError("It has the index 0, so it is zero-based; leave `zero_based` out.")
    first = 0 if has_zero or zero_based else 1
    return sp.csr_array((X.data, X.indices - first, X.indptr), shape=(X.shape[0], X.shape[1] - first)), y


def _parse(text: str) -> tuple[Any, Floats]:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("a value is missing or infinite")
    if X.shape[1] > MOST_SIDE:
        raise ValueError(f"an index is above the limit of {MOST_SIDE:,}")
    return X, y


def _first_bad(lines: list[str]) -> int:
    """The parser does not say where it failed, so halve the lines until one is left."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse("\n".join(lines[low:middle]))
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low
