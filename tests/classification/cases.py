from math import exp, log

import numpy as np
import scipy.sparse as sp

import convex_apps as ca
from tests.case import Case

S = np.array([(2, 2), (3, 1), (4, 4), (0, 0), (1, 0), (-1, 2)], dtype=float)
N = np.vstack([S[:5], (3, 3)])
Y = np.array([1, 1, 1, -1, -1, -1])
XOR, XOR_Y = np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)], dtype=float), [1, 1, -1, -1]
PAIR, PAIR_Y = [[0.0], [2.0]], [-1, 1]
K = ca.kernels


def column(*values):
    return np.array(values, dtype=float)[:, None]


def cancer():
    from sklearn.datasets import load_breast_cancer

    return load_breast_cancer(return_X_y=True)


def ball(loss, radius):
    """Both margins are 2 w."""
    return lambda: ca.NormBallClassifier(column(2, -2), [1, -1], loss=loss, radius=radius)


CASES = [
    Case("S", lambda: ca.HardMarginSVM(S, Y), 4 / 9),
    Case("S tiny", lambda: ca.HardMarginSVM(S * 1e-6, Y), 4 / 9e-12, well_scaled=False),
    Case("S huge", lambda: ca.HardMarginSVM(S * 1e6, Y), 4 / 9e12, well_scaled=False),
    Case("S sparse, named", lambda: ca.HardMarginSVM(sp.csr_array(S), np.where(Y > 0, "spam", "ham")), 4 / 9),
    Case("no intercept", lambda: ca.HardMarginSVM(column(8, -3), [1, 0], intercept=False), 1 / 18),
    Case("intercept", lambda: ca.HardMarginSVM(column(8, -3), [1, 0]), 2 / 121),
    Case("N far away", lambda: ca.SoftMarginSVM(N + 1e6, Y), 3.5, well_scaled=False),
    Case("N, huge C", lambda: ca.SoftMarginSVM(N, Y, C=1e8), 2.8e8 + 0.8, well_scaled=False, open_gap=("SCS",)),
    Case("S, huge C", lambda: ca.SoftMarginSVM(S * 1e6, Y), 4 / 9e12, well_scaled=False, open_gap=("SCS",)),
    Case("no free multiplier", lambda: ca.SoftMarginSVM(column(0, 1, 2, 10), [0, 0, 0, 1], C=0.01), 0.0168),
    Case("w = 0", lambda: ca.SoftMarginSVM(column(0, 1e4, 2e4), [1, -1, 1]), 2, well_scaled=False),
    Case("offset pair", lambda: ca.SoftMarginSVM(column(100, 102), [-1, 1]), 0.5),
    Case("zero weight", lambda: ca.SoftMarginSVM([(9, 9), *S], [-1, *Y], sample_weight=[0] + [1] * 6), 4 / 9),
    Case("cancer", lambda: ca.SoftMarginSVM(*cancer()), 48.875726, 2e-8, well_scaled=False, open_gap=("SCS",)),
    Case("rbf", lambda: ca.HardMarginSVM(PAIR, PAIR_Y, kernel=K.RBF(0.5)), 1 / (1 - exp(-2))),
    Case("exponential", lambda: ca.SoftMarginSVM(PAIR, PAIR_Y, kernel=K.Exponential(0.5)), 1 + exp(-1)),
    Case("polynomial", lambda: ca.HardMarginSVM(XOR, XOR_Y, kernel=K.Polynomial(2, 1, 1), intercept=False), 1 / 4),
    Case("precomputed", lambda: ca.SoftMarginSVM(N @ N.T, Y, kernel=K.Precomputed()), 3.5, 1e-11),
    Case("ball hinge", ball("hinge", 0.25), 0.5),
    Case("ball hinge, separable", ball("hinge", 3), 0),
    Case("ball logistic", ball("logistic", 1), log(1 + exp(-2))),
    Case("ball squared", ball("squared", 0.25), 0.25),
    Case("ball inactive", lambda: ca.NormBallClassifier(column(1, 2), [-1, 1], loss="squared", radius=9), 0.9),
]
