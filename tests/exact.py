"""Rational arithmetic, to check bounds without rounding."""

from fractions import Fraction

import numpy as np


def rational(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, dtype=float))


def is_psd(matrix):
    """Whether a symmetric matrix of fractions is positive semidefinite, by exact elimination."""
    A = np.array(matrix, dtype=object)
    while len(A):
        pivot, column, A = A[0, 0], A[1:, 0], A[1:, 1:]
        if pivot < 0 or (pivot == 0 and any(column)):
            return False
        if pivot and len(A):
            A = A - np.outer(column, column) / pivot
    return True
