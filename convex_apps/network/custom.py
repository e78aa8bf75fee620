"""A user's own utility: a function from the vector of rates to a concave CVXPY expression.

It gives one value for each flow, which the weights multiply, or one value in all.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from convex_apps.core.errors import InputError
from convex_apps.core.lazy import cp
from convex_apps.core.result import Rescaled
from convex_apps.core.run import Run
from convex_apps.core.types import Floats
from convex_apps.network.conditions import flow_errors
from convex_apps.network.data import NetworkCandidate, NetworkData
from convex_apps.network.repair import feasible
from convex_apps.network.rescale import Part
from convex_apps.network.screen import rough_rates


def require_concave(data: NetworkData) -> None:
    example = "as in utility=lambda x: cvxpy.log(1 + x)"
    if not callable(data.utility):
        raise InputError(f"utility must be a function of the rates, {example}.")
    if (data.alpha != 1).any():
        raise InputError("utility takes the place of alpha; give only one of them.")
    given = data.utility(cp.Variable(data.n, nonneg=True, name="rates"))
    if not isinstance(given, cp.Expression) or given.shape not in ((), (data.n,)):
        raise InputError(f"utility must return a CVXPY expression, with one value or one for each flow, {example}.")
    if not given.is_concave():
        raise InputError(f"utility returns {given}, which CVXPY cannot show to be concave; rewrite it by its rules.")
    if given.shape == () and (data.weights != 1).any():
        raise InputError("weights need a utility with one value for each flow; leave out its sum.")


def total_utility(data: NetworkData, x: cp.Expression) -> cp.Expression:
    assert data.utility is not None
    given = data.utility(x)
    if given.shape == ():
        return given
    if not data.counted.all():  # a blocked flow's rate of 0 may lie outside the function's domain
        given = data.utility(cp.multiply(1.0 * data.counted, x) + 1.0 * ~data.counted)
    return (data.weights * data.counted) @ given


def marginal_utility(data: NetworkData, rates: Floats) -> Floats:
    """The gradient of the total utility; NaN on the boundary of its domain."""
    x = cp.Variable(data.n, nonneg=True)
    x.value = rates
    slope = total_utility(data, x).grad.get(x)
    if slope is None:
        return np.full(data.n, np.nan)
    return np.ravel(slope.toarray() if sp.issparse(slope) else slope)


def solve(data: NetworkData, run: Run[NetworkCandidate], submit: Callable[..., NetworkCandidate | None]) -> None:
    """With no bounds to rank them by, of the answers in several units the one with the least residual is offered."""
    if run.best is not None:
        return
    rates = np.minimum(rough_rates(data), 1e100)
    answers = []
    for _ in range(2):
        if (point := submit(_around(data, np.where((rates > 0) & (rates < 1e100), rates, 1)), claim=True)) is not None:
            x = feasible(data, point.path_rates)[0]
            answers.append((flow_errors(data, x, point.prices, run.tol).max(), point))
            run.checkpoint(lambda: min(answers, key=lambda answer: answer[0])[1])
            rates = np.maximum(data.total(x), 1e-3 * rates)
    run.flush()


def _around(data: NetworkData, rates: Floats) -> Part:
    worth = float(np.nan_to_num(np.abs(marginal_utility(data, rates)) * rates).max()) or 1.0
    unit, c = rates[data.owner], np.where(data.capacity > 0, data.capacity, 1)
    scaled = dataclasses.replace(
        data,
        routing=sp.csc_array(sp.diags_array(1 / c) @ data.routing @ sp.diags_array(unit)).sorted_indices(),
        capacity=data.capacity / c,
        min_rates=data.min_rates / rates,
        max_rates=np.where(data.max_rates > data.ceiling, np.inf, data.max_rates) / rates,
        utility=lambda u: total_utility(data, cp.multiply(rates, u)) / worth,
    )
    return Rescaled(
        scaled, lambda point: NetworkCandidate(unit * point.path_rates, worth * point.prices / c), lambda v: worth * v
    )
