"""`convex-apps compare`: the primal and dual table."""

import argparse
from pathlib import Path

from convex_apps.cli import EXIT, flags, outputs
from convex_apps.core.compare import compare
from convex_apps.core.options import declared_options

STYLES = ("text", "markdown", "csv", "latex")
ENDINGS = {".md": "markdown", ".csv": "csv", ".tex": "latex"}


def declare(parser: argparse.ArgumentParser, words: list[str]) -> None:
    flags.add_models(parser, words)
    flags.add_options(parser, "comparison", declared_options(compare))
    parser.add_argument("--solver", action="append", help="A solver to include. Default: Clarabel, SCS and our own.")
    parser.add_argument("--out", type=Path, metavar="FILE", help="Write the table here, in the style of its ending.")
    styles = parser.add_mutually_exclusive_group()
    for style in STYLES:
        styles.add_argument(f"--{style}", dest="style", action="store_const", const=style, help=f"Write it as {style}.")


def run(arguments: argparse.Namespace) -> int:
    described = flags.single(flags.described(arguments))
    outputs.require_writable([arguments.out], [*arguments.models, *described.files()])
    shared = {name: item for name, item in described.solve.items() if name in declared_options(compare)}
    comparison = compare(described.build(), arguments.solver, **shared | flags.given(arguments, "comparison"))
    style = arguments.style or ENDINGS.get(arguments.out.suffix.lower() if arguments.out else "", "text")
    outputs.write_text(getattr(comparison.table(), f"to_{style}")(), arguments.out)
    return EXIT["optimal" if any(row.optimal for row in comparison) else "not closed"]
