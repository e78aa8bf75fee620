"""Graph formats that networkx reads: GraphML, GML, graph6 and its own edge lists."""

import re
import warnings
from collections import Counter
from typing import Any

import networkx as nx

from convex_apps.core.errors import InputError
from convex_apps.io.numbered import require_nodes
from convex_apps.io.source import PathLike, read_text


def read_markup(path: PathLike, format: str) -> Any:
    return parse_markup(read_text(path), format)


def parse_markup(text: str, format: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = {"graphml": _graphml, "gml": _gml, "graph6": _graph6, "networkx": _edge_list}[format](text)
    except InputError:
        raise
    except (nx.NetworkXError, SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"It is not valid {format}: {error}.") from None
    return _labelled(graph)


def _graphml(text: str) -> Any:
    return nx.parse_graphml(text, force_multigraph=True)


def _gml(text: str) -> Any:
    # Many files have parallel edges without saying so, and labels that repeat or are not ASCII.
    if not re.search(r"^\s*multigraph\s", text, re.MULTILINE):
        text = re.sub(r"^(\s*graph\s*\[)", r"\1 multigraph 1 ", text, count=1, flags=re.MULTILINE)
    return nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label="id")


def _graph6(text: str) -> Any:
    lines = text.encode().replace(b">>graph6<<", b"").replace(b">>sparse6<<", b"").split()
    if len(lines) != 1:
        raise InputError(f"It holds {len(lines)} graphs, and a model takes one; `read_graphs` reads them all.")
    if not lines[0].startswith(b":"):
        return nx.from_graph6_bytes(lines[0])
    require_nodes(20 * nx.readwrite.graph6.data_to_n([c - 63 for c in lines[0][1:9]])[0])  # networkx's nodes are large
    return nx.from_sparse6_bytes(lines[0])


def _edge_list(text: str) -> Any:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line.split("#")[0].split()) == 1:  # which networkx would drop
            raise InputError(f"Line {number} names one node, not two.")
    graph = nx.parse_edgelist(text.split("\n"), create_using=nx.MultiDiGraph)
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", node) for node in graph)
    return nx.relabel_nodes(graph, int) if whole else graph


def _labelled(graph: Any) -> Any:
    """Nodes named by their labels, where all have one; a label that repeats is followed by the node's id."""
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    counts = Counter(labels.values())
    names = {node: label if counts[label] == 1 else f"{label} ({node})" for node, label in labels.items()}
    return nx.relabel_nodes(graph, names) if len(set(names.values())) == len(graph) else graph
