"""Every model through Python, the command line and the estimators, on inputs that are drawn anew for each run.

A row's time is that of `solver="auto"` in a process that has solved before. Its peer is the faster open solver, where
one can finish; the other suites have the specialised peers.
"""

import math
import os
import secrets
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import convex_apps as ca
from benchmarks.harness import Row, isolated, timed
from convex_apps.io.generators import generate

PEER_SECONDS = 3


def examples(path, n, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], n)
    np.savez(path, X=rng.normal(size=(n, 20)) + spread * y[:, None] / math.sqrt(20), y=y)


def separable(path, n, seed):
    examples(path, n, seed, spread=7.0)


def routes(path, n, seed):
    rng, m = np.random.default_rng(seed), n // 2
    links = (rng.integers(m, size=(n, 1)) + np.cumsum(rng.integers(1, m // 4, size=(n, 4)), axis=1)) % m
    parts = {"R_indices": np.sort(links).ravel(), "R_indptr": 4 * np.arange(n + 1), "R_shape": (m, n)}
    np.savez(path, **parts, c=10 ** rng.uniform(8, 10, m))


def surface(path, n, seed):
    np.savez(path, **generate("swiss-roll", n=n, seed=seed))


def graph(path, n, seed):
    edges = generate("random-graph", n=n, edges=3 * n, seed=seed)["graph"]
    np.savez(path, format="coo", shape=(n, n), row=edges.tails, col=edges.heads, data=edges.weights)


# The model file's text, the data, a tiny and a middle size, and the estimator if there is one.
MODELS = {
    "hard margin": ('kind = "hard-margin-svm"', separable, 30, 20_000, None),
    "soft margin": ('kind = "soft-margin-svm"', examples, 30, 20_000, lambda: ca.CertifiedSVC(kernel="linear")),
    "RBF soft margin": (
        'kind = "soft-margin-svm"\nkernel = "rbf"\ngamma = 0.05',
        examples,
        30,
        2_000,
        lambda: ca.CertifiedSVC(kernel="rbf", gamma=0.05),
    ),
    "norm ball": ('kind = "norm-ball-classifier"', examples, 30, 20_000, None),
    "network": ('kind = "network-utility"', routes, 30, 20_000, None),
    "embedding": ('kind = "semidefinite-embedding"', surface, 20, 200, lambda: ca.MaximumVarianceUnfolding()),
    "max-cut": ('kind = "max-cut"', graph, 20, 1_000, None),
    "theta": ('kind = "independent-set"', graph, 20, 40, None),
}


def _written(folder, name, n, seed):
    text, write, *_ = MODELS[name]
    write(folder / "data.npz", n, seed)
    (folder / "model.toml").write_text(f'{text}\ndata = "data.npz"\n')
    return folder / "model.toml"


def _in_python(path, name):
    seconds, result = timed(lambda: ca.load(path).solve(), budget=5, most=3)
    estimator, arrays = MODELS[name][-1], dict(np.load(path.with_name("data.npz")))
    fit = estimator and timed(partial(estimator().fit, *arrays.values()), budget=2, most=2)[0]
    return seconds, result.certificate.gap, result.solver, fit


def _command(path, **environment):
    start = time.perf_counter()
    command = [sys.executable, "-m", "convex_apps", "solve", path, "--no-round"]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def _open_peer(path):
    def solve(solver):
        seconds, result = timed(lambda: ca.load(path).solve(solver, time_limit=PEER_SECONDS), budget=1, most=3)
        return not result.optimal, seconds, solver, result.certificate.gap

    with warnings.catch_warnings(action="ignore"):
        _, seconds, solver, gap = min(map(solve, ("CLARABEL", "SCS")))
    return solver, seconds, gap


def sizes(data):
    seed = secrets.randbelow(10**6)
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, _, tiny, middle, _) in MODELS.items():
            before = math.nan
            for n in (tiny, middle, 10 * middle):
                path = _written(Path(folder), name, n, seed)
                (seconds, gap, solver, fit), peak = isolated(_in_python, path, name)
                notes = [f"seed {seed}", solver, f"command line {_command(path):.2f} s", f"peak {peak:.2f} GB"]
                notes += [f"estimator {fit:.2g} s"] if fit else []
                notes += [f"growth {seconds / before:.0f}x"] if n > middle else []
                if n <= middle:
                    with tempfile.TemporaryDirectory() as empty:
                        notes.append(f"first ever {_command(path, NUMBA_CACHE_DIR=empty):.1f} s")
                peer = _open_peer(path) if n == tiny else ("", math.nan, math.nan)
                yield Row(f"{name}, n = {n:,}", seconds, gap, *peer, note="; ".join(notes))
                before = seconds


GROUPS = {"sizes": sizes}
