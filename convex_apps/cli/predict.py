"""`convex-apps predict`: a saved classifier on new rows."""

import argparse
from pathlib import Path

from convex_apps.classification.result import ClassifierResult
from convex_apps.cli import flags, outputs
from convex_apps.core.errors import InputError
from convex_apps.core.lazy import pd
from convex_apps.core.options import declared_options
from convex_apps.core.saving import load_result
from convex_apps.io.tables import read_like


def declare(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="A classifier from `solve --out`.")
    parser.add_argument("data", type=Path, metavar="DATAFILE", help="The rows to classify, with or without labels.")
    parser.add_argument("--out", type=Path, metavar="FILE", help="Write the CSV here, not to standard output.")
    flags.add_options(parser, "reader", declared_options(read_like))


def run(arguments: argparse.Namespace) -> int:
    outputs.require_writable([arguments.out], [arguments.result, arguments.data])
    result = load_result(arguments.result)
    if not isinstance(result, ClassifierResult):
        raise InputError(f"{arguments.result} is not a classifier, so it cannot predict.")
    X = read_like(arguments.data, result.data.features, result.data.X.shape[1], **flags.given(arguments, "reader"))
    scores = result.decision_function(X)
    rows = pd.RangeIndex(len(scores), name="row")
    table = pd.DataFrame({"label": result.classes[(scores > 0).astype(int)], "score": scores}, index=rows)
    outputs.write_text(outputs.as_csv(table), arguments.out)
    return 0
