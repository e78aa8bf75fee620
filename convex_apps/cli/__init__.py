"""The command line. Each command is a module with `declare(parser, words)` and `run(arguments) -> exit code`.

Only the chosen command's module is imported, so that `--help` answers at once.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from convex_apps import __version__
from convex_apps.core.errors import InputError, NotOptimalWarning, WitnessedError, unknown

COMMANDS = {
    "solve": "solve a model file, or a data file as a given kind of model",
    "compare": "show each solver's claimed value beside the proved bounds",
    "verify": "check a saved result again, with the certifier alone",
    "predict": "classify new rows with a saved classifier",
    "gallery": "solve a folder of model files and write them up as a site",
}
EXIT = {"optimal": 0, "failed": 1, "bad input": 2, "not closed": 3, "infeasible": 4, "unbounded": 4, "interrupted": 130}
EXIT_HELP = "exit codes: 0 optimal, 1 not verified, 2 bad input, 3 gap not closed, 4 infeasible or unbounded"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", NotOptimalWarning)
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            code = _run(words)
            sys.stdout.flush()
            return code
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return EXIT["bad input"]
    except (InputError, WitnessedError) as error:
        complain(str(error))
        return EXIT["bad input" if isinstance(error, InputError) else "infeasible"]
    except KeyboardInterrupt:
        complain("interrupted")
        return EXIT["interrupted"]


def complain(message: str) -> None:
    print(f"convex-apps: {message}", file=sys.stderr)


def _run(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        description = "Convex models whose answers come with proved bounds."
        parser = argparse.ArgumentParser("convex-apps", description=description, epilog=EXIT_HELP)
        parser.add_argument("--version", action="version", version=f"convex-apps {__version__}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, purpose in COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(words or ["--help"])
        parser.error("the command comes first")
    name, *words = words
    command = import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(f"convex-apps {name}", description=COMMANDS[name], epilog=EXIT_HELP)
    parser.allow_abbrev = False
    command.declare(parser, words)
    arguments, extra = parser.parse_known_intermixed_args(words)
    if extra:
        raise unknown("argument", extra[0].split("=")[0], parser._option_string_actions)
    return int(command.run(arguments))
