"""Tables whose rows join two named nodes: edge lists, links and demands."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from convex_apps.core.errors import InputError
from convex_apps.core.graphs import Graph
from convex_apps.core.text import some
from convex_apps.core.types import Ints
from convex_apps.io.layout import HeaderTest, is_number
from convex_apps.io.sheet import Sheet, read_sheet, simplified
from convex_apps.io.source import PathLike, folded

SOURCE = ("source", "from", "src", "origin", "tail", "node1", "node a", "from node", "FromNodeId", "start")
TARGET = ("target", "to", "dst", "destination", "head", "node2", "node b", "to node", "ToNodeId", "end", "sink", "dest")
WEIGHT = ("weight", "weights", "w", "value")


def read_pairs(path: PathLike, header: bool | HeaderTest | None, sheet: str | None) -> tuple[Sheet, str, str]:
    """The table, and the names of its two node columns: by the usual words, or else the first two."""
    table = read_sheet(path, _names_columns if header is None else header, sheet, verbatim=True)
    if header is None and not table.has_header and len(table.cells) > 1:
        below, first = Sheet(table.cells.iloc[1:], False), table.cells.iloc[0].dropna()
        if not any(map(is_number, first)):
            if any(map(below.is_numeric, first.index)):
                table = read_sheet(path, True, sheet, verbatim=True)
            elif not below.cells.isin(first.tolist()).any(axis=None):
                raise InputError(f"Line {first.name} may be a header or an edge of its own; set `header` to say which.")
    if table.cells.shape[1] < 2:
        raise InputError("Each row should name two nodes, but the table has one column.")
    source, target = table.find(*SOURCE), table.find(*TARGET)
    if source is None or target is None:
        source, target = table.cells.columns[:2]
    return table, source, target


def node_codes(table: Sheet, source: str, target: str, exact: bool) -> tuple[tuple[Hashable, ...], Ints, Ints]:
    """The nodes in order of appearance, as integers if all are written so, and each row's two ends among them."""
    codes, words = pd.factorize(np.column_stack([table.texts(source), table.texts(target)]).ravel())
    nodes: list[Hashable] = words.tolist()
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", word) for word in words):
        nodes = [int(word) for word in words]
    elif all(re.fullmatch(r"[0-9]+(\.0+|\.[0-9]+e\+[01][0-9])", word) and float(word).is_integer() for word in words):
        merged, whole = pd.factorize(np.array([int(float(word)) for word in words]))  # as numpy.savetxt writes them
        codes, nodes = merged[codes], whole.tolist()
    elif not exact:
        spellings: dict[str, str] = {}
        for word in words:
            if (other := spellings.setdefault(folded(word), word)) != word:
                raise InputError(
                    f"The nodes {other!r} and {word!r} look like one; spell them alike, or set `exact_names`."
                )
    return tuple(nodes), codes[0::2].astype(np.int64), codes[1::2].astype(np.int64)


def read_edge_list(path: PathLike, weight: str | None, header: bool | None, sheet: str | None, exact: bool) -> Graph:
    table, source, target = read_pairs(path, header, sheet)
    others = [column for column in table.cells if column not in (source, target)]
    column = None if weight is None else table.find(*WEIGHT) if weight == "weight" else table.column(weight)
    if weight is not None and column is None:
        if len(others) == 1 and not table.has_header:
            column = others[0]
        elif unclear := [other for other in others if not table.has_header or table.is_numeric(other)]:
            raise InputError(
                f'{some(unclear)} may hold weights; name one as `weight`, or give weight "none". '
                'For an adjacency matrix, give the format "matrix".'
            )
    weights = np.ones(len(table.cells)) if column is None else table.numbers(column)
    return Graph(*node_codes(table, source, target, exact), weights)


def read_matrix(path: PathLike, header: bool | None, sheet: str | None) -> pd.DataFrame:
    """An adjacency matrix, with the header's node names if there is one."""
    table = read_sheet(path, header, sheet)
    columns = list(table.cells)[-len(table.cells) :] if table.has_header else list(table.cells)
    matrix = np.column_stack([table.numbers(column) for column in columns])
    if len(matrix) != len(columns):
        raise InputError(f"An adjacency matrix is square, but it has {len(matrix)} rows and {len(columns)} columns.")
    names = columns if table.has_header else range(len(columns))
    return pd.DataFrame(matrix, index=names, columns=names)


def _names_columns(row: Sequence[str]) -> bool:
    cells = set(map(simplified, row))
    return all(cells & set(map(simplified, names)) for names in (SOURCE, TARGET))
