"""A line on standard error that shows the gap closing."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from convex_apps.core.errors import InputError
from convex_apps.core.result import Step

Progress = Callable[[Step], object] | bool | None

QUIET_SECONDS = 2.0  # by default, a solve that ends sooner prints nothing
REFRESH_SECONDS = 0.2


@contextmanager
def reporter(progress: Progress) -> Iterator[Callable[[Step], object] | None]:
    """The user's callback, or a printer: always if True, and for long solves on a terminal if None."""
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise InputError(f"progress must be True, False or a function of one step, not {progress!r}.")
    terminal = sys.stderr is not None and sys.stderr.isatty()
    if callable(progress) or progress is False or (progress is None and not terminal):
        yield progress or None
        return
    due = 0.0 if progress else QUIET_SECONDS
    shown = False

    def show(step: Step) -> None:
        nonlocal due, shown
        if step.seconds < due and not (shown and step.proved):
            return
        due, shown = step.seconds + REFRESH_SECONDS, True
        gap = f"{step.gap:.1e}" if math.isfinite(step.gap) else "open"
        line = f"{step.solver} {step.seconds:6.1f} s  [{step.lower:.8g}, {step.upper:.8g}]  gap {gap}"
        line += "" if step.proved else " (estimate)"
        print(f"\r{line:<79}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown and terminal:
            print(file=sys.stderr)
