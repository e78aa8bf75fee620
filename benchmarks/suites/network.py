"""Network utility against CVXPY with Clarabel, and at sizes that Clarabel does not reach.

Our times include the model's construction, its routes and the certificate. Clarabel is handed our routing matrix,
with capacities near 1, and its time is that of building and solving the CVXPY problem.
"""

import math
import time
import warnings
from functools import partial

import networkx as nx
import numpy as np
import scipy.sparse as sp

import convex_apps as ca
from benchmarks.harness import Row, isolated, timed

PEER = "CVXPY + Clarabel"
PEER_SECONDS = 120
DEMANDS = (2000, 4000, 5000, 6000, 7000, 8000)


def random_routes(flows):
    """Ten random links for each flow, out of half as many links as flows."""
    rng, links = np.random.default_rng(0), flows // 2
    entries = rng.integers(links, size=10 * flows, dtype=np.int32)
    R = sp.csc_array((np.ones(10 * flows), entries, np.arange(0, 10 * flows + 1, 10, dtype=np.int32)), (links, flows))
    R.sum_duplicates()
    return R.sign(), rng.uniform(0.1, 1, links)


def zoo(folder, name, decades=0):
    graph, rng = nx.read_graphml(folder / "networks" / f"{name}.graphml"), np.random.default_rng(0)
    for *_, fields in graph.edges(data=True):
        fields["capacity"] = 10 ** (11 - rng.uniform(0, decades))
    return graph


def some_pairs(graph, count):
    pairs = [(u, v) for u in graph for v in graph if u != v]
    return [pairs[k] for k in np.random.default_rng(0).choice(len(pairs), count, replace=False)]


def solve(*args, **options):
    return ca.NetworkUtility(*args, **options).solve()


def route_and_solve(*args, **options):
    return ca.NetworkUtility.from_graph(*args, **options).solve()


def verdict(result):
    return "every rate proved" if result.optimal else "NOT optimal"


def clarabel(model):
    """Log utility as one would write it by hand: the seconds, the certifier's gap, and Clarabel's status."""
    import cvxpy as cp

    d, start = model.data, time.perf_counter()
    x = cp.Variable(d.routing.shape[1], nonneg=d.multipath)
    rates = d.membership @ x if d.multipath else x
    problem = cp.Problem(cp.Maximize(cp.sum(cp.log(rates))), [d.routing @ x <= d.capacity])
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve("CLARABEL", time_limit=PEER_SECONDS)
    except cp.SolverError:
        return time.perf_counter() - start, math.inf, "solver error"
    seconds = time.perf_counter() - start
    graded = model.certify(path_rates=x.value, prices=problem.constraints[0].dual_value)
    return seconds, graded.certificate.gap, problem.status


def single_path(folder):
    saved = np.load(folder / "networks" / "num_20k_seed42.npz")
    R = sp.csc_array((np.ones(len(saved["R_indices"])), saved["R_indices"], saved["R_indptr"]), saved["R_shape"])
    clarabel(ca.NetworkUtility(*random_routes(20)))  # the first call loads CVXPY
    for case, problem in {"10,000 random flows": random_routes(10_000), "num_20k_seed42": (R, saved["c"])}.items():
        seconds, result = timed(partial(solve, *problem))
        theirs, gap, status = clarabel(ca.NetworkUtility(*problem))
        note = f"{verdict(result)}; Clarabel, limited to {PEER_SECONDS} s: {status}"
        yield Row(case, seconds, result.certificate.gap, PEER, theirs, gap, 500, note)


def fairness(folder):
    """The ratio is that of log utility with equal capacities to each case, so five times as long is 0.2."""
    base, result = timed(partial(route_and_solve, zoo(folder, "Cogentco"), "all"))
    yield Row("Cogentco, 38,612 flows, equal capacities", base, result.certificate.gap, note=verdict(result))
    mixed = zoo(folder, "Cogentco", decades=5)
    for alpha in (0.5, 1, 2, 8):
        seconds, result = timed(partial(route_and_solve, mixed, "all", alpha=alpha))
        case, gap = f"capacities 1e6 to 1e11, alpha {alpha}", result.certificate.gap
        yield Row(case, seconds, gap, "equal capacities", base, target=0.2, note=verdict(result))
    seconds, result = timed(partial(route_and_solve, mixed, "all", alpha=math.inf))
    yield Row("capacities 1e6 to 1e11, max-min", seconds, result.certificate.gap, note=verdict(result))
    seconds, result = timed(lambda: ca.NetworkUtility.from_graph(mixed, "all").solve("decomposition"))
    note = f"{verdict(result)}; {len(result.history)} rounds, each certified"
    yield Row("capacities 1e6 to 1e11, decomposition", seconds, result.certificate.gap, note=note)


def one_large(folder, flows):
    """Kdl if `flows` is None. The first solve also loads the kernel; the faster of two is reported."""
    if flows is None:
        build = partial(ca.NetworkUtility.from_graph, zoo(folder, "Kdl"), "all")
    else:
        build = partial(ca.NetworkUtility, *random_routes(flows))
    runs = []
    for _ in range(2):
        building, model = timed(build, most=1)
        solving, result = timed(model.solve, most=1)
        runs.append((building + solving, building, model.data.routing.nnz, result.certificate.gap, verdict(result)))
        del model, result
    return min(runs)


def scale(folder):
    for flows in (10_000, 100_000, 300_000, 1_000_000, None):
        (seconds, building, entries, gap, proved), peak = isolated(one_large, folder, flows)
        case = "Kdl, 567,762 flows" if flows is None else f"{flows:,} random flows"
        built = f"routes {building:.2f} s, solve {seconds - building:.2f} s; " if flows is None else ""
        note = f"{proved}; {built}{1e9 * seconds / entries:.0f} ns an entry; peak {peak:.2f} GB (limit 4)"
        yield Row(case, seconds, gap, note=note)


def multipath(folder):
    """The target is on the last size at which Clarabel says optimal."""
    graph, rows = zoo(folder, "Cogentco"), []
    for count in DEMANDS:
        build = partial(ca.NetworkUtility.from_graph, graph, some_pairs(graph, count), capacity=1, paths=4)
        build().solve()  # loads the kernels
        seconds, result = timed(lambda build=build: build().solve())
        rows.append((count, seconds, result, *clarabel(build())))
    most = max((count for count, *_, status in rows if status == "optimal"), default=None)
    for count, seconds, result, theirs, gap, status in rows:
        note = f"{verdict(result)}; {result.seconds:.2f} s without routing; Clarabel: {status}"
        case, target = f"Cogentco, {count:,} demands, 4 paths", 10 if count == most else math.nan
        yield Row(case, seconds, result.certificate.gap, PEER, theirs, gap, target, note)
    seconds, result = timed(partial(route_and_solve, graph, some_pairs(graph, 20_000), paths=4))
    yield Row("Cogentco, 20,000 demands, 4 paths", seconds, result.certificate.gap, note=verdict(result))


GROUPS = {"single_path": single_path, "fairness": fairness, "scale": scale, "multipath": multipath}
