import contextlib

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import convex_apps as ca

PATH = nx.Graph([(1, 2, {"weight": 5}), (2, 3, {"weight": -1})])
FILES = {
    "gset": "3 2\n1 2 5\n2 3 -1\n",
    "gset.gz": "# a path\n3 2 \r\n\r\n1\t2\t5\r\n2 3 -1",
    "gset-both-ways": "3 4\n1 2 5\n2 1 5\n2 3 -1\n3 2 -1\n",
    "dimacs.txt": "c a path\np edge 3 2\nn 2 7\ne 1 2 5\ne 2 3 -1\n",
    "both-ways.clq": "p edge 3 2\ne 1 2 5\ne 2 1 5\ne 2 3 -1\ne 3 2 -1\n",
    "metis.graph": "% a path\n3 2 11\n1 2 5\n7 1 5 3 -1\n1 2 -1\n",
    "symmetric.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 5\n3 2 -1\n",
    "edges.txt": "1 2 5\n2 3 -1\n",
    "edges-both-ways.txt": "# SNAP\n1\t2\t5\n2\t1\t5\n2 3\t-1\n3\t2\t-1\n",
    "edges.csv": "Roads\n\nWeight;Target;Source\n5,0;2;1\n-1;3;2\n",
    "other-names.csv": "a,b,value\n1,2,5\n2,3,-1\n",
    "savetxt.txt": "1.0e+00 2.0e+00 5.0e+00\n2.0e+00 3.0e+00 -1.0e+00\n",
    "networkx.txt": "\n".join(nx.generate_edgelist(PATH)),
    "path.graphml": "\n".join(nx.generate_graphml(PATH)),
    "directed.graphml": "\n".join(nx.generate_graphml(PATH.to_directed())),
    "capitals.gml": "\n".join(nx.generate_gml(PATH)).replace("weight", "Weight"),
    "path.gml": "\n".join(nx.generate_gml(PATH)),
}


def edges(graph):
    ends = zip(graph.tails, graph.heads, strict=True)
    return sorted((*sorted(str(graph.nodes[k]) for k in e), w) for e, w in zip(ends, graph.weights, strict=True))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_graph(write, name):
    assert edges(ca.read_graph(write(name, FILES[name]))) == [("1", "2", 5), ("2", "3", -1)]


def test_node_weights_complements_and_collections(write, tmp_path):
    for name in ("dimacs.txt", "metis.graph"):
        graph = ca.read_graph(write(name, FILES[name]), complement=True)
        assert edges(graph) == [("1", "3", 1)] and graph.node_weights.tolist() == [1, 7, 1]
        assert dict(graph.to_networkx().nodes(data="weight")) == {1: 1, 2: 7, 3: 1}
    collection = write("two.g6", nx.to_graph6_bytes(nx.cycle_graph(5)) + nx.to_graph6_bytes(nx.path_graph(3)))
    assert [len(graph.tails) for graph in ca.read_graphs(collection)] == [5, 2]
    np.save(tmp_path / "a.npy", nx.to_numpy_array(PATH))
    matrix = write(
        "m.csv",
        nx.to_pandas_adjacency(PATH.subgraph([1, 2, 3])).rename(index="n{}".format, columns="n{}".format).to_csv(),
    )
    assert edges(ca.read_graph(tmp_path / "a.npy")) == [("0", "1", 5), ("1", "2", -1)]
    assert edges(ca.read_graph(matrix, format="matrix")) == [("n1", "n2", 5), ("n2", "n3", -1)]


