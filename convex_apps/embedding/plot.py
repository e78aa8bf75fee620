"""Figures of an embedding. A point has the same colour in all of them: its place along the first unfolded axis."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from convex_apps.core.errors import InputError
from convex_apps.core.figures import BLUE, GREY, INK, RED, SKY, three_dimensional
from convex_apps.core.types import Floats
from convex_apps.embedding.result import EmbeddingResult, principal_axes

MANY = 3000  # beyond this many points, marks are drawn as pixels even in vector formats
AXES_SHOWN = 10
THUMBNAILS = 14  # along the longer side


def points(result: EmbeddingResult, ax: Axes) -> None:
    """The input alone."""
    _input(result, ax, edges=False).set_title(f"{len(result.data.names):,} points")


def graph(result: EmbeddingResult, ax: Axes) -> None:
    """The input with its edges."""
    _input(result, ax, edges=True).set_title(f"Neighbour graph, {result.data.m:,} edges")


def unfolding(result: EmbeddingResult, ax: Axes) -> None:
    """The first two axes of the embedding."""
    _draw(result, result.embedding(2), ax, edges=True)
    share = result.spectrum[:2].sum() / (result.trace or 1)
    ax.set(xlabel="axis 1", ylabel="axis 2", title=f"Unfolded: {share:.1%} of the trace")


def spectrum(result: EmbeddingResult, ax: Axes) -> None:
    """The share of the trace on each principal axis, before and after."""
    series: list[tuple[str, Floats, dict[str, Any]]] = [("unfolded", result.spectrum, {"color": BLUE})]
    if (X := result.data.points) is not None:
        before = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
        series.insert(0, ("input", before, {"color": "white", "edgecolor": INK, "hatch": "////", "linewidth": 0.6}))
    count = min(AXES_SHOWN, max(3, *(len(values) for _, values, _ in series)))
    width = 0.8 / len(series)
    for k, (label, values, style) in enumerate(series):
        shares = 100 * values[:count] / (values.sum() or 1)
        ax.bar(np.arange(len(shares)) + 0.6 + width * (k + 0.5), shares, width, label=label, **style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlim=(0.4, count + 0.6), xlabel="principal axis", ylabel="share of the trace (%)")
    ax.set_title(f"Spectrum: 99% in {result.dimension} dimension{'s' * (result.dimension != 1)}")
    ax.legend()


def images(result: EmbeddingResult, ax: Axes) -> None:
    """Points that are square images, as thumbnails on the first two axes: one for each cell of a grid."""
    X = result.data.points
    if X is None or X.shape[1] < 4 or (side := math.isqrt(X.shape[1])) ** 2 != X.shape[1]:
        raise InputError('The view "images" needs points that are square images, row by row; use "unfolding".')
    Y = result.embedding(2)
    cell = float(np.ptp(Y, axis=0).max()) / THUMBNAILS or 1.0
    cells = np.round(Y / cell)
    order = np.argsort(np.linalg.norm(Y / cell - cells, axis=1), kind="stable")
    ax.scatter(Y[:, 0], Y[:, 1], float(np.clip(3000 / len(Y), 1, 12)), SKY, linewidths=0, rasterized=len(Y) > MANY)
    shown: list[int] = []
    for k in order[np.sort(np.unique(cells[order], axis=0, return_index=True)[1])]:
        if not shown or np.abs(Y[shown] - Y[k]).max(axis=1).min() >= 0.8 * cell:
            shown.append(k)
            (left, bottom), (right, top) = Y[k] - 0.38 * cell, Y[k] + 0.38 * cell
            picture = X[k].reshape(side, side)
            ax.imshow(picture, cmap="gray_r", extent=(left, right, bottom, top), zorder=2, interpolation="nearest")
    low, high = Y.min(axis=0) - cell / 2, Y.max(axis=0) + cell / 2
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="axis 1", ylabel="axis 2", title="Unfolded images")


def _input(result: EmbeddingResult, ax: Any, *, edges: bool) -> Any:
    X, label = result.data.points, "coordinate"
    if X is None:
        X, label = result.embedding(2), "unfolded axis"  # lengths alone have no other picture
    elif X.shape[1] > 3:
        X, label = principal_axes(X - X.mean(axis=0))[:, :2], "principal component"
    X = np.pad(X, ((0, 0), (0, max(0, 2 - X.shape[1]))))
    if X.shape[1] == 3:
        ax = three_dimensional(ax)
        ax.view_init(elev=12, azim=-76)
        ax.set_box_aspect(None, zoom=0.92)
        ax.locator_params(nbins=4)
        ax.set_zlabel(f"{label} 3")
    _draw(result, X, ax, edges=edges)
    ax.set(xlabel=f"{label} 1", ylabel=f"{label} 2")
    return ax


def _draw(result: EmbeddingResult, X: Floats, ax: Any, *, edges: bool) -> None:
    n, solid = len(X), X.shape[1] == 3
    if edges and result.data.m:
        lines, add = (Line3DCollection, ax.add_collection3d) if solid else (LineCollection, ax.add_collection)
        width = float(np.clip(12 / np.sqrt(n), 0.2, 1.2))
        add(lines(list(X[result.edges]), colors=GREY, linewidths=width, linestyles="-", zorder=1, rasterized=n > MANY))
        if len(result.links):
            add(lines(list(X[result.links]), colors=RED, linewidths=1.6, linestyles="--", zorder=3, label="added link"))
            ax.legend()
    style = {"depthshade": False} if solid else {}
    size = float(np.clip(6000 / n, 1, 28))
    ax.scatter(*X.T, c=result.embedding(1)[:, 0], s=size, linewidths=0, zorder=2, rasterized=n > MANY, **style)
    if not solid:
        ax.set_aspect("equal", adjustable="datalim")
