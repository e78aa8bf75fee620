"""Input that carries names or types of its own is read as meant, or refused; never misread."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import convex_apps as ca

X = pd.DataFrame([(2, 2), (3, 1), (4, 4), (0, 0), (1, 0), (3, 3)], columns=["a", "b"])
y = pd.Series([1, 1, 1, -1, -1, -1])
LINE = nx.Graph([(0, 1, {"capacity": 1}), (1, 2, {"capacity": 1})])


def test_series_in_another_order():
    for reordered in ({"y": y[::-1]}, {"y": y, "sample_weight": y.abs()[::-1]}):
        with pytest.raises(ca.InputError, match="another order"):
            ca.SoftMarginSVM(X, **reordered)
    assert ca.SoftMarginSVM(X, y).certify(pd.Series({"b": 0, "a": 1}), -2).primal_value == pytest.approx(3.5)
    network = ca.NetworkUtility.from_graph(LINE, {"f": (0, 2), "g": (0, 1), "h": (1, 2)})
    rates = {"h": 2 / 3, "g": 2 / 3, "f": 1 / 3}
    assert network.certify(rates).optimal and network.certify(pd.Series(rates)).optimal
    assert "overload" in repr(network.certify([10, 20, 20]))


def test_labels_keep_their_types():
    with pytest.raises(ca.InputError, match=r"y\[3\] is missing"):
        ca.SoftMarginSVM(X, ["a"] * 3 + [np.nan] * 3)
    with pytest.raises(ca.InputError, match="one type"):
        ca.SoftMarginSVM(X, ["a"] * 3 + [1] * 3)


def test_a_demand_table_loses_no_limit():
    demands = pd.DataFrame({"source": [0], "target": [2], "Max rate": [0.1]})
    assert ca.NetworkUtility.from_graph(LINE, demands).solve().rates == pytest.approx([0.1])
    with pytest.raises(ca.InputError, match="Did you mean 'max_rate'"):
        ca.NetworkUtility.from_graph(LINE, demands.rename(columns={"Max rate": "max_rat"}))


def test_edges_are_not_a_matrix_and_signs_are_vectors():
    with pytest.raises(ca.InputError, match="list of edges"):
        ca.MaxCut([(0, 1, 1), (1, 2, 1), (2, 0, 1)])
    assert ca.MaxCut(nx.cycle_graph(5)).certify([1, -1, 1, -1, 1]).primal_value == pytest.approx(4)
