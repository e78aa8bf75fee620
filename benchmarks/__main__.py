"""Run benchmark suites and print Markdown tables: `python -m benchmarks [SUITE[.GROUP] ...] --data DIR`.

A suite is a module of `benchmarks/suites/` with `GROUPS`, a mapping from names to functions that take the data
folder and yield rows.
"""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import HEADER


def main():
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, help=f"any of {', '.join(known)}; by default all")
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    arguments = parser.parse_args()
    for choice in arguments.suites:
        suite, _, chosen = choice.partition(".")
        groups = import_module(f"benchmarks.suites.{suite}").GROUPS
        for name in [chosen] if chosen else groups:
            print(f"\n### {suite}.{name}\n\n| {' | '.join(HEADER)} |\n|{' --- |' * len(HEADER)}")
            for row in groups[name](arguments.data):
                print(f"| {' | '.join(row.cells())} |", flush=True)


if __name__ == "__main__":
    main()
