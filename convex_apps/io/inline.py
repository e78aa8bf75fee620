"""Data that is written out in a model file, or comes from a generator."""

from typing import Any

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.text import some

Values = dict[str, Any]


def take(values: Values, *shapes: tuple[str, ...]) -> tuple[str, ...]:
    """The one of these sets of keys that the data has."""
    for shape in shapes:
        if set(values) == set(shape):
            return shape
    known = list(dict.fromkeys(key for shape in shapes for key in shape))
    wanted = "; or ".join(" and ".join(shape) for shape in shapes if shape != ("graph",))
    if set(values) in ({"graph"}, {"points"}, {"X", "y"}) or set(values) <= set(known):
        raise InputError(f"This kind of model needs data with {wanted}, not with {some(values) or 'nothing'}.")
    raise unknown("key of data", next(key for key in values if key not in known), ["generator", *known])


def rows(name: str, listed: Any, third: str) -> list[tuple[Any, Any, dict[str, Any]]]:
    """Rows [node, node] or [node, node, number], the number as the attribute `third`."""
    if not isinstance(listed, list):
        raise InputError(f"data.{name} must be a list of rows [node, node] or [node, node, {third}].")
    for number, row in enumerate(listed, 1):
        if (
            not isinstance(row, list)
            or len(row) not in (2, 3)
            or not all(isinstance(end, int | str) for end in row[:2])
        ):
            raise InputError(f"Row {number} of data.{name} must be [node, node] or [node, node, {third}], not {row!r}.")
    return [(row[0], row[1], {third: row[2]} if len(row) == 3 else {}) for row in listed]


def graph(values: Values) -> Any:
    """A graph from `edges` and perhaps `nodes`, or from a line of `graph6`."""
    import networkx as nx

    shape = take(values, ("edges",), ("nodes", "edges"), ("graph6",), ("graph",))
    if shape == ("graph",):
        return values["graph"]
    if shape == ("graph6",):
        from convex_apps.io.markup import parse_markup

        return parse_markup(str(values["graph6"]), "graph6")
    nodes = values.get("nodes", [])
    if not isinstance(nodes, list) or not all(isinstance(node, int | str) for node in nodes):
        raise InputError("data.nodes must be a list of names.")
    listed = nx.MultiDiGraph()
    listed.add_nodes_from(nodes)
    listed.add_edges_from(rows("edges", values["edges"], "weight"))
    return listed
