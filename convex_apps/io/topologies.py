"""Networks to route flows over, and the demands on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.lazy import pd
from convex_apps.core.options import Flag, options
from convex_apps.io.graphs import detect
from convex_apps.io.source import PathLike, folded, reading
from convex_apps.io.tables import EXACT_NAMES, HEADER, SHEET

DEMAND_NUMBERS = ("weight", "min_rate", "max_rate", "alpha")


@options(
    directed=Flag("Whether a table's links are one-way. By default they are if all have an opposite.", optional=True),
    header=HEADER,
    sheet=SHEET,
    exact_names=EXACT_NAMES,
)
def read_topology(
    path: PathLike,
    *,
    directed: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    exact_names: bool = False,
) -> Any:
    """A networkx multigraph, from GraphML, GML or a table of links.

    A table's other columns become link attributes; without a header, the third is "capacity".
    """
    from convex_apps.io.edges import node_codes, read_pairs
    from convex_apps.io.markup import read_markup

    with reading(path):
        if (format := detect(path)) in ("graphml", "gml", "networkx"):
            return read_markup(path, format)
        table, source, target = read_pairs(path, header, sheet)
        nodes, tails, heads = node_codes(table, source, target, exact_names)
        others = [column for column in table.cells if column not in (source, target)]
        capacity = table.find("capacity") if table.has_header else next(iter(others), None)
        fields = pd.DataFrame(
            {
                "capacity" if column == capacity else column: table.numbers(column, blanks=True)
                if column == capacity or table.is_numeric(column)
                else table.cells[column].to_numpy()
                for column in others
            },
            index=range(len(tails)),
        )
        rows = [{k: v for k, v in row.items() if pd.notna(v)} for row in fields.to_dict("index").values()]
        return from_links([(nodes[u], nodes[v], row) for u, v, row in zip(tails, heads, rows, strict=True)], directed)


def from_links(links: list[tuple[Hashable, Hashable, dict[str, Any]]], directed: bool | None) -> Any:
    import networkx as nx

    if directed is None:
        pairs = {(u, v): None for u, v, _ in links if u != v}
        twice = [(u, v) for u, v in pairs if (v, u) in pairs]
        if twice and len(twice) < len(pairs):
            raise InputError(
                f"Link {twice[0]} is listed both ways and others are not; set `directed` to true or false."
            )
        directed = bool(twice)
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_edges_from(links)
    return graph


def read_demands(path: PathLike, nodes: Iterable[Hashable]) -> pd.DataFrame:
    """Columns source and target, and any of name, weight, min_rate, max_rate and alpha.

    Names are matched with `nodes` as text, in any letter case where that leaves no doubt.
    """
    from convex_apps.io.edges import read_pairs

    exact = {str(node): node for node in nodes}
    loose = {folded(name): node for name, node in exact.items()}
    known = (loose if len(loose) == len(exact) else {}) | exact
    with reading(path):
        table, source, target = read_pairs(path, lambda row: not any(folded(cell) in loose for cell in row[:2]), None)
        columns: dict[str, Any] = {}
        for side, column in (("source", source), ("target", target)):
            columns[side] = []
            for line, word in table.texts(column).items():
                if (node := known.get(word, known.get(folded(word)))) is None:
                    raise InputError(f"Line {line}: {unknown('node', word, exact)}")
                columns[side].append(node)
        unread = [column for column in table.cells if column not in (source, target)]
        for name in ("name", *DEMAND_NUMBERS):
            if (found := table.find(name, f"{name}s", *["flow"] * (name == "name"))) is not None:
                columns[name] = table.texts(found).tolist() if name == "name" else table.numbers(found, blanks=True)
                unread.remove(found)
        for column in filter(table.is_numeric, unread):  # numbers were meant to count; notes are harmless
            raise unknown("column", column, DEMAND_NUMBERS)
        return pd.DataFrame(columns)
