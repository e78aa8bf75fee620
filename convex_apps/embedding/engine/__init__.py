"""The native solver."""

from convex_apps.core.run import Run
from convex_apps.embedding.data import EmbeddingCandidate, EmbeddingData
from convex_apps.embedding.engine.finish import solve_dense
from convex_apps.embedding.engine.frame import frame_of


def solve(data: EmbeddingData, run: Run[EmbeddingCandidate]) -> None:
    if data.m:
        solve_dense(data, frame_of(data), run)
