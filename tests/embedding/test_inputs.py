import dataclasses

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import convex_apps as ca
from tests.embedding.cases import STAIRS, path, stairs

Embedding = ca.SemidefiniteEmbedding


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Embedding([[0, np.nan], [1, 1]]), r"points\[0, 1\] is nan"),
        (lambda: Embedding([[0, np.inf], [1, 1]]), r"points\[0, 1\] is inf"),
        (lambda: Embedding(np.zeros((0, 2))), "at least one point"),
        (lambda: Embedding([1, 2, 3]), "shape"),
        (lambda: Embedding([["a", "b"]]), "real numbers"),
        (lambda: Embedding(1e-200 * STAIRS), "smaller units"),
        (lambda: Embedding(STAIRS, neighbors=0), "neighbors must be"),
        (lambda: Embedding(STAIRS, neighbours=2), "Did you mean 'neighbors'"),
        (lambda: Embedding(STAIRS, slack=1.5), "slack must be"),
        (lambda: Embedding(STAIRS, edges=[(0, 5)]), r"edges\[0\]"),
        (lambda: Embedding(STAIRS, edges=[(0, 1.5)]), r"edges\[0\]"),
        (lambda: Embedding(STAIRS, edges=[0, 1]), "shape"),
        (lambda: Embedding.from_distances([[0, 1], [2, 0]]), "symmetric"),
        (lambda: Embedding.from_distances([[0, -1], [-1, 0]]), "at least 0"),
        (lambda: Embedding.from_distances([[1, 1], [1, 0]]), "to itself"),
        (lambda: Embedding.from_distances(STAIRS), "square"),
        (lambda: Embedding.from_distances(sp.eye_array(3)), "from_edges"),
        (lambda: Embedding.from_edges([], 1.0), "empty"),
        (lambda: Embedding.from_edges(path(3)), "lengths is missing"),
        (lambda: Embedding.from_edges(path(3), [1, -1]), r"lengths\[1\]"),
        (lambda: Embedding.from_edges(path(3), [1]), "shape"),
        (lambda: Embedding.from_edges([(0, 1, 2)], 1.0), "pairs"),
        (lambda: Embedding.from_edges([(0, 0), (0, 1)], 1.0), "ends coincide"),
        (lambda: Embedding.from_edges(nx.path_graph(3), [1, 1]), "own lengths"),
        (lambda: stairs().certify(np.zeros((4, 2))), "coordinates has shape"),
        (lambda: stairs().certify(multipliers=[1]), "multipliers has shape"),
        (lambda: stairs().solve("native", solver_options={"method": "fast"}), "Unknown method"),
        (lambda: stairs().solve().embedding(0), "dim must be"),
        (lambda: stairs().solve().plot("images"), "square images"),
        (lambda: dataclasses.replace(stairs().data, merged=np.array([0, 0, 2, 3, 4])), "coincident"),
        (lambda: dataclasses.replace(stairs().data, edges=np.array([[0, -1]])), "positions"),
    ],
)
def test_bad_input_says_what_to_do(build, message):
    with pytest.raises(ca.InputError, match=message):
        build()


def test_the_callers_arrays_are_not_shared():
    points, edges, lengths, table = STAIRS.copy(), np.array(path(5)), np.ones(4), cdist(STAIRS, STAIRS)
    models = [
        Embedding(points, edges=edges),
        Embedding.from_edges(edges, lengths),
        Embedding.from_distances(table, neighbors=1),
    ]
    assert (points == STAIRS).all() and (table == cdist(STAIRS, STAIRS)).all()
    for array in (points, edges, lengths, table):
        array[:] = 0
    assert [model.solve().primal_value for model in models] == pytest.approx([10] * 3)


@pytest.mark.parametrize("shape", [(40, 3), (300, 2), (300, 20)])
def test_neighbours_are_the_union_of_the_nearest(shape):
    X = np.random.default_rng(0).normal(size=shape)
    nearest = kneighbors_graph(X, 5)
    expected = set(zip(*sp.triu(nearest + nearest.T).nonzero(), strict=True))
    for model in (Embedding(X, neighbors=5), Embedding.from_distances(cdist(X, X), neighbors=5)):
        assert set(map(tuple, model.edges)) == expected


@pytest.mark.parametrize("n", [30, 500])
def test_components_are_joined_by_their_shortest_links(n):
    X = np.random.default_rng(1).normal(size=(n, 2))
    data = Embedding(X, neighbors=1).data  # nearest neighbours and the links make up a minimum spanning tree
    assert data.links > 3 and data.m == n - 1
    assert np.sqrt(data.squares).sum() == pytest.approx(minimum_spanning_tree(cdist(X, X)).sum())


def test_names_come_back():
    frame = pd.DataFrame(STAIRS, index=list("abcde"))
    graph = nx.Graph([(u, v, {"km": 1.0}) for u, v in zip("abcd", "bcde", strict=True)])
    for model in (
        Embedding(frame, edges=path(5)),
        Embedding.from_distances(pd.DataFrame(cdist(STAIRS, STAIRS), frame.index, frame.index), neighbors=1),
        Embedding.from_edges(graph, "km"),
        Embedding.from_edges(list(graph.edges), 1.0),
    ):
        assert model.solve().table()["axis 1"].to_dict() == pytest.approx(
            dict(zip("abcde", range(-2, 3), strict=True)), abs=1e-3
        )


def test_sparse_lengths_repeats_and_zero_lengths():
    assert Embedding.from_edges(sp.diags_array([[1.0] * 4], offsets=[1])).solve().primal_value == pytest.approx(10)
    result = Embedding.from_edges([(0, 1), (1, 0), (1, 2), (2, 3)], [3, 3, 0, 3]).solve()
    assert result.edges.tolist() == [[0, 1], [2, 3]] and result.primal_value == pytest.approx(18)
    assert (result.coordinates[1] == result.coordinates[2]).all()


@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
@pytest.mark.parametrize("points", [[[1.0, 2.0]], [[0.0], [-0.0], [0.0]]])
def test_points_that_all_coincide(points, solver):
    result = Embedding(points).solve(solver)
    assert result.optimal and result.dual_value == 0 and not result.embedding(2).any()
    assert "optimal" in repr(result)
