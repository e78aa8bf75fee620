"""NumPy's npy and npz files, and the npz files in which SciPy saves a sparse matrix."""

import io
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
import scipy.sparse as sp

from convex_apps.core.errors import InputError
from convex_apps.core.text import some
from convex_apps.io.source import PathLike, read_bytes, require_size

SUFFIXES = (".npy", ".npz")
MOST_SIDE = 100_000_000  # rows or columns of a sparse matrix, each of which costs memory even when empty


def read_arrays(path: PathLike) -> dict[str, Any]:
    """The arrays by lower-case name. A lone array, dense or sparse, has the name "".

    A sparse matrix M may be stored as `M_indices`, `M_indptr`, `M_shape` and optionally `M_data`.
    """
    content = io.BytesIO(read_bytes(path))
    try:
        loaded = np.load(content, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        require_size(sum(member.file_size for member in loaded.zip.infolist()))
        if {"format", "shape", "data"} <= set(loaded):
            _require_sides(loaded["shape"])
            content.seek(0)
            return {"": _sound(sp.load_npz(content))}
        arrays = {name.lower(): loaded[name] for name in loaded}
        for name in [key.removesuffix("_indptr") for key in arrays if key.endswith("_indptr")]:
            indices, indptr, shape = (arrays.pop(f"{name}_{part}") for part in ("indices", "indptr", "shape"))
            _require_sides(shape)
            values = arrays.pop(f"{name}_data", np.ones(len(indices)))
            layout = sp.csc_array if len(indptr) == shape[1] + 1 else sp.csr_array
            arrays[name] = _sound(layout((values, indices, indptr), shape=tuple(shape)))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as e:
        raise InputError(f"It does not hold plain NumPy arrays, or is damaged ({str(e).split('. ')[0]}).") from None
    return arrays


def pick(arrays: dict[str, Any], *names: str) -> Any:
    """The array with one of these names; "" accepts a file's only array."""
    for name in names:
        if name.lower() in arrays or (not name and len(arrays) == 1):
            return arrays[name.lower()] if name else next(iter(arrays.values()))
    raise InputError(f"It needs an array named {names[0]!r}, and has {some(arrays)}.")


def _require_sides(shape: Any) -> None:
    if max(shape) > MOST_SIDE:
        raise InputError(f"It claims a matrix side of {max(shape):,}, above the limit of {MOST_SIDE:,}.")


def _sound(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix
