import dataclasses

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import convex_apps as ca
from tests.classification.cases import N, S, Y

K = ca.kernels


def spoiled(value):
    X = S.copy()
    X[4, 1] = value
    return X


@pytest.mark.parametrize("builder", [ca.HardMarginSVM, ca.SoftMarginSVM, ca.NormBallClassifier])
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (spoiled(np.nan), Y, r"X\[4, 1\] is nan"),
        (sp.csr_array(spoiled(np.inf)), Y, r"X\[4, 1\] is inf"),
        (np.zeros((0, 2)), [], "at least two rows"),
        (S[:, 0], Y, "reshape"),
        (pd.DataFrame({"size": S[:, 0], "town": list("abcdef")}), Y, r"X\['town'\]"),
        (S, Y[:5], "one label for each"),
        (S, np.ones(6), "only the class 1.0"),
        (S, [0, 1, 2, 0, 1, 2], "3 classes"),
        (S, [0, 1, np.nan, 0, 1, 1], r"y\[2\] is missing"),
        (S, pd.Series(["a", "b", pd.NA, "a", "b", "b"], dtype="string"), r"y\[2\] is missing"),
        (S, np.array([1, 1, 1, "a", "a", "a"], dtype=object), "cannot be ordered"),
    ],
)
def test_bad_points_and_labels(builder, X, y, message):
    with pytest.raises(ca.InputError, match=message):
        builder(X, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ca.SoftMarginSVM(S, Y, C=0), "C must be"),
        (lambda: ca.SoftMarginSVM(S, Y, C=np.inf), "C must be"),
        (lambda: ca.SoftMarginSVM(S, Y, c=1), "Did you mean 'C'"),
        (lambda: ca.SoftMarginSVM(S, Y, sample_weight=[1, 1, -1, 1, 1, 1]), r"sample_weight\[2\]"),
        (lambda: ca.SoftMarginSVM(S, Y, sample_weight=Y > 0), "all of the class -1"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel="rbf"), "ca.kernels.RBF"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=K.RBF), "call it"),
        (lambda: ca.SoftMarginSVM(np.tanh(S @ S.T + 1), Y, kernel=K.Precomputed()), "not positive semidefinite"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=K.Precomputed()), "square"),
        (lambda: ca.SoftMarginSVM(np.tri(6), Y, kernel=K.Precomputed()), "symmetric"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=lambda A, B: np.tanh(A @ B.T + 1)), "not positive semidefinite"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=lambda A, B: 1.0), r"kernel\(A, B\) has shape"),
        (lambda: ca.SoftMarginSVM(1e9 * S, Y, kernel=K.Polynomial(9)), "lower gamma"),
        (lambda: K.RBF(-1), "gamma must be"),
        (lambda: K.Polynomial(2.5), "whole"),
        (lambda: K.Polynomial(2, 1, -1), "coef0"),
        (lambda: ca.NormBallClassifier(S, Y, loss="hing"), "Did you mean 'hinge'"),
        (lambda: ca.NormBallClassifier(S, Y, radius=0), "radius must be"),
        (lambda: ca.SoftMarginSVM(S, Y).solve("SMO"), "Unknown solver"),
        (lambda: ca.SoftMarginSVM(S, Y).solve("native", solver_options={"start": 3}), "start"),
        (lambda: ca.SoftMarginSVM(S, Y).certify([1, 2, 3]), "w has shape"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=K.RBF(1)).certify([1, 2]), "as coefficients"),
        (lambda: ca.SoftMarginSVM(S, Y, intercept=False).certify([1, 2], 3), "no intercept"),
        (lambda: ca.SoftMarginSVM(S, Y).path([1, -1]), "above 0"),
        (lambda: ca.SoftMarginSVM(S, Y).solve().predict(np.ones((2, 3))), "3 columns"),
        (lambda: ca.SoftMarginSVM(S, Y).solve().predict(spoiled(np.nan)), r"X\[4, 1\]"),
        (lambda: ca.SoftMarginSVM(S, Y, kernel=K.RBF(1)).solve().predict(spoiled(np.inf)), r"X\[4, 1\]"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(ca.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "edit", [{"signs": 2.0 * Y}, {"C": -1.0}, {"sample_weight": -np.ones(6)}, {"kernel": K.Precomputed()}, {"X": S[:5]}]
)
def test_the_record_checks_what_the_proof_relies_on(edit):
    with pytest.raises(ca.InputError):
        dataclasses.replace(ca.SoftMarginSVM(S, Y).data, **edit)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_the_model_and_the_caller_share_nothing(form):
    X, y, weights = form(N + 1e6), Y.astype(float), np.ones(6)
    model = ca.SoftMarginSVM(X, y, sample_weight=weights)
    model.solve()
    assert abs(X - (N + 1e6)).max() == 0 and (y == Y).all() and (weights == 1).all()
    for array in (X.data if sp.issparse(X) else X, y, weights):
        array[:] = 0
    assert model.solve().primal_value == pytest.approx(3.5)


@pytest.mark.parametrize("labels", [(0, 1), ("ham", "spam"), (False, True), (-7.5, 2.0)])
def test_labels_come_back_as_given(labels):
    y = np.where(Y > 0, labels[1], labels[0])
    result = ca.HardMarginSVM(S, pd.Series(y)).solve()
    assert result.w == pytest.approx([2 / 3, 2 / 3]) and result.b == pytest.approx(-5 / 3)
    assert result.predict(S).tolist() == y.tolist() == result.table()["predicted"].tolist()


def test_frames_are_matched_by_name_after_saving(tmp_path):
    frame = pd.DataFrame(N, columns=["u", "v"])
    ca.SoftMarginSVM(frame, np.where(Y > 0, "yes", "no")).solve().save(tmp_path / "result")
    result = ca.load_result(tmp_path / "result")
    shuffled = frame.assign(note="text")[["note", "v", "u"]]
    assert result.decision_function(shuffled) == pytest.approx(N[:, 0] - 2, abs=1e-5)
    with pytest.raises(ca.InputError, match="lacks the training columns 'v'"):
        result.predict(frame[["u"]])


@pytest.mark.parametrize("kernel", [K.Linear(), K.RBF(0.3)])
@pytest.mark.parametrize("width", [1, 3])
def test_absent_sparse_columns_are_zero(kernel, width):
    def padded(X):
        return np.pad(X, ((0, 0), (0, 3 - X.shape[1])))

    new = np.random.default_rng(0).normal(size=(5, width))
    expected = ca.SoftMarginSVM(padded(S), Y, kernel=kernel).solve().decision_function(padded(new))
    found = ca.SoftMarginSVM(S, Y, kernel=kernel).solve().decision_function(sp.csr_array(new))
    assert found == pytest.approx(expected, abs=1e-4)
