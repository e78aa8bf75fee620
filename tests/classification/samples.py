import numpy as np
import scipy.sparse as sp


def noisy(n, d, noise=0.5, seed=0):
    """Gaussian points, labelled by a plane and some noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=d) / np.sqrt(d) + noise * rng.normal(size=n)
    return X, np.where(scores > np.median(scores), 1, -1)


def words(n, d, each=12, noise=0.3, seed=0):
    """Sparse rows whose columns are used as unevenly as words are."""
    rng = np.random.default_rng(seed)
    columns = (d ** rng.random(n * each)).astype(np.int32) - 1
    X = sp.csr_array((rng.random(n * each), (np.repeat(np.arange(n, dtype=np.int32), each), columns)), shape=(n, d))
    scores = X @ rng.normal(size=d)
    return X, np.where(scores + noise * scores.std() * rng.normal(size=n) > np.median(scores), 1, -1)
