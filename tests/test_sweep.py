import functools
import os

import joblib
import networkx as nx
import pytest

import convex_apps as ca


def models(write):
    return {
        "cycle": ca.MaxCut(nx.cycle_graph(4)),
        "file": write("m.toml", 'kind = "max-cut"\ndata = {edges = [[1, 2, 3]]}'),
        "inseparable": ca.HardMarginSVM([[0], [1], [2]], [1, -1, 1]),
        "bad": functools.partial(ca.MaxCut, "not a graph"),
    }


def check(sweep):
    table = sweep.to_frame()
    assert list(table.status) == ["optimal", "optimal", "infeasible", "bad input"]
    assert list(table.upper[:2]) == pytest.approx([4, 3], rel=1e-5)
    assert sweep.errors["inseparable"].witness is not None and sweep.results["cycle"].round().value == 4


def test_one_failure_loses_no_other_result(write):
    with pytest.warns(ca.NotOptimalWarning, match="2 of 4"):
        check(ca.solve_many(models(write), jobs=1))


def test_a_worker_that_dies_loses_no_other_result():
    with pytest.warns(ca.NotOptimalWarning):
        sweep = ca.solve_many([functools.partial(os._exit, 1), ca.MaxCut(nx.path_graph(2))], jobs=2)
    assert [outcome.status for outcome in sweep] == ["failed", "optimal"]


def test_the_same_call_runs_on_a_dask_cluster(write):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"), pytest.warns(ca.NotOptimalWarning):
            check(ca.solve_many(models(write)))
        assert all(client.run(lambda: "convex_apps.maxcut.model" in __import__("sys").modules).values())


def test_bad_settings_are_refused_before_any_work():
    with pytest.raises(ca.InputError, match="Did you mean 'tol'"):
        ca.solve_many([], toll=1)
    assert len(ca.solve_many([])) == 0
