"""Numba kernels: cached on disk, and free of the interpreter lock, so that plain threads run them at once.

Numba's own `parallel=True` is not used: its threading layers are unsafe under threads or under fork. A cached
kernel is compiled again only when its own file changes, so it calls only kernels of the same file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile with IEEE arithmetic, as a certifier needs."""
    return _compile(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """Compile with sums reordered and fused, so that loops vectorize. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: F, fastmath: bool | set[str]) -> F:
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    with suppress(RuntimeError):  # where no folder is writable, each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)
