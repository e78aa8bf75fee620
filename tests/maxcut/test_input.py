import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import convex_apps as ca

PATH = nx.path_graph(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ca.MaxCut([[0, np.nan], [1, 0]]), r"graph\[0, 1\]"),
        (lambda: ca.MaxCut(nx.Graph([("a", "b", {"weight": np.inf})])), "'a', 'b'"),
        (lambda: ca.MaxCut(np.ones((3, 2))), "square"),
        (lambda: ca.MaxCut([]), "shape"),
        (lambda: ca.MaxCut("G1"), "networkx"),
        (lambda: ca.MaxCut(PATH, weight="cost"), "cost"),
        (lambda: ca.MaxCut(PATH, relaxation="triangles"), "Did you mean 'triangle'"),
        (lambda: ca.MaxCut(PATH, rank=3), "rank"),
        (lambda: ca.MaxCut(nx.path_graph(1001), relaxation="triangle"), "1,000 nodes"),
        (lambda: ca.MaxCut(nx.path_graph(1000), relaxation="triangle").primal(), "GB"),
        (lambda: ca.MaxCut(nx.path_graph(2000)).solve("CLARABEL", form="primal"), "native"),
        (lambda: ca.MaxCut(PATH).solve("gurobbi"), "solver"),
        (lambda: ca.MaxCut(PATH).certify(), "vectors"),
        (lambda: ca.MaxCut(PATH).certify(np.ones((2, 2))), "vectors has shape"),
        (lambda: ca.MaxCut(PATH).certify(multipliers=np.ones(3), triangles=[[0, 1, 2, 0]]), "together"),
        (lambda: ca.MaxCut(PATH).solve().round(-1), "time_limit"),
        (lambda: ca.MaxCut(PATH).solve().round(seed=0.5), "seed"),
        (lambda: ca.Ising(PATH, [1, 2]), "fields has shape"),
        (lambda: ca.Ising(PATH, {"z": 1}), "'z'"),
        (lambda: ca.Ising(PATH, [1, np.nan, 2]), r"fields\[1\]"),
        (lambda: ca.Ising(PATH, sense="minimum"), "Did you mean 'min'"),
        (lambda: ca.QUBO({"ab": 1}), "pair"),
        (lambda: ca.QUBO({(0, 1): "x"}), "real numbers"),
        (lambda: ca.QUBO(np.ones((2, 3))), "Q has shape"),
        (lambda: ca.QUBO(pd.DataFrame(np.eye(2), index=["a", "b"])), "names"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ca.InputError, match=message):
        call()


def test_every_kind_of_graph_gives_the_same_problem():
    graph = nx.karate_club_graph()
    kinds = (graph, nx.to_numpy_array(graph), nx.to_scipy_sparse_array(graph), nx.to_pandas_adjacency(graph))
    assert [ca.MaxCut(kind).solve().dual_value for kind in kinds] == pytest.approx([183.6453] * 4, rel=2e-6)
    assert ca.MaxCut(graph, weight=None).solve().round().value == 61


@pytest.mark.parametrize("build", [ca.MaxCut, ca.Ising, ca.QUBO])
@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_the_model_and_the_callers_data_are_apart(build, kind):
    original = np.array([[5.0, 1, 0], [1, 0, -2], [0, -2, 0]])
    given = kind(original)
    model = build(given)
    assert (given == original).all()
    (given.data if sp.issparse(given) else given)[...] = 7
    assert model.solve().certificate == build(original).solve().certificate


def test_any_hashable_names_come_back():
    names = [(1, 2), "a", frozenset({3}), 2.5]
    result = ca.MaxCut(nx.path_graph(names)).solve()
    assert result.round().nodes == {(1, 2), frozenset({3})}
    assert list(result.table().index) == list(result.round().table().index) == names
