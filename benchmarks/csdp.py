"""CSDP (Debian's coinor-csdp) as a peer: maximize <C, X> over <A_k, X> = a_k and block-diagonal X >= 0."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Solution:
    """`X` is the first block and `y` the dual; both are None if CSDP ran out of time."""

    seconds: float
    X: np.ndarray | None
    y: np.ndarray | None


def solve(blocks, a, entries, *, gap=1e-6, timeout=None):
    """`blocks` are orders, negative for diagonal ones. `entries` has rows (matrix, block, i, j, value) with
    i <= j and blocks and indices from 1; matrix 0 is C. CSDP stops at the relative `gap`, as we do.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = f"{len(a)}\n{len(blocks)}\n{' '.join(map(str, blocks))}\n{' '.join(map(str, map(float, a)))}"
        np.savetxt(folder / "problem", entries, fmt="%d %d %d %d %.17g", header=header, comments="")
        (folder / "param.csdp").write_text(f"axtol=1e-8\natytol=1e-8\nobjtol={gap}\nprintlevel=0\n")
        start = time.perf_counter()
        try:
            subprocess.run(["csdp", "problem", "solution"], cwd=folder, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            return Solution(timeout, None, None)
        seconds = time.perf_counter() - start
        y = np.loadtxt(folder / "solution", max_rows=1, ndmin=1)
        rows = np.loadtxt(folder / "solution", skiprows=1)
    rows = rows[(rows[:, 0] == 2) & (rows[:, 1] == 1)]
    i, j = rows[:, 2].astype(int) - 1, rows[:, 3].astype(int) - 1
    X = np.zeros((blocks[0], blocks[0]))
    X[i, j] = X[j, i] = rows[:, 4]
    return Solution(seconds, X, y)
