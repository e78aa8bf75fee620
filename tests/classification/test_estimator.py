import math

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import convex_apps as ca

X, Y = load_wine(return_X_y=True)
X = scale(X)


@parametrize_with_checks([ca.CertifiedSVC(), ca.CertifiedSVC(kernel="linear")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear", "C": 0.1},
        {"kernel": "poly", "coef0": 1, "gamma": "auto", "decision_function_shape": "ovo"},
        {"class_weight": "balanced", "C": 0.5},
        {"class_weight": {"a": 4}, "C": 0.2},
    ],
)
def test_it_agrees_with_svc(classes, settings):
    y = np.array(list("bac"))[Y % classes]
    ours, peer = ca.CertifiedSVC(tol=1e-10, **settings).fit(X, y), SVC(tol=1e-9, **settings).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-4)
    assert np.array_equal(ours.predict(X), peer.predict(X))
    assert np.array_equal(ours.support_, peer.support_) and np.array_equal(ours.n_support_, peer.n_support_)
    for name in ["dual_coef_", "intercept_", "class_weight_"] + ["coef_"] * hasattr(peer, "coef_"):
        assert getattr(ours, name) == pytest.approx(getattr(peer, name), abs=1e-3)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_a_weight_is_so_many_rows_even_where_it_removes_a_class(layout):
    Z, y = layout(np.maximum(X, 0)), np.where(np.arange(len(Y)) < 5, 9, Y)
    repeats = np.random.default_rng(0).integers(0, 4, len(y)) * (y != 9)
    rows = np.repeat(np.arange(len(y)), repeats)
    weighted = ca.CertifiedSVC(class_weight="balanced").fit(Z, y, repeats)
    repeated = ca.CertifiedSVC(class_weight="balanced").fit(np.maximum(X, 0)[rows], y[rows])
    assert weighted.classes_.tolist() == [0, 1, 2] and repeats[weighted.support_].all()
    assert weighted.decision_function(Z) == pytest.approx(repeated.decision_function(Z), abs=1e-8)


def test_each_pair_has_a_certificate_and_on_request_a_result():
    fitted = ca.CertifiedSVC(gamma=0.1, keep_results=True).fit(X, Y)
    assert list(fitted.certificates_) == [(0, 1), (0, 2), (1, 2)] and fitted.optimal_ and 0 < fitted.gap_ <= 1e-6
    alone = ca.SoftMarginSVM(X[Y != 1], Y[Y != 1], kernel=ca.kernels.RBF(0.1)).solve()
    assert fitted.certificates_[0, 2] == fitted.results_[0, 2].certificate == alone.certificate
    assert not hasattr(fitted.set_params(keep_results=False).fit(X, Y), "results_")


def test_a_time_limit_leaves_a_classifier_that_says_so():
    with pytest.warns(ca.NotOptimalWarning):
        fitted = ca.CertifiedSVC(time_limit=0).fit(X, Y)
    assert not fitted.optimal_ and fitted.gap_ > 1e-6 and fitted.predict(X).shape == Y.shape


def test_a_grid_search_over_a_pipeline():
    grid = {"certifiedsvc__C": [1e-3, 1.0], "certifiedsvc__kernel": ["exponential", ca.kernels.RBF(0.1)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), ca.CertifiedSVC()), grid, cv=3, error_score="raise")
    search.fit(*load_wine(return_X_y=True, as_frame=True))
    assert search.best_params_["certifiedsvc__C"] == 1 and search.best_score_ > 0.95
    assert search.best_estimator_[-1].optimal_


def test_a_function_and_a_matrix_stand_for_their_kernel():
    ways = [(X, ca.kernels.RBF(1 / 13)), (X, rbf_kernel), (rbf_kernel(X), "precomputed")]
    scores = [cross_val_score(ca.CertifiedSVC(kernel=kernel), Z, Y, cv=3).tolist() for Z, kernel in ways]
    assert scores[0] == scores[1] == scores[2]


def test_infinite_c_is_the_hard_margin():
    flowers, species = load_iris(return_X_y=True)
    assert ca.CertifiedSVC(C=math.inf).fit(flowers, species).score(flowers, species) == 1
    with pytest.raises(ca.InfeasibleError) as caught:
        ca.CertifiedSVC(C=math.inf, kernel="linear").fit(flowers, species)
    assert caught.value.witness.data.classes.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must"),
        ({"kernel": "sigmoid"}, "Unknown kernel"),
        ({"kernel": 3}, "kernel must"),
        ({"kernel": "precomputed"}, "square"),
        ({"gamma": "scaled"}, "Did you mean 'scale'"),
        ({"gamma": -1}, "gamma must"),
        ({"kernel": "poly", "coef0": -1}, "coef0 must"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {0: 0, 1: 0}}, "one class"),
        ({"decision_function_shape": "all"}, "decision_function_shape"),
        ({"fit_intercept": "yes"}, "fit_intercept"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_settings_are_named_and_leave_it_unfitted(settings, message):
    estimator = ca.CertifiedSVC().fit(X[::9], Y[::9]).set_params(**settings)
    with pytest.raises(ca.InputError, match=message):
        estimator.fit(X, Y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
