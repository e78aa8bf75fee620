"""CVXPY and pandas, imported on first use: a native solve needs neither, and both are slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["cp", "pd", "resolve"]


def resolve(path: str) -> Any:
    """The object at "module:name", where the module is given relative to the package."""
    module, name = path.split(":")
    return getattr(import_module(f"convex_apps.{module}"), name)


class _Module:
    def __init__(self, name: str) -> None:
        self._module_name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module_name), name)


if TYPE_CHECKING:
    import cvxpy as cp
    import pandas as pd
else:
    cp = _Module("cvxpy")
    pd = _Module("pandas")
