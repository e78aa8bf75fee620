"""Turning what users pass into float arrays of our own, or into an error that names the place."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from convex_apps.core.errors import InputError
from convex_apps.core.types import Floats, Matrix

# Squares of such numbers, and sums of many of them, stay within floating-point range.
LARGEST = 1e100


def floats(name: str, value: Any, shape: tuple[int | None, ...], *, infinite: bool = False) -> Floats:
    """A C-ordered float64 copy of `value`. None in `shape` stands for any size."""
    try:
        array = np.asarray(value.toarray() if sp.issparse(value) else value)
        if array.dtype.kind in "cmMV":
            raise TypeError(f"its type is {array.dtype}")
        array = np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}.") from None
    if np.ma.is_masked(value):
        array[np.ma.getmaskarray(value)] = np.nan
    require_shape(name, array, shape)
    require_finite(name, np.where(np.isinf(array), 0.0, array) if infinite else array)
    return array


def per_item(name: str, value: Any, count: int, *, infinite: bool = False) -> Floats:
    """One number for each of `count` items, from one number for all or from that many."""
    return floats(name, np.full(count, value) if np.isscalar(value) else value, (count,), infinite=infinite)


def matrix(name: str, value: Any) -> Matrix:
    """A copy of a two-dimensional input: canonical CSR if it came sparse, else dense."""
    if not sp.issparse(value):
        return floats(name, value, (None, None))
    require_shape(name, value, (None, None))
    if value.dtype.kind == "c":
        raise InputError(f"{name} must hold real numbers, not complex ones.")
    copy = sp.csr_array(value, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    copy.eliminate_zeros()
    require_finite(name, copy)
    return copy


def require_shape(name: str, array: Matrix, shape: tuple[int | None, ...]) -> None:
    fits = array.ndim == len(shape) and all(k in (None, n) for k, n in zip(shape, array.shape, strict=True))
    if not fits:
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {array.shape}; give it the shape ({wanted}).")


def require_finite(name: str, array: Matrix) -> None:
    values = array.data if sp.issparse(array) else array
    if values.size == 0 or (values.min() >= -LARGEST and values.max() <= LARGEST):
        return
    entries = array.tocoo() if sp.issparse(array) else None
    values = np.ravel(array) if entries is None else entries.data
    first = int(np.argmax(~(np.abs(values) <= LARGEST)))
    place = np.unravel_index(first, array.shape) if entries is None else [k[first] for k in entries.coords]
    where = f"{name}[{', '.join(map(str, place))}]" if len(place) else name
    if np.isfinite(values[first]):
        raise InputError(f"{where} is {values[first]:g}, beyond the limit of {LARGEST:g}; use larger units.")
    raise InputError(f"{where} is {values[first]}; remove it or replace it with a finite number.")


def require_nonnegative(name: str, array: Floats) -> None:
    if array.size and array.min() < 0:
        first = int(np.argmax(array < 0))
        raise InputError(f"{name}[{first}] is {array[first]:g}; give a number that is at least 0.")


def tamed(array: Floats) -> Floats:
    """A solver's array with NaN, infinite and absurd entries set to zero, so that it can be repaired."""
    return np.where(np.abs(array) <= LARGEST**1.5, array, 0.0).astype(np.float64, copy=False)
