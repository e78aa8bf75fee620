"""`convex-apps verify`: check what a saved result claims."""

import argparse
from pathlib import Path

from convex_apps.cli import EXIT, flags, outputs
from convex_apps.core.verification import verify


def declare(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="A file from `solve --out` or `result.save`.")
    model_help = "Check too that the result is about this problem: a model file, or a kind and a data file."
    parser.add_argument("--model", dest="models", nargs="+", metavar="MODEL", help=model_help)
    parser.add_argument("--json", action="store_true", help="Print one JSON object in place of the summary.")
    flags.add_model_options(parser, words)


def run(arguments: argparse.Namespace) -> int:
    checked = verify(arguments.result, flags.single(flags.described(arguments)).build() if arguments.models else None)
    if arguments.json:
        proved = {
            name: getattr(checked.proved, name) for name in ("lower", "upper", "gap", "optimal", "tol", "assumptions")
        }
        outputs.print_json(
            {"verified": checked.ok, "faults": checked.faults, "fingerprint": checked.fingerprint} | proved
        )
    else:
        print(checked)
    return 0 if checked else EXIT["failed"]
