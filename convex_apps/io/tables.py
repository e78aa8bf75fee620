"""Labelled examples and unlabelled points, from tables, LIBSVM files and NumPy files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.lazy import pd
from convex_apps.core.memory import require_memory
from convex_apps.core.options import Choice, Flag, Option, options
from convex_apps.core.types import Matrix
from convex_apps.io import arrays, libsvm
from convex_apps.io.source import PathLike, folded, read_text, reading, suffix

if TYPE_CHECKING:
    from convex_apps.io.sheet import Sheet

LABEL_NAMES = ("label", "class", "target")

HEADER = Flag("Whether a table's first row names its columns. By default its cells tell.", optional=True)
SHEET = Option("The sheet to read, where a workbook has several.")
EXACT_NAMES = Flag("Take names that differ only in letter case for different nodes.")
TABLE = {
    "ignore": Option("Columns to leave out, by name or by place."),
    "missing": Choice("What to do about rows with missing values.", ("error", "drop")),
    "header": HEADER,
    "sheet": SHEET,
}
ZERO_BASED = Flag("Whether LIBSVM indices count from 0. By default they do if one of them is 0.", optional=True)


@options(
    label=Option("The class column, by name or place from 1. By default `label`, `class` or `target`, else the last."),
    positive=Option("One class to set against all others."),
    **TABLE,
    zero_based=ZERO_BASED,
)
def read_examples(
    path: PathLike,
    *,
    label: str | int | None = None,
    positive: Any = None,
    ignore: Sequence[str | int] | str | int = (),
    missing: str = "error",
    header: bool | None = None,
    sheet: str | None = None,
    zero_based: bool | None = None,
) -> tuple[Matrix, Any]:
    """`X, y`. A table gives a data frame, in which a text column becomes a column "name=value" for each value."""
    with reading(path):
        if suffix(path) in arrays.SUFFIXES:
            X, y = split_arrays(arrays.read_arrays(path), label)
        elif (sparse := _libsvm(path, zero_based)) is not None:
            X, y = sparse
        else:
            table = _table(path, ignore, missing, header, sheet)
            column = table.find(*LABEL_NAMES) or table.column(-1) if label is None else table.column(label)
            y = table.numbers(column) if table.is_numeric(column) else _categories(table, column).to_numpy(str)
            X = _encoded(table, [name for name in table.cells if name != column])
        return X, one_against_rest(_whole(y), positive)


@options(**TABLE, zero_based=ZERO_BASED)
def read_points(
    path: PathLike,
    *,
    ignore: Sequence[str | int] | str | int = (),
    missing: str = "error",
    header: bool | None = None,
    sheet: str | None = None,
    zero_based: bool | None = None,
) -> Matrix:
    """A row of coordinates for each point. Every column of a table must hold numbers, or be ignored."""
    with reading(path):
        if suffix(path) in arrays.SUFFIXES:
            return arrays.pick(arrays.read_arrays(path), "points", "X", "")
        if (sparse := _libsvm(path, zero_based)) is not None:
            return sparse[0]
        table = _table(path, ignore, missing, header, sheet)
        for column in table.cells:
            if not table.is_numeric(column):
                raise InputError(f"{column!r} holds text, not coordinates; leave it out with the option `ignore`.")
        return _encoded(table, list(table.cells))


@options(**{name: option for name, option in TABLE.items() if name != "missing"}, zero_based=ZERO_BASED)
def read_like(
    path: PathLike,
    features: Sequence[Any] | None,
    width: int,
    *,
    ignore: Sequence[str | int] | str | int = (),
    header: bool | None = None,
    sheet: str | None = None,
    zero_based: bool | None = None,
) -> Matrix:
    """New rows for a classifier that was trained on these columns. A class column may be there or not."""
    with reading(path):
        if suffix(path) in arrays.SUFFIXES:
            return arrays.pick(arrays.read_arrays(path), "X", "")
        if (sparse := _libsvm(path, zero_based)) is not None:
            return sparse[0]
        places = [re.fullmatch(r"column (\d+)(=.*)?", str(feature)) for feature in features or ()]
        if features is not None and header is None:  # the classifier knows whether its columns had names
            header = not all(places)
        table = _table(path, ignore, "error", header, sheet)
        if features is None:
            extra = table.find(*LABEL_NAMES) or table.column(-1) if table.cells.shape[1] == width + 1 else None
            return _encoded(table, [name for name in table.cells if name != extra]).to_numpy()
        trained = list(dict.fromkeys(f"column {place[1]}" for place in places if place))
        if all(places) and len(trained) == table.cells.shape[1]:  # only the features, so their places have moved
            table.cells.columns = trained
        return pd.DataFrame({feature: _feature(table, str(feature)) for feature in features})


def split_arrays(named: dict[str, Any], label: str | int | None) -> tuple[Matrix, Any]:
    """Arrays X and y, or one matrix with a class column."""
    if len(named) > 1:
        return arrays.pick(named, "X"), arrays.pick(named, *(("y", *LABEL_NAMES) if label is None else (str(label),)))
    table = np.asarray(arrays.pick(named, ""))
    place = -1 if label is None else int(label) if str(label).removeprefix("-").isdecimal() else 0
    if table.ndim != 2 or not 0 < abs(place) <= table.shape[1]:
        raise InputError("It needs arrays named X and y, or one matrix and the place of its class column as `label`.")
    return np.delete(table, place - (place > 0), axis=1), table[:, place - (place > 0)]


def one_against_rest(y: Any, positive: Any) -> Any:
    """Labels as they are, or 1 for the class `positive` and -1 for the rest."""
    if positive is None:
        return y
    y = np.asarray(y)
    classes = {str(value).lower(): value for value in np.unique(y).tolist()}
    if (
        chosen := positive if positive in classes.values() else classes.get(str(positive).lower().lstrip("+") or "+")
    ) is None:
        raise unknown("class", positive, classes.values())
    return np.where(y == chosen, 1, -1)


def _whole(y: Any) -> Any:
    whole = y.dtype.kind == "f" and bool((np.abs(y) < 2**53).all() and (y == np.round(y)).all())
    return y.astype(np.int64) if whole else y


def _libsvm(path: PathLike, zero_based: bool | None) -> tuple[Matrix, Any] | None:
    if suffix(path) in (".csv", ".tsv", ".xlsx", ".xlsm") or not libsvm.looks_like_libsvm(text := read_text(path)):
        return None
    return libsvm.parse_libsvm(text, zero_based)


def _table(path: PathLike, ignore: Any, missing: str, header: bool | None, sheet: str | None) -> Sheet:
    from convex_apps.io.sheet import Sheet, read_sheet

    table = read_sheet(path, header, sheet)
    unwanted = [table.column(name) for name in (ignore if isinstance(ignore, list | tuple) else [ignore])]
    table = Sheet(table.cells.drop(columns=unwanted), table.has_header)
    if table.cells.empty:
        raise InputError("Every column is ignored.")
    if missing == "drop":
        gaps = np.any([table.missing(column) for column in table.cells], axis=0)
        table = Sheet(table.cells[~gaps], table.has_header)
    return table


def _categories(table: Sheet, column: str) -> pd.Series:
    """Text in which words that differ in letter case or spacing alone have one spelling."""
    cells = table.texts(column)
    spellings: dict[str, str] = {}
    for word in cells.value_counts().index:
        spellings.setdefault(folded(word), word)
    return cells.map({word: spellings[folded(word)] for word in cells.unique()})


def _encoded(table: Sheet, columns: list[str]) -> pd.DataFrame:
    encoded = {}
    for column in columns:
        if table.is_numeric(column):
            encoded[column] = table.numbers(column)
            continue
        cells = _categories(table, column)
        words = sorted(cells.unique(), key=folded)
        codes = pd.Index(words).get_indexer(cells)
        remedy = f"Leave {column!r} out with the option `ignore`."
        if len(words) == len(codes) > 20:
            raise InputError(f"Every row has its own text in {column!r}, so it names rows. {remedy}")
        require_memory(24.0 * len(codes) * (len(encoded) + len(words)), f"Encoding {column!r}", remedy)
        encoded |= {f"{column}={word}": (codes == k).astype(float) for k, word in enumerate(words)}
    return pd.DataFrame(encoded)


def _feature(table: Sheet, feature: str) -> Any:
    if (column := table.find(feature)) is not None:
        return table.numbers(column)
    for cut in (k for k, character in enumerate(feature) if character == "="):
        if (column := table.find(feature[:cut])) is not None:
            cells = table.texts(column).map(lambda cell: f"{cell:g}" if isinstance(cell, float) else str(cell))
            return (cells.map(folded) == folded(feature[cut + 1 :])).to_numpy(float)
    raise InputError(f"It has no column {feature.split('=')[0]!r}, which the classifier was trained on.")
