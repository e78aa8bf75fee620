"""Low-rank coordinate ascent with over-relaxation, which wins unless weights differ by many orders of magnitude.

`X = V V'` has few columns, and a sweep turns each row of V past its best direction. With `z_i = -<v_i, (A V)_i>`
and `S = A + Diag z`, the dual point `y = (degrees + z) / 4` has the same value as V, and is feasible if `S >= 0`.
So the gap is what it costs to shift S's least eigenvalue to zero. That eigenvector lies nearly in the span of V
as long as V has columns to spare, which makes the gap cheap to estimate.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from convex_apps.core.memory import require_memory
from convex_apps.core.run import Run
from convex_apps.core.threads import single_blas_thread
from convex_apps.linalg.lanczos import least_eigenvalue
from convex_apps.maxcut import certify
from convex_apps.maxcut.data import MaxCutCandidate, MaxCutData, with_diagonal
from convex_apps.maxcut.engine.sweeps import gradient, sweep
from convex_apps.maxcut.lanes import aligned, neighbours, width_of

RANKS = (32, 64, 96, 128, 192, 256)  # the first serves most graphs of up to 10,000 nodes, and costs no more than 16
# Sweep k is relaxed by 2 / (1 + DAMPING / (k + 2 DAMPING)). Like Nesterov's momentum this needs no knowledge of
# the graph, and from dense graphs to grids it comes within a third of the best constant.
DAMPING = 5
SHARE = 0.9  # of the tolerance goes to the shift, which then needs no second factorization
CAUTION = 0.75  # an estimated gap is too small if anything, so it has to be this far within the shift
CROWDED = 2e-3  # V has no column to spare if its Gram matrix's extreme eigenvalues have a ratio above this
STARVED = 15  # the rank is too low if the Lanczos process finds a gap so many times that in the span of V
SINGLE_NOISE = 2e-8  # of the total weight: the least gap that float32 resolves
SINGLE_SWEEPS = 4000  # later sweeps are so near to undamped that they gather float32's errors
MOST_SWEEPS = 200_000
MOST_OFFERS = 5
LANCZOS_STEPS = 120
LARGE_NODES = 30_000  # from here a proof is dear, and dearer the less room it has, so estimates are stricter


def solve(data: MaxCutData, run: Run[MaxCutCandidate], seconds: float) -> None:
    """Give up after work that should take about so many `seconds`."""
    state = _State(data, run.seed)
    proof_seconds = _budget(state, run)
    caution, offers, done, record, look = CAUTION / state.care, 0, 0, (math.inf, 0), math.inf
    while offers < MOST_OFFERS:
        count = max(10, state.age // 4, min(80, int(1.5e-4 / state.sweep_seconds)))
        state.advance(count, run)
        done, seconds = done + count, seconds - count * state.sweep_seconds
        value, gap, crowded = state.measure()
        run.checkpoint(state.latest, *certify.stated(data, value, value + gap))
        scale = certify.scale(data, value, value)
        allowed = SHARE * run.tol * scale
        if state.ceiling - value <= allowed:
            run.offer(state.candidate(math.inf))
        # Only the Lanczos process sees beyond the span of V. It is dear, so it runs as the gap falls tenfold.
        if crowded and gap <= max(caution * allowed, min(look, 1e-4 * scale) * (data.n > 6 * state.rank**2)):
            seen, look, gap = gap, gap / 10, max(gap, state.lanczos_gap())
            if gap > max(caution * allowed, STARVED * seen) and state.widen():
                record, look = (math.inf, done), math.inf
                continue
        if gap <= caution * allowed:
            if proof_seconds(allowed) > run.remaining + run.reserve + 0.5:
                break
            run.offer(state.candidate(allowed))
            caution, offers = caution / 4, offers + 1
            state.widen() if crowded else state.shake(1e-3)
            state.refine()
        elif state.age > SINGLE_SWEEPS or max(caution * allowed, gap / 10) < SINGLE_NOISE * state.weight:
            state.refine()
        if gap < record[0] / 2:
            record = gap, done
        if seconds < 0 or done > min(MOST_SWEEPS, 4 * record[1] + 5000):
            break
    run.flush()


class _State:
    """The vectors, and what is known of the dual that goes with them. Kernels see weights of at most 1."""

    def __init__(self, data: MaxCutData, seed: int) -> None:
        self.data, self.rng = data, np.random.default_rng(seed)
        self.unit = float(np.abs(data.edges.weights).max())
        self.weight = float(data.strength.sum()) / 2
        self.ceiling = float(data.gains.sum())  # the bound that needs no factorization
        self.care = 1.4 if data.n > LARGE_NODES else 1
        self.least_shift = 0.0  # with less, the proof would outlast the time limit
        # Half of a shift follows the nodes' weights and half is even, so that neither heavy nor light ones lack.
        self.shares = data.strength / (4 * self.weight) + 0.5 / data.n
        self.graph = neighbours(data.adjacency, self.unit, np.float32)
        self.V = np.zeros((data.n, 0), dtype=np.float32)
        self.widen()
        self.z = np.zeros(data.n)

    @property
    def rank(self) -> int:
        return int(self.V.shape[1])

    @property
    def sweep_seconds(self) -> float:
        """A fixed model of the machine, so that no choice depends on the clock."""
        return float(1e-9 * (len(self.graph[1]) + 15 * self.data.n) * self.V[0].nbytes / 128)

    def advance(self, count: int, run: Run[MaxCutCandidate]) -> None:
        ages = np.arange(self.age, self.age + count, dtype=self.V.dtype)
        relaxations, batch = 2 / (1 + DAMPING / (ages + 2 * DAMPING)), max(1, int(0.03 / self.sweep_seconds))
        for start in range(0, count, batch):
            run.checkpoint(self.latest)
            sweep(self.graph, self.V, width_of(self.V), relaxations[start : start + batch])
        self.age += count

    def measure(self) -> tuple[float, float, bool]:
        """The value, the gap as seen within the span of V, and whether V has no column to spare."""
        V, n = self.V, self.data.n
        z, R = np.empty(n, dtype=V.dtype), np.empty_like(V)
        gradient(self.graph, V, width_of(V), z, R)
        self.z = self.unit * z.astype(np.float64)
        value = float(self.data.degrees.sum() + self.z.sum()) / 4
        if n <= RANKS[0]:  # the whole of S is no larger
            roots = self.shares**-0.5
            least = lapack.dsyev(with_diagonal(self.data.adjacency, self.z) * roots * roots[:, None], 0)[0][0]
            return value, max(-least / 4, 0), False
        with single_blas_thread():
            projected = (V.T @ R).astype(np.float64)
            np.multiply(V, self.shares.astype(V.dtype)[:, None], out=R)
            sizes, Q = np.linalg.eigh((V.T @ R).astype(np.float64))
            used = sizes > (1e-5 if V.dtype == np.float32 else 1e-11) * sizes[-1]
            Q = Q[:, used] / np.sqrt(sizes[used])
            least = np.linalg.eigvalsh(Q.T @ projected @ Q)[0]
        return value, max(-least * self.unit / 4, 0), sizes[0] > CROWDED * sizes[-1]

    def lanczos_gap(self) -> float:
        n, (starts, others, weights), roots = self.data.n, self.graph, (self.data.n * self.shares) ** -0.5
        S = sp.csr_array((weights, others, starts), shape=(n, n))
        S.data = weights * (np.repeat(roots, np.diff(S.indptr)) * roots[others]).astype(weights.dtype)
        S = with_diagonal(S, (self.z / self.unit * roots**2).astype(weights.dtype))
        with single_blas_thread():
            return max(-least_eigenvalue(S, int(self.care * LANCZOS_STEPS)) * self.unit * n / 4, 0)

    def candidate(self, shift: float) -> MaxCutCandidate:
        y = (self.data.degrees + self.z) / 4
        if y.sum() + shift >= self.ceiling:
            return MaxCutCandidate(self.V, self.data.gains)
        return MaxCutCandidate(self.V, y + shift * self.shares)

    def latest(self) -> MaxCutCandidate:
        """With a shift so generous that the first attempt at a proof should succeed."""
        if math.isinf(self.least_shift):
            return self.candidate(math.inf)
        gap = self.measure()[1]
        return self.candidate(1.5 * max(gap, self.lanczos_gap()) + self.least_shift)

    def widen(self) -> bool:
        """Go on to the next rank, if there is one."""
        n, old = self.V.shape
        if old == RANKS[-1] or old >= n:
            return False
        rank = next(rank for rank in RANKS if rank > old)
        require_memory(32.0 * n * rank, f"The native solver at rank {rank}", "Use a larger tol.")
        self.V = aligned(np.pad(self.V, ((0, 0), (0, rank - old))) if old else np.zeros((n, rank), "f"), self.V.dtype)
        self.shake(0.5)
        self.age = 0
        return True

    def shake(self, size: float) -> None:
        noise = self.rng.random(self.V.shape, dtype=np.float32)
        noise -= 0.5
        noise *= size * math.sqrt(12 / self.rank)
        self.V += noise
        self.V /= np.sqrt(np.einsum("ik,ik->i", self.V, self.V))[:, None]

    def refine(self) -> None:
        """Go on in float64."""
        if self.V.dtype != np.float64:
            self.graph = neighbours(self.data.adjacency, self.unit, np.float64)
            self.V = aligned(certify.unit_rows(self.V), np.float64)


def _budget(state: _State, run: Run[MaxCutCandidate]) -> Callable[[float], float]:
    """Keep back the time for a last proof, and return the seconds of a proof as a function of its shift."""
    if math.isinf(run.remaining):
        return lambda shift: 0.0
    plan, entries, spare = state.data.plan, len(state.graph[1]) + state.data.n, run.remaining / 2 + 0.3
    run.reserve = overhead = 1e-7 * entries  # the primal value and diagonal dominance
    state.least_shift = math.inf
    if plan.sparse and 1.5e-6 * entries > spare:  # no time even to order the matrix
        return lambda shift: math.inf
    if plan.randomized:
        step, weight = 8e-9 * entries, state.weight
        proof = min(spare, 1000 * step)
        state.least_shift = weight * (10 * step / proof) ** 2
        run.reserve = proof + 5 * overhead
        return lambda shift: 10 * step * math.sqrt(weight / shift)
    proof = plan.flops / 2e10
    if proof <= spare:
        state.least_shift, run.reserve = 0.0, proof + 5 * overhead
    return lambda shift: proof
