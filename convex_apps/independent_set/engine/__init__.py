"""The native solvers: a minimum cut for the edge LP, coordinate descent for the clique LP, and a portfolio for theta."""

from convex_apps.core.lazy import resolve
from convex_apps.core.run import Run
from convex_apps.independent_set.data import IndependentSetData, Point
from convex_apps.independent_set.points import trivial

_MODULES = {"edge_lp": "flow", "clique_lp": "packing", "theta": "theta", "theta_prime": "theta"}


def solve(data: IndependentSetData, run: Run[Point]) -> None:
    if len(data.edges) and data.gains.any():
        resolve(f"independent_set.engine.{_MODULES[data.relaxation]}:solve")(data, run)
    else:
        run.offer(trivial(data))
