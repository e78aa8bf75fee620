"""Every solver on both forms of a model: what it claims, beside what the certifier proves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from convex_apps.core import dispatch, text
from convex_apps.core.errors import InputError
from convex_apps.core.lazy import pd
from convex_apps.core.memory import TooLargeError
from convex_apps.core.model import SEED, TIME_LIMIT, TOL, Model
from convex_apps.core.options import Flag, options
from convex_apps.core.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Row:
    """One solver on one form. `status` and `claimed` are its own words; the rest is the certifier's."""

    solver: str
    form: str
    status: str
    claimed: float = math.nan
    lower: float = -math.inf
    upper: float = math.inf
    gap: float = math.inf
    optimal: bool = False
    seconds: float = 0.0


@dataclass(frozen=True, repr=False)
class Comparison:
    rows: tuple[Row, ...]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def table(self, *, timed: bool = True) -> Table:
        """The rows as text, with `to_markdown`, `to_csv`, `to_latex` and `to_html`."""
        header = (
            "solver",
            "form",
            "status",
            "claimed",
            "proved lower",
            "proved upper",
            "gap",
            "optimal",
            "seconds",
        )
        rows = (
            (
                row.solver,
                row.form,
                row.status,
                "" if math.isnan(row.claimed) else f"{row.claimed:.10g}",
                text.bound(row.lower, upper=False),
                text.bound(row.upper, upper=True),
                f"{row.gap:.1e}",
                "yes" if row.optimal else "no",
                f"{row.seconds:.2g}",
            )
            for row in self.rows
        )
        kept = len(header) if timed else -1
        return Table(header[:kept], tuple(row[:kept] for row in rows))

    def to_frame(self) -> "pd.DataFrame":
        return pd.DataFrame([asdict(row) for row in self.rows])

    def plot(self) -> "Figure":
        """Each row's claimed value against the bounds that its answer proves."""
        from convex_apps.core.figures import claims, figure_of, panels

        with panels() as (ax,):
            claims(self.rows, ax)
        return figure_of(ax)

    def __repr__(self) -> str:
        return self.table().to_text()

    def _repr_html_(self) -> str:
        return self.table().to_html()


@options(
    tol=TOL,
    time_limit=TIME_LIMIT,
    seed=SEED,
    plain=Flag("Add rows for plain CVXPY: the problem in the user's units, at the solver's default settings."),
)
def compare(
    model: Model[Any, Any, Any],
    solvers: Sequence[str] | None = None,
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    seed: int = 0,
    plain: bool = False,
) -> Comparison:
    """Solve with each solver, by default Clarabel, SCS and our own. `time_limit` is for each row."""
    if not isinstance(model, Model):
        raise InputError(f"compare takes a model, such as ca.MaxCut(graph), not {type(model).__name__}.")
    solvers = [solvers] if isinstance(solvers, str) else solvers or ("CLARABEL", "SCS", *model.engines)
    rows = []
    for solver in [dispatch.solver_name(model, solver) for solver in solvers]:
        own = solver in ("auto", *model.engines)
        for form in ("auto",) if own else sorted(model._forms(), reverse=True):
            for raw in (False, True) if plain and not own else (False,):
                rows.append(_row(model, solver, form, raw, tol, time_limit, seed))
    return Comparison(tuple(rows))


def _row(
    model: Model[Any, Any, Any],
    solver: str,
    form: str,
    plain: bool,
    tol: float,
    limit: float | None,
    seed: int,
) -> Row:
    names = (f"{solver} (plain)" if plain else solver, "both" if form == "auto" else form)
    run = dispatch.start(model, tol, seed=seed, time_limit=limit)
    try:
        dispatch.attempt(model, run, solver, form, plain=plain)
    except TooLargeError:
        return Row(*names, "too large")
    except InputError:
        return Row(*names, "not applicable")
    result = dispatch.finish(model, run)
    proof = result.certificate
    if proof.optimal and result.solver.startswith(f"{solver}+"):
        names = (result.solver, names[1])
    status, claimed = run.claims[-1] if run.claims else ("", math.nan)
    return Row(*names, status, claimed, proof.lower, proof.upper, proof.gap, proof.optimal, run.seconds)