def test_names_stay_as_written(write):
    assert ca.read_graph(write("e.csv", "from,to\n007,NA\n7,New York\n")).nodes == ("007", "NA", "7", "New York")
    assert ca.read_graph(write("e.txt", "ann bob\nbob cy\n")).nodes == ("ann", "bob", "cy")
    assert len(ca.read_graph(write("e.txt", f"0 {2**60}\n0 {2**60 + 1}\n")).nodes) == 3


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g", "3 3\n1 2 5\n2 3 1\n", "promises 3 edges, but there are 2"),
        ("g", "3 2\n1 2 5\n2 3", "Line 3"),
        ("g", "3 2\n1 2 5\n2 4 1\n", "Line 3 names a node"),
        ("g", "3 2\n1 2 nan\n2 3 1\n", "Line 2"),
        ("g", "3 2\n1 2\n2 3\n", "counts or an edge"),
        ("g", "1000000000 1\n1 2 1\n", "above the limit"),
        ("g.clq", "p edge 1000000000 0\n", "above the limit"),
        ("g.graph", "1000000000 0\n", "above the limit"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n1000000000 1000000000 1\n2 1\n", "limit"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n", "Truncated"),
        ("g.s6", ":~~?zekg?", "limit"),
        ("g.clq", "p edge 3 2\ne 1 2\n", "promises 2 edges"),
        ("g.graph", "3 2\n2\n1 3\n1\n", "both of its ends"),
        ("g.graphml", FILES["path.graphml"][:-30], "line"),
        ("g.txt", "a b 2\nb c\nc d\n", "Line 1 has more"),
        ("g.txt", "a b\nb c 2\nc d 3\n", "Line 1, column 3"),
        ("g.txt", "a\nb c\nc d\n", "Line 1"),
        ("g.csv", "Person,Friend\na,b\nb,c\n", "set `header`"),
        ("g.csv", "source,target,year\na,b,2020\n", "'year' may hold weights"),
        ("g.csv", "source,target\nOslo,b\noslo,c\n", "look like one"),
        ("g.csv", "source,target\na,b\nc,\n", "Line 3, column 'target'"),
        ("g.csv", "source,target,cost,length\na,b,1,2\n", "name one as `weight`"),
    ],
)
def test_faults_name_their_cause(write, name, text, message):
    with pytest.raises(ca.InputError, match=message):
        ca.read_graph(write(name, text))


PIECES = st.sampled_from(
    ["", " ", "\n", "0", "9", "-", ".", ",", '"', "e", "p", "%", "1e99", "9" * 30, "²", "\x0c", "\t"]
)


@settings(max_examples=400)
@given(
    st.sampled_from([name for name in FILES if not name.endswith(".gz")]),
    st.lists(st.tuples(st.integers(0, 60), PIECES), max_size=4),
    st.integers(0, 200),
)
def test_damaged_files_give_a_graph_or_an_input_error(write, name, edits, length):
    text = FILES[name][:length]
    for place, piece in edits:
        text = text[:place] + piece + text[place + 1 :]
    with contextlib.suppress(ca.InputError):
        graph = ca.read_graph(write(name, text))
        assert np.isfinite(graph.weights).all() and len(graph.tails) <= max(len(text), 1)


def test_topologies_and_demands(write):
    gml = 'graph [\n node [ id 0 label "Köln" ] node [ id 1 label "X" ] node [ id 2 label "X" ]\n'
    gml += " edge [ source 0 target 1 ] edge [ source 0 target 1 ] edge [ source 1 target 2 ] ]"
    zoo = ca.read_topology(write("zoo.gml", gml))
    assert list(zoo) == ["Köln", "X (1)", "X (2)"] and zoo.number_of_edges() == 3
    duplex = ca.read_topology(write("l.csv", "From,To,Capacity,km\n1,2,1e9,5\n2,3,,6\n"))
    assert not duplex.is_directed() and list(duplex.edges(data=True))[1] == (2, 3, {"km": 6})
    assert ca.read_topology(write("l.txt", "a b 1\nb a 2\n")).is_directed()
    with pytest.raises(ca.InputError, match="set `directed`"):
        ca.read_topology(write("l.txt", "a b 1\nb a 2\nb c 1\n"))
    demands = ca.read_demands(write("d.csv", "Flow,Source,Target,Max rate\nvideo,1,3,5\n"), duplex)
    assert demands.to_dict("records") == [{"source": 1, "target": 3, "name": "video", "max_rate": 5}]
    with pytest.raises(ca.InputError, match=r"Line 2: Unknown node 'Koln'\. Did you mean 'Köln'"):
        ca.read_demands(write("d.csv", "source,target\nKoln,X (1)\n"), zoo)
    with pytest.raises(ca.InputError, match="Did you mean 'weight'"):
        ca.read_demands(write("d.csv", "source,target,wieght\n1,3,2\n"), duplex)
