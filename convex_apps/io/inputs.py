"""From a model's data and settings to its builder, for each shape of input."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.graphs import Graph, as_graph
from convex_apps.core.lazy import pd
from convex_apps.core.options import Flag, Option, declared_options
from convex_apps.core.text import some
from convex_apps.io import arrays, inline
from convex_apps.io.graphs import read_graph, tidied
from convex_apps.io.source import reading, suffix
from convex_apps.io.tables import one_against_rest, read_examples, read_points
from convex_apps.io.topologies import from_links, read_demands, read_topology

Declared = dict[str, tuple[Option, Any]]


@dataclass(frozen=True)
class Request:
    builder: Any
    data: Path | inline.Values
    settings: dict[str, Any]
    folder: Path  # what other paths are relative to

    def given(self, function: Any) -> dict[str, Any]:
        """The settings that are options of this function."""
        return {name: self.settings[name] for name in declared_options(function) if name in self.settings}

    def refuse(self, names: Any, why: str) -> None:
        if unused := [name for name in names if name in self.settings]:
            raise InputError(f"The option {some(unused)} does not apply {why}; leave it out.")


class Input(NamedTuple):
    keys: Callable[[Any], Declared]  # a builder's own options, and those of reading its data
    build: Callable[[Request], Any]


def _example_keys(builder: Any) -> Declared:
    from convex_apps.classification.kernels import BY_NAME

    keys = declared_options(builder.__init__)
    if "kernel" in keys:
        keys["kernel"] = (Option(f"One of {', '.join(BY_NAME)}."), "linear")
        for kernel in BY_NAME.values():
            keys = keys | declared_options(kernel.__init__) | keys
    return keys | declared_options(read_examples)


def _classifier(request: Request) -> Any:
    given = request.given(request.builder.__init__)
    if isinstance(request.data, Path):
        X, y = read_examples(request.data, **request.given(read_examples))
    else:
        inline.take(request.data, ("X", "y"))
        request.refuse(set(declared_options(read_examples)) - {"positive"}, "to data that is not a file")
        X, y = request.data["X"], one_against_rest(request.data["y"], request.settings.get("positive"))
    if isinstance(y, np.ndarray) and len(classes := np.unique(y)) > 2:
        raise InputError(
            f"The labels have {len(classes):,} classes ({some(classes.tolist())}), and a classifier takes two. "
            "Name the class column with the option `label`, or one class with `positive`; "
            "if one is a column's name, set `header`."
        )
    if isinstance(column := given.get("sample_weight"), str):
        if column not in getattr(X, "columns", ()):
            raise unknown("column of sample weights", column, getattr(X, "columns", ()))
        given["sample_weight"] = X.pop(column)
    if "kernel" in declared_options(request.builder.__init__):
        given["kernel"] = _kernel(request)
    return request.builder(X, y, **given)


def _kernel(request: Request) -> Any:
    """From a name beside its options, or from a table of both."""
    from convex_apps.classification.kernels import BY_NAME

    given = request.settings.get("kernel", "linear")
    settings = dict(given) if isinstance(given, dict) else {"name": given}
    name = str(settings.pop("name", "")).lower()
    if name not in BY_NAME:
        raise unknown("kernel", name, BY_NAME)
    every = {option for kernel in BY_NAME.values() for option in declared_options(kernel.__init__)}
    request.refuse(sorted(every - set(declared_options(BY_NAME[name].__init__))), f"to the {name} kernel")
    return BY_NAME[name](**settings | request.given(BY_NAME[name].__init__))


def _point_keys(builder: Any) -> Declared:
    distances = Flag("The data is a matrix of distances, not a row of coordinates for each point.")
    return declared_options(builder.__init__) | {"distances": (distances, False)} | declared_options(read_points)


def _embedding(request: Request) -> Any:
    builder = request.builder
    if isinstance(request.data, Path):
        points = read_points(request.data, **request.given(read_points))
    else:
        request.refuse(declared_options(read_points), "to data that is not a file")
        shape = inline.take(request.data, ("points",), ("edges", "lengths"), ("X", "y"))
        points = request.data[shape[0]]
        if "lengths" in shape:
            request.refuse(("neighbors", "edges", "distances"), "to edges with lengths")
            return builder.from_edges(points, request.data["lengths"], **request.given(builder.from_edges))
    if request.settings.get("distances"):
        request.refuse(("edges",), "to a matrix of distances")
        return builder.from_distances(points, **request.given(builder.from_distances))
    return builder(points, **request.given(builder.__init__))


def _graph_keys(builder: Any) -> Declared:
    own = declared_options(builder.__init__)
    return own | {name: key for name, key in declared_options(read_graph).items() if "weight" not in name}


def _graph(request: Request, weight: Any, node_weight: Any) -> Any:
    reader = request.given(read_graph) | {"weight": weight, "node_weight": node_weight}
    if isinstance(request.data, Path):
        return read_graph(request.data, **reader)
    request.refuse(("format", "header", "sheet"), "to data that is not a file")
    return tidied(as_graph(inline.graph(request.data), weight), None, reader.get("complement", False))


def _on_edges(request: Request) -> Any:
    given = request.given(request.builder.__init__)
    weight = given.pop("weight", "weight")
    if not isinstance(weight, str | int):
        raise InputError(f'weight must name an attribute or a column, or be "none", not {weight!r}.')
    return request.builder(_graph(request, None if weight == "none" else str(weight), None), **given)


def _on_nodes(request: Request) -> Any:
    """Node weights come from the settings, as a list or by name, or else from the file."""
    given = request.given(request.builder.__init__)
    weight = given.get("weight")
    attribute = weight if isinstance(weight, str) else "weight"
    graph = _graph(request, None, None if attribute == "none" else attribute)
    if isinstance(weight, dict):  # a TOML key is always text
        nodes = {str(node): node for node in graph.nodes}
        given["weight"] = {nodes.get(name, name): value for name, value in weight.items()}
    elif weight is None or isinstance(weight, str):
        if graph.node_weights is None and weight not in (None, "none"):
            raise InputError(f"The nodes have no attribute {weight!r}; leave `weight` out, or list the weights.")
        given["weight"] = None if weight == "none" else graph.node_weights
    return request.builder(graph, **given)


def _network_keys(builder: Any) -> Declared:
    demands = Option('A table\'s file, a list of [source, target] pairs, such pairs by flow name, or "all".')
    own = {name: key for name, key in declared_options(builder.from_graph).items() if name != "utility"}
    return {"demands": (demands, "all")} | own | declared_options(read_topology)


def _network(request: Request) -> Any:
    builder, data = request.builder, request.data
    if isinstance(data, Path) and suffix(data) in arrays.SUFFIXES:
        with reading(data):
            named = arrays.read_arrays(data)
            data = {"routing": arrays.pick(named, "routing", "R"), "capacity": arrays.pick(named, "capacity", "c")}
    if isinstance(data, Path):
        graph = read_topology(data, **request.given(read_topology))
    elif "routing" in (shape := inline.take(data, ("links",), ("routing", "capacity"), ("graph",))):
        request.refuse(request.settings.keys() - request.given(builder.__init__), "to a routing matrix")
        return builder(data["routing"], data["capacity"], **request.given(builder.__init__))
    elif "links" in shape:
        graph = from_links(inline.rows("links", data["links"], "capacity"), request.settings.get("directed"))
    elif isinstance(graph := data["graph"], Graph):
        graph = tidied(graph, None, False).to_networkx()
    demands = request.settings.get("demands", "all")
    if isinstance(demands, str) and demands != "all":
        demands = read_demands(request.folder / demands, graph)
    elif isinstance(demands, list) and demands and all(isinstance(row, dict) for row in demands):
        demands = pd.DataFrame(demands)
    return builder.from_graph(graph, demands, **request.given(builder.from_graph))


INPUTS = {
    "examples": Input(_example_keys, _classifier),
    "points": Input(_point_keys, _embedding),
    "graph": Input(_graph_keys, _on_edges),
    "weighted nodes": Input(_graph_keys, _on_nodes),
    "network": Input(_network_keys, _network),
}
