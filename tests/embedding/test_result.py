import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_s_curve
from sklearn.utils.estimator_checks import check_estimator

import convex_apps as ca
from tests.embedding.cases import hexagon, stairs


def test_the_stairs_have_rank_one():
    result = stairs().solve()
    assert result.spectrum == pytest.approx([10]) and result.dimension == 1
    assert result.embedding(2) == pytest.approx(np.column_stack([np.arange(-2, 3), np.zeros(5)]), abs=1e-5)


def test_the_orientation_ignores_rotation_and_order():
    X = make_s_curve(60, random_state=0)[0]
    rng = np.random.default_rng(0)
    order, rotation = rng.permutation(60), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    one, other = (ca.SemidefiniteEmbedding(P).solve(tol=1e-8).embedding(2) for P in (X, X[order] @ rotation))
    assert other == pytest.approx(one[order], abs=1e-3)


@pytest.mark.parametrize(
    "build",
    [
        stairs,
        hexagon,
        lambda: ca.SemidefiniteEmbedding([[0], [1], [10], [11]], neighbors=1),
        lambda: ca.SemidefiniteEmbedding(make_s_curve(30, random_state=0)[0]),
        lambda: ca.SemidefiniteEmbedding([[1.0]]),
    ],
)
def test_every_view_is_titled_and_labelled(build):
    figure = build().solve().plot("points", "graph", "unfolding", "spectrum")
    shown = [ax for ax in figure.axes if ax.get_visible()]
    assert len(shown) == 4 and all(ax.get_title() and ax.get_xlabel() and ax.get_ylabel() for ax in shown)


def test_images_become_thumbnails():
    figure = ca.SemidefiniteEmbedding(load_digits().data[:40]).solve().plot("images", "graph")
    assert 5 < len(figure.axes[0].images) <= 40


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
# The checks round distances to whole numbers, which then contradict any lower limits.
@pytest.mark.parametrize("options", [{}, {"metric": "precomputed", "slack": 1, "n_neighbors": 2}])
def test_the_transformer_passes_scikit_learns_checks(options):
    check_estimator(ca.MaximumVarianceUnfolding(**options))


def test_new_points_land_between_their_neighbours():
    def arc(t):
        return np.column_stack([np.cos(t), np.sin(t)])

    t = np.linspace(0, 4, 40)
    known, new = arc(t), arc((t[1:] + t[:-1]) / 2)
    for metric, train, test in [("euclidean", known, new), ("precomputed", cdist(known, known), cdist(new, known))]:
        unfolding = ca.MaximumVarianceUnfolding(1, n_neighbors=2, metric=metric)
        line = unfolding.fit_transform(train)
        assert unfolding.certificate_.optimal and np.ptp(line) == pytest.approx(4, rel=1e-2)
        assert (unfolding.transform(train) == line).all()
        assert unfolding.transform(test) == pytest.approx((line[1:] + line[:-1]) / 2, abs=1e-6)
