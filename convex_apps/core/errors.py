"""The errors and the one warning that users meet."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the argument, the place and the remedy."""


class WitnessedError(Exception):
    """The problem has no optimum, and the certifier has checked `witness` as the proof of that."""

    def __init__(self, message: str, witness: Any) -> None:
        super().__init__(message, witness)
        self.witness = witness

    def __str__(self) -> str:
        return str(self.args[0])


class InfeasibleError(WitnessedError):
    """No point meets the constraints."""


class UnboundedError(WitnessedError):
    """Feasible points reach any value."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `result` is the best answer so far, with true bounds."""

    def __init__(self, result: Any) -> None:
        super().__init__("interrupted; the best answer so far is in this exception's `result`")
        self.result = result


class NotOptimalWarning(UserWarning):
    """A solve ended with true bounds that do not prove optimality."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`; it suggests the nearest one."""
    names = {str(item).lower(): str(item) for item in known}
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = f" Choose from: {', '.join(names.values())}." if 0 < len(names) <= 30 else ""
    return InputError(f"Unknown {what} {name!r}.{hint}{listed}")
