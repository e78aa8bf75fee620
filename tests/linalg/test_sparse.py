import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from convex_apps.linalg import sparse
from convex_apps.linalg.sparse import Analysis
from tests.exact import is_psd, rational


def symmetric(n, degree, block, seed):
    """A random pattern, and a symmetric matrix with a dense block at each of its entries."""
    rng = np.random.default_rng(seed)
    pattern = sp.random_array((n, n), density=min(1, degree / n), rng=rng) + sp.eye_array(n)
    A = sp.csr_array(sp.kron(pattern, np.ones((block, block))))
    A.data = rng.normal(size=A.nnz)
    return pattern, sp.csr_array(A + A.T)


@given(st.integers(1, 150), st.sampled_from([0, 0.5, 2, 8]), st.integers(1, 5), st.integers(0, 99))
def test_solves_and_counts_negative_eigenvalues(n, degree, block, seed):
    pattern, A = symmetric(n, degree, block, seed)
    analysis = Analysis(pattern, block)
    values = np.linalg.eigvalsh(A.toarray())
    b = np.random.default_rng(seed).normal(size=(n * block, 3))
    factor = analysis.factor(A, shift=0.1 - values[0])
    x = factor.solve(b)
    np.testing.assert_allclose(A @ x + (0.1 - values[0]) * x, b, atol=1e-9)
    np.testing.assert_allclose(factor.solve(b[:, 0]), x[:, 0], atol=1e-12)
    assert analysis.factor(A, shift=-1e-6 - values[0]) is None
    if len(values) > 2:
        shift = -(values[1] + values[2]) / 2
        assert analysis.factor(A, shift, negatives=1) is None
        factor = analysis.factor(A, shift, negatives=5)
        x = factor.solve(b)
        assert factor.negatives == 2
        np.testing.assert_allclose(A @ x + shift * x, b, atol=1e-6)


def test_threads_and_wide_supernodes(monkeypatch):
    monkeypatch.setattr(sparse, "cores", lambda: 3)
    pattern, A = symmetric(1000, 2, 3, 0)
    A = A + sp.diags_array(abs(A).sum(axis=1) + 1)
    analysis = Analysis(pattern, 3)
    b = np.arange(3000.0)
    assert analysis.flops > sparse.THREADED_FLOPS
    np.testing.assert_allclose(A @ analysis.factor(A).solve(b), b, atol=1e-8)


@given(st.integers(2, 14), st.integers(-9, 12), st.integers(0, 99), st.booleans())
def test_margins_hold_exactly_at_the_edge_of_definiteness(n, exponent, seed, weighted):
    pattern, A = symmetric(n, 2, 1, seed)
    A = A * 10.0**exponent
    A = sp.csr_array(A - np.linalg.eigvalsh(A.toarray())[0] * sp.eye_array(n))
    analysis, shift = Analysis(pattern), 1e-18 * 10.0**exponent
    while (factor := analysis.factor(A, shift)) is None:
        shift *= 2
    margins = factor.margins(np.arange(1.0, n + 1) if weighted else None)
    assert is_psd(rational(A.toarray() + shift * np.eye(n)) + np.diag(rational(margins)))
    assert margins.max() < 1e-11 * 10.0**exponent


def test_refuses_nan_and_entries_outside_the_pattern():
    analysis = Analysis(sp.eye_array(9))
    assert analysis.factor(sp.diags_array([1.0] * 8 + [np.nan])) is None
    with pytest.raises(ValueError, match="outside the pattern"):
        analysis.factor(sp.csr_array(np.ones((9, 9)) + 9 * np.eye(9)))
