"""What the commands write: JSON, CSV and figures."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.files import atomic
from convex_apps.core.lazy import pd
from convex_apps.core.result import Result
from convex_apps.core.tables import spreadsheet_safe

FIGURE_FORMATS = ("png", "pdf", "svg")


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work, an output that could not be written or that would replace another file in use."""
    taken = {Path(path).resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is also an input or another output; choose a different name.")
        if path.is_dir() or not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written; name a file in a folder that exists and is writable.")
        taken.add(path.resolve())


def figure_format(path: Path) -> str:
    if (ending := path.suffix.lower().lstrip(".")) not in FIGURE_FORMATS:
        raise unknown("ending of a figure's file", ending, FIGURE_FORMATS)
    return ending


def write_figure(result: Result[Any, Any], views: Sequence[str], path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    figure = result.plot(*views)
    with atomic(path) as file:
        figure.savefig(file, format=figure_format(path), dpi=150)


def as_csv(table: pd.DataFrame) -> str:
    """Users' names stay text when a spreadsheet opens it."""
    flat = table.reset_index(allow_duplicates=True).rename(columns=spreadsheet_safe)
    for k, dtype in enumerate(flat.dtypes):
        if dtype.kind not in "fiub":
            flat.isetitem(k, flat.iloc[:, k].astype(object).map(spreadsheet_safe))
    return str(flat.to_csv(index=False, lineterminator="\n"))


def write_text(text: str, path: Path | None) -> None:
    """To the file, or to standard output."""
    if path is None:
        print(text.removesuffix("\n"))
        return
    with atomic(path) as file:
        file.write((text.removesuffix("\n") + "\n").encode())


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(_strict(content), default=str))


def _strict(content: Any) -> Any:
    """A missing bound is null, since JSON has no infinity."""
    if isinstance(content, dict):
        return {key: _strict(item) for key, item in content.items()}
    if isinstance(content, list | tuple):
        return [_strict(item) for item in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
