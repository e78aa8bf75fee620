"""Using all cores, in a way that is safe under users' own threads and forks."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_lock = threading.Lock()
_holders: list[Any] = []  # one entry for each solve that now wants a single BLAS thread


@cache
def cores() -> int:
    """The cores that this process may use. `OMP_NUM_THREADS` lowers it, as joblib's workers rely on."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable, int(limit))) if limit.isdigit() else usable


def slices(count: int, parts: int | None = None) -> list[slice]:
    """`range(count)` cut into nearly equal pieces, by default one for each core."""
    parts = max(1, min(count, parts or cores()))
    return [slice(*ends) for ends in pairwise(count * k // parts for k in range(parts + 1))]


def parallel_map(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """`function` of each item, on all cores. It should release the interpreter lock, and must not nest."""
    items = list(items)
    if len(items) <= 1 or cores() == 1:
        return [function(item) for item in items]
    # With an item for each core, the caller takes one itself and saves a thread's wake-up.
    own = int(len(items) <= cores())
    futures = [_pool().submit(function, item) for item in items[own:]]
    try:
        return [function(item) for item in items[:own]] + [future.result() for future in futures]
    finally:
        wait([future for future in futures if not future.cancel()])


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS on one thread: for small matrices, and around `parallel_map`, where its pools get in the way."""
    with _lock:
        _holders.append(_holders[0] if _holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limiter = _holders.pop()
            if not _holders:
                limiter.restore_original_limits()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="convex-apps")


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    _pool.cache_clear()  # threads do not survive a fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
