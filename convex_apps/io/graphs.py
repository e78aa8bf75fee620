"""Reading a graph from a file of any of the usual formats."""

import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from convex_apps.core import checks
from convex_apps.core.errors import InputError
from convex_apps.core.graphs import Graph, as_graph, attribute
from convex_apps.core.memory import require_memory
from convex_apps.core.options import Choice, Flag, Option, options
from convex_apps.core.types import Floats
from convex_apps.io import arrays, numbered
from convex_apps.io.source import PathLike, read_text, reading, suffix
from convex_apps.io.tables import EXACT_NAMES, HEADER, SHEET

FORMATS = {
    "gset": (),
    "dimacs": (".clq", ".wclq", ".col", ".dimacs", ".mis"),
    "metis": (".graph", ".metis"),
    "mtx": (".mtx",),
    "edges": (".xlsx", ".xlsm"),
    "matrix": arrays.SUFFIXES,
    "graph6": (".g6", ".s6", ".graph6"),
    "graphml": (".graphml", ".xml"),
    "gml": (".gml",),
    "networkx": (),
}
NUMBERED = {"gset": numbered.parse_gset, "dimacs": numbered.parse_dimacs, "metis": numbered.parse_metis}
# What gives a format away when the file's ending does not.
SIGNS = {
    "mtx": r"\A%%MatrixMarket",
    "graphml": r"<graphml",
    "gml": r"^\s*graph\s*\[",
    "dimacs": r"^[ \t]*p[\s,;]+[a-z]+[\s,;]+\d+[\s,;]+\d+",
    "networkx": r"^\S+ \S+ \{.*\}$",
}


@dataclass(frozen=True, eq=False)
class FileGraph(Graph):
    """A graph that the builders take as it is, with the node weights that its file gave, if any."""

    node_weights: Floats | None = None

    def to_networkx(self) -> Any:
        """A multigraph with the attribute "weight" on its edges, and on its nodes if they have weights."""
        import networkx as nx

        graph = nx.MultiGraph()
        graph.add_nodes_from(self.nodes)
        if self.node_weights is not None:
            nx.set_node_attributes(graph, dict(zip(self.nodes, self.node_weights.tolist(), strict=True)), "weight")
        ends = ([self.nodes[k] for k in side.tolist()] for side in (self.tails, self.heads))
        graph.add_weighted_edges_from(zip(*ends, self.weights.tolist(), strict=True))
        return graph

    def __repr__(self) -> str:
        return f"Graph({self})"


@options(
    format=Choice("The file's format; auto goes by its ending and content.", ("auto", *FORMATS)),
    complement=Flag("Take the complement, as for a clique instance."),
    weight=Option("The attribute or column of edge weights."),
    node_weight=Option("The attribute of node weights, in GraphML and GML."),
    header=HEADER,
    sheet=SHEET,
    exact_names=EXACT_NAMES,
)
def read_graph(
    path: PathLike,
    *,
    format: str = "auto",
    complement: bool = False,
    weight: str | None = "weight",
    node_weight: str | None = "weight",
    header: bool | None = None,
    sheet: str | None = None,
    exact_names: bool = False,
) -> FileGraph:
    """A file that lists both directions of every edge gives each edge once."""
    with reading(path):
        format = detect(path) if format == "auto" else format
        node_weights = None
        if format in NUMBERED:
            n, tails, heads, weights, node_weights = NUMBERED[format](read_text(path))
            graph = Graph(range(1, n + 1), tails, heads, weights)
        elif format == "mtx":
            graph = _matrix_market(read_text(path))
        elif format == "matrix" and suffix(path) in arrays.SUFFIXES:
            graph = as_graph(arrays.pick(arrays.read_arrays(path), "adjacency", "A", ""), weight)
        elif format == "matrix":
            from convex_apps.io.edges import read_matrix

            graph = read_matrix(path, header, sheet)
        elif format == "edges":
            from convex_apps.io.edges import read_edge_list

            graph = read_edge_list(path, weight, header, sheet, exact_names)
        else:
            from convex_apps.io.markup import read_markup

            graph = read_markup(path, format)
            node_weights = node_attribute(graph, node_weight)
        return tidied(as_graph(graph, weight), node_weights, complement)


def read_graphs(path: PathLike) -> list[FileGraph]:
    """Every graph of a graph6 or sparse6 collection."""
    from convex_apps.io.markup import parse_markup

    graphs = []
    with reading(path):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            with reading(f"line {number}"):
                graphs += [tidied(as_graph(parse_markup(word, "graph6"), None), None, False) for word in line.split()]
    return graphs


def tidied(graph: Graph, node_weights: Floats | None, complement: bool) -> FileGraph:
    """Each edge once, or the edges that are absent."""
    n, tails, heads, weights = len(graph.nodes), graph.tails, graph.heads, graph.weights
    if complement:
        require_memory(30.0 * n * n, f"The complement of {n:,} nodes", "Use a smaller graph.")
        absent = ~np.tri(n, dtype=bool)
        absent[tails, heads] = absent[heads, tails] = False
        tails, heads = np.nonzero(absent)
        weights = np.ones(len(tails))
    elif numbered.mirrored(tails, heads, weights):
        tails, heads, weights = (column[tails <= heads] for column in (tails, heads, weights))
    return FileGraph(graph.nodes, tails, heads, weights, node_weights)


def node_attribute(graph: Any, name: str | None) -> Floats | None:
    values = dict(graph.nodes(data=attribute(name, graph.nodes.values()))) if name else {}
    lacking = [node for node, value in values.items() if value is None]
    if name is None or (name == "weight" and len(lacking) == len(values)):
        return None
    if lacking:
        raise InputError(f"Node {lacking[0]!r} has no attribute {name!r}; give every node one.")
    return checks.floats(f"node attribute {name!r}", list(values.values()), (len(values),))


def detect(path: PathLike) -> str:
    for format, endings in FORMATS.items():
        if suffix(path) in endings:
            return format
    text = read_text(path)
    for format, sign in SIGNS.items():
        if re.search(sign, text[:100_000], re.MULTILINE | re.IGNORECASE):
            return format
    rows = [line.split() for _, line in numbered.content_lines(text[:100_000])]
    if not rows or len(rows[0]) != 2 or not all(re.fullmatch("[0-9]{1,18}", word) for word in rows[0]):
        return "edges"
    n, m = map(int, rows[0])
    if (len(rows) > 1 and len(rows[1]) == 3) or (len(rows) == 1 and m == 0):
        return "gset"
    # Two columns throughout: the first line is a header of counts, or an edge like the others.
    if len(rows) == 1 or not all(
        word.isdecimal() and len(word) < 19 and 1 <= int(word) <= n for r in rows[1:] for word in r
    ):
        return "edges"
    counted = len(numbered.content_lines(text)) - 1 == m
    if counted and m > n + 1:
        return "gset"
    if counted or m > n + 1:
        raise InputError(f'Its first line, "{n} {m}", may be counts or an edge; give the format, "gset" or "edges".')
    return "edges"


def _matrix_market(text: str) -> Graph:
    from scipy.io import mminfo, mmread

    content = text.encode() + b"\n"
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        numbered.require_nodes(max(rows, columns))
        if entries > len(content):
            raise ValueError(f"Its header promises {entries:,} entries, more than it has room for")
        matrix = mmread(io.BytesIO(content))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"It is not valid Matrix Market: {str(error).rstrip('.')}.") from None
    graph = as_graph(sp.coo_array(matrix), "weight")
    return Graph(range(1, rows + 1), graph.tails, graph.heads, graph.weights)
