"""Data that a model file can name: seeded generators, and sets that our dependencies ship.

Each gives the same named values as inline data does.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.options import Number, Option, Whole, options

Values = dict[str, Any]

COUNT = Whole("How many points or nodes.", least=2, most=2e6)
NOISE = Number("The standard deviation of the noise on each coordinate.", least=0)
SEED = Whole("Seed of the random numbers.", least=0, most=2**32 - 1)

# RandomState, unlike Generator, keeps its streams from one NumPy release to the next; so do our model files.
Random = np.random.RandomState


def _two_classes(n: int, noise: float, seed: int, place: Callable[[Any, Any], Any]) -> Values:
    random, y = Random(seed), np.where(np.arange(n) % 2, 1, -1)
    return {"X": np.column_stack(place(y, random.uniform(size=n))) + noise * random.normal(size=(n, 2)), "y": y}


@options(n=COUNT, noise=NOISE, seed=SEED)
def blobs(*, n: int = 100, noise: float = 0.5, seed: int = 0) -> Values:
    """Two clouds in the plane, around (1, 1) and (-1, -1)."""
    return _two_classes(n, noise, seed, lambda y, t: (y, y))


@options(n=COUNT, noise=NOISE, seed=SEED)
def rings(*, n: int = 100, noise: float = 0.15, seed: int = 0) -> Values:
    """One class on a circle of radius 1/2, inside the other on a circle of radius 2."""
    return _two_classes(
        n, noise, seed, lambda y, t: (1.25 + 0.75 * y) * np.array([np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)])
    )


@options(n=COUNT, noise=NOISE, seed=SEED)
def moons(*, n: int = 100, noise: float = 0.15, seed: int = 0) -> Values:
    """Two half circles that hook into each other."""
    return _two_classes(n, noise, seed, lambda y, t: (y * (np.cos(np.pi * t) - 0.5), y * (np.sin(np.pi * t) - 0.25)))


@options(n=COUNT, turns=Number("How often it winds.", positive=True, most=1e6))
def curl(*, n: int = 40, turns: float = 1.5) -> Values:
    """Points along a spiral in the plane."""
    angle = np.pi * np.sqrt(np.linspace(1, (1 + 2 * turns) ** 2, n))
    return {"points": np.column_stack([angle * np.cos(angle), angle * np.sin(angle)])}


@options(n=COUNT, periods=Number("How often it repeats.", positive=True, most=1e6), height=Number("Its amplitude."))
def sine(*, n: int = 30, periods: float = 1.5, height: float = 1.0) -> Values:
    """Points along a sine curve, evenly spaced in x."""
    x = np.linspace(0, 2 * np.pi * periods, n)
    return {"points": np.column_stack([x, height * np.sin(x)])}


@options(n=COUNT, noise=NOISE, seed=SEED)
def swiss_roll(*, n: int = 500, noise: float = 0.0, seed: int = 0) -> Values:
    """scikit-learn's rolled-up sheet."""
    from sklearn.datasets import make_swiss_roll

    return {"points": make_swiss_roll(n, noise=noise, random_state=seed)[0]}


@options(classes=Option("The digits to keep, such as [3, 8]."), n=COUNT)
def digits(*, classes: Any = tuple(range(10)), n: int = 1797) -> Values:
    """The first n of scikit-learn's 8 by 8 images of digits (Alpaydin and Kaynak)."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    kept = np.flatnonzero(np.isin(y, classes))[:n]
    return {"X": X[kept], "y": y[kept]}


@options()
def breast_cancer() -> Values:
    """scikit-learn's Wisconsin breast cancer measurements, unscaled (Wolberg, Street and Mangasarian)."""
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    return {"X": cancer.data, "y": cancer.target_names[cancer.target]}


@options(n=COUNT, edges=Whole("How many edges.", least=0, most=2e7), seed=SEED)
def random_graph(*, n: int = 50, edges: int = 150, seed: int = 0) -> Values:
    """Edges drawn evenly from all pairs of nodes."""
    import random

    from convex_apps.core.graphs import Graph

    if edges > n * (n - 1) // 2:
        raise InputError(f"{n} nodes have room for {n * (n - 1) // 2} edges, not {edges}.")
    pairs = np.sort(np.array(random.Random(seed).sample(range(n * (n - 1) // 2), edges), dtype=np.int64))
    firsts = np.cumsum(np.arange(n))  # the pairs (i, j) with i < j are numbered by j, then by i
    heads = np.searchsorted(firsts, pairs, side="right")
    return {"graph": Graph(range(n), pairs - firsts[heads - 1], heads, np.ones(edges))}


@options()
def karate() -> Values:
    """networkx's karate club, with weights (Zachary)."""
    import networkx as nx

    return {"graph": nx.karate_club_graph()}


@options(name=Option('A topology\'s name, such as "topozoo/Abilene" or "sndlib/germany50".'))
def topohub(*, name: str = "topozoo/Abilene") -> Values:
    """A real backbone from the topohub package. Its links have a length "dist", and no capacity."""
    import networkx as nx
    import topohub as hub

    try:
        if not re.fullmatch(r"[\w-]+(/[\w-]+)+", str(name)):
            raise KeyError(name)
        return {"graph": nx.node_link_graph(hub.get(name, use_names=True), edges="edges")}
    except (KeyError, RuntimeError):
        raise InputError(f'topohub has no topology {name!r} with named nodes; try "topozoo/Abilene".') from None


GENERATORS: dict[str, Callable[..., Values]] = {
    function.__name__.replace("_", "-"): function
    for function in (blobs, rings, moons, curl, sine, swiss_roll, digits, breast_cancer, random_graph, karate, topohub)
}


def generate(generator: Any, **settings: Any) -> Values:
    if not isinstance(generator, str) or generator not in GENERATORS:
        raise unknown("generator", generator, GENERATORS)
    return GENERATORS[generator](**settings)
