"""`convex-apps solve`: one model in full, or many as a table."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from convex_apps.cli import EXIT, complain, flags, outputs
from convex_apps.core.errors import InputError, Interrupted, WitnessedError, unknown
from convex_apps.core.model import Model
from convex_apps.core.options import declared_options
from convex_apps.core.result import Result
from convex_apps.io.modelfile import ModelFile
from convex_apps.sweep import JOBS, Outcome, Sweep, solve_many


def declare(parser: argparse.ArgumentParser, words: list[str]) -> None:
    flags.add_models(parser, words)
    flags.add_options(parser, "solver", declared_options(Model.solve))
    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="RESULT", help="Save the result; for several models, into this folder.")
    add("--csv", type=Path, metavar="FILE", help="Write the answer; for several models, their table.")
    add("--plot", type=Path, metavar="FILE", help=f"Draw the result ({', '.join(outputs.FIGURE_FORMATS)}).")
    add("--view", action="append", default=[], help="What to draw, in place of the usual views. It may be repeated.")
    add("--json", action="store_true", help="Print one JSON object in place of the summary.")
    add("--progress", action=argparse.BooleanOptionalAction, help="Show the gap closing. Default: on a terminal.")
    add("--round", action=argparse.BooleanOptionalAction, default=True, help="Round a graph's relaxation.")
    add("--round-time", type=float, metavar="SECONDS", help="Search this long for a better cut or set.")
    add = parser.add_argument_group("several models").add_argument
    add("--sweep", action="append", default=[], metavar="KEY=A,B,C", help="Solve for each value of an option.")
    add("--jobs", type=int, help=JOBS.help)
    add("--scheduler", metavar="ADDRESS", help="Solve on the Dask cluster at this address.")


def run(arguments: argparse.Namespace) -> int:
    models = flags.described(arguments, arguments.sweep)
    inputs = [*arguments.models, *(path for m in models.values() if isinstance(m, ModelFile) for path in m.files())]
    if len(models) == 1 and not arguments.scheduler:
        outputs.require_writable([arguments.out, arguments.csv, arguments.plot], inputs)
        return _one(flags.single(models), arguments)
    outputs.require_writable([arguments.csv], inputs)
    return _many(models, arguments)


def _one(described: ModelFile, arguments: argparse.Namespace) -> int:
    if arguments.plot:
        outputs.figure_format(arguments.plot)
    model, settings = described.build(), {**described.solve, **flags.given(arguments, "solver")}
    for view in arguments.view:
        if view not in (views := [*model.result_type.views, "history"]):
            raise unknown("view", view, views)
    progress = sys.stderr.isatty() if arguments.progress is None else arguments.progress
    try:
        result, code = model.solve(progress=progress, **settings), None
    except Interrupted as interrupt:
        complain("interrupted; this is the best answer so far")
        result, code = interrupt.result, EXIT["interrupted"]
    except WitnessedError as error:
        if arguments.json:
            outputs.print_json(Outcome("", error=error).fields())
        raise
    if arguments.out:
        result.save(arguments.out)
    rounding = None
    if arguments.round and hasattr(result, "round"):
        hurried = code is not None or ("time_limit" in settings and not result.optimal)
        seconds = 0.0 if hurried and arguments.round_time is None else arguments.round_time
        rounding = result.round(time_limit=seconds, seed=settings.get("seed", 0))
    if arguments.json:
        outputs.print_json({"kind": described.kind} | _report(result, rounding))
    else:
        print(result, *filter(None, [rounding]), sep="\n")
    if arguments.csv:
        outputs.write_text(outputs.as_csv((rounding or result).table()), arguments.csv)
    if arguments.plot:
        outputs.write_figure(result, arguments.view, arguments.plot)
    return code or EXIT[Outcome("", result).status]


def _report(result: Result[Any, Any], rounding: Any) -> dict[str, Any]:
    proof = result.certificate
    report = Outcome("", result).fields()
    report |= {"primal_value": result.primal_value, "dual_value": result.dual_value}
    report |= {name: getattr(proof, name) for name in ("tol", "method", "residuals", "assumptions", "unmet")}
    if rounding is not None:
        nodes = [node for node in rounding.all_nodes if node in rounding.nodes]
        report["rounding"] = {name: getattr(rounding, name) for name in ("value", "upper", "optimal")} | {
            "nodes": nodes
        }
    return report


def _many(models: dict[str, ModelFile | InputError], arguments: argparse.Namespace) -> int:
    if arguments.plot:
        raise InputError("--plot draws one model; solve them one at a time, or use `convex-apps gallery`.")
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    readable = {name: model.anchored() for name, model in models.items() if isinstance(model, ModelFile)}
    try:
        solved, code = _sweep(readable, arguments), None
    except Interrupted as interrupt:
        solved, code = interrupt.result, EXIT["interrupted"]
    outcomes = {name: Outcome(name, error=model) for name, model in models.items() if isinstance(model, InputError)}
    outcomes |= {str(outcome.name): outcome for outcome in solved}
    sweep = Sweep(tuple(outcomes[name] for name in models if name in outcomes))
    for number, outcome in enumerate(sweep, 1):
        if arguments.out and outcome.result is not None:
            stem = re.sub(r"[^\w.=-]+", "-", Path(str(outcome.name)).name)[:200]
            outcome.result.save(arguments.out / f"{number}-{stem}.result")
    if arguments.csv:
        outputs.write_text(outputs.as_csv(sweep.to_frame()), arguments.csv)
    if arguments.json:
        rows = [{"model": outcome.name} | outcome.fields() for outcome in sweep]
        outputs.print_json({"optimal": code is None and all(row["optimal"] for row in rows), "models": rows})
    else:
        print(sweep)
    statuses = {outcome.status for outcome in sweep}
    gravest = ("failed", "bad input", "infeasible", "unbounded", "not closed")
    return code or next((EXIT[status] for status in gravest if status in statuses), 0)


def _sweep(models: dict[str, ModelFile], arguments: argparse.Namespace) -> Sweep:
    settings = flags.given(arguments, "solver") | {"jobs": arguments.jobs}
    if not arguments.scheduler:
        return solve_many(models, **settings)
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; install this package with its extra "dask".') from None
    from joblib import parallel_config

    with Client(arguments.scheduler), parallel_config(backend="dask"):
        return solve_many(models, **settings)
