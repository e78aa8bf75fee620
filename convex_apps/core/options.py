"""Options are declared once. Validation, model-file keys, flags and the reference page follow from that."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar, cast

from convex_apps.core.errors import InputError, unknown

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    """An option that its function checks itself, such as an array. `optional` lets None through."""

    help: str
    _: KW_ONLY
    optional: bool = False

    def expected(self) -> str:
        """The values allowed, as a noun phrase."""
        return ""

    def accepts(self, value: Any) -> bool:
        return True

    def convert(self, value: Any) -> Any:
        return value

    def check(self, name: str, value: Any) -> Any:
        if value is None and self.optional:
            return None
        if not self.accepts(value):
            raise InputError(f"{name} must be {self.expected()}, not {value!r}.")
        return self.convert(value)


@dataclass(frozen=True, kw_only=True)
class Number(Option):
    """A finite number from `least` to `most`; zero is left out if `positive`."""

    least: float = -math.inf
    most: float = math.inf
    positive: bool = False
    noun = "a finite number"

    def expected(self) -> str:
        limits = ["above 0"] if self.positive else []
        limits += [f"at least {self.least:g}"] if self.least > -math.inf else []
        limits += [f"at most {self.most:g}"] if self.most < math.inf else []
        return ", ".join([self.noun, " and ".join(limits)] if limits else [self.noun])

    def accepts(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real) or not -1e308 < cast(float, value) < 1e308:
            return False
        return self.least <= float(value) <= self.most and (float(value) > 0 or not self.positive)

    def convert(self, value: Any) -> Any:
        return float(value)


@dataclass(frozen=True, kw_only=True)
class Whole(Number):
    noun = "a whole number"

    def accepts(self, value: Any) -> bool:
        return super().accepts(value) and (isinstance(value, Integral) or float(value).is_integer())

    def convert(self, value: Any) -> Any:
        return int(value)


@dataclass(frozen=True)
class Choice(Option):
    choices: tuple[str, ...]

    def expected(self) -> str:
        return "one of " + ", ".join(map(repr, self.choices))

    def check(self, name: str, value: Any) -> Any:
        if not isinstance(value, str) or value not in self.choices:
            raise unknown(name, value, self.choices)
        return value


@dataclass(frozen=True)
class Flag(Option):
    def expected(self) -> str:
        return "true or false"

    def accepts(self, value: Any) -> bool:
        return getattr(value, "ndim", 0) == 0 and value in (True, False)

    def convert(self, value: Any) -> Any:
        return bool(value)


def options(**declared: Option) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Declare a function's keyword options. Each call checks them, and refuses unknown ones."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        parameters = inspect.signature(function).parameters
        known = [name for name in parameters if name not in ("self", "cls")]
        forwards = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            for name, value in kwargs.items():
                if name in declared:
                    kwargs[name] = declared[name].check(name, value)
                elif name not in known and not forwards:
                    raise unknown("option", name, known)
            return function(*args, **kwargs)

        checked.__dict__["options"] = {name: (declared[name], parameters[name].default) for name in declared}
        return checked

    return decorate


def declared_options(function: Any) -> dict[str, tuple[Option, Any]]:
    """Each declared option of a function, with its default."""
    return dict(function.options)
