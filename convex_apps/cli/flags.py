"""Flags from declared options, and the models that a command's arguments describe."""

import argparse
import dataclasses
import itertools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.options import Choice, Flag, Option
from convex_apps.io.graphs import FORMATS
from convex_apps.io.modelfile import ModelFile, keys_of
from convex_apps.io.source import read_text, reading, suffix
from convex_apps.registry import KINDS


def value(word: str) -> Any:
    """A flag's value as a model file would read it; a word that is no TOML value is text."""
    try:
        parsed = tomllib.loads(f"value = {word}")["value"]
        return parsed if isinstance(parsed, int | float | str | list | dict) else word
    except (tomllib.TOMLDecodeError, RecursionError):
        return float(word) if word.strip("+-").replace(".", "", 1).isdecimal() and "." in word else word


def add_options(parser: Any, title: str, declared: Mapping[str, tuple[Option, Any]]) -> None:
    """A flag for each option. Those that are given land in the namespace as "title:name"."""
    group = parser.add_argument_group(f"{title} options")
    for name, (option, default) in declared.items():
        shown = f" Default: {default}." if default not in (None, ()) and not isinstance(option, Flag) else ""
        how: dict[str, Any] = {"type": value, "metavar": name.upper()}
        if isinstance(option, Flag):
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(option, Choice):
            how = {"metavar": "|".join(option.choices)}
        elif default == ():
            how |= {"action": "append"}
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", *[f"--{name.lower()}"] * name.isupper()])
        help = (option.help + shown).replace("%", "%%")
        group.add_argument(*flags, dest=f"{title}:{name}", default=argparse.SUPPRESS, help=help, **how)


def given(arguments: argparse.Namespace, title: str) -> dict[str, Any]:
    return {key.split(":")[1]: item for key, item in vars(arguments).items() if key.startswith(f"{title}:")}


def add_models(parser: argparse.ArgumentParser, words: Iterable[str]) -> None:
    """The positional arguments, and the flags of each kind that `words` mention."""
    parser.usage = "%(prog)s MODEL.toml [options]\n       %(prog)s KIND DATAFILE [options]"
    kinds_help = f"model files, or a kind and data files. `KIND --help` lists a kind's options: {', '.join(KINDS)}"
    parser.add_argument("models", nargs="+", metavar="MODEL", help=kinds_help)
    add_model_options(parser, words)


def add_model_options(parser: argparse.ArgumentParser, words: Iterable[str]) -> None:
    kinds = [word for word in words if word in KINDS]
    for word in [] if kinds else words:
        if suffix(word) == ".toml" and Path(word).is_file():
            try:
                kinds.append(ModelFile.read(word).kind)
            except InputError:
                continue  # it is reported when its turn comes
    add_options(parser, "model", {name: key for kind in kinds for name, key in keys_of(kind).items()})


def described(arguments: argparse.Namespace, grids: Iterable[str] = ()) -> dict[str, ModelFile | InputError]:
    """Each model by name, or why its file is unreadable. Flags take precedence over a model file's keys."""
    first, *files = arguments.models
    if first not in KINDS and suffix(first) != ".toml":
        if Path(first).exists():
            raise InputError(f"{first} is not a model file (.toml); put its kind before it: {', '.join(KINDS)}.")
        raise unknown("kind", first, KINDS)
    if first in KINDS and not files:
        raise InputError(f"Give a data file after {first}.")
    flags = given(arguments, "model")
    if isinstance(flags.get("demands"), str) and flags["demands"] != "all":
        flags["demands"] = str(Path(flags["demands"]).absolute())
    axes = [_axis(grid) for grid in grids]
    if len({axis[0][0] for axis in axes}) < len(axes):
        raise InputError("--sweep names one option twice; list all its values at once.")
    models: dict[str, ModelFile | InputError] = {}
    for file in files if first in KINDS else arguments.models:
        try:
            bases = _data_models(first, file) if first in KINDS else {file: ModelFile.read(file)}
        except InputError as error:
            bases, models[file] = {}, error
        for (name, base), point in itertools.product(bases.items(), itertools.product(*axes)):
            name = " ".join([name, *(f"{key}={item}" for key, item in point)])
            try:
                models[name] = dataclasses.replace(base, settings={**base.settings, **flags, **dict(point)})
            except InputError as error:
                models[name] = error
    return models


def single(models: Mapping[str, ModelFile | InputError]) -> ModelFile:
    if len(models) != 1:
        raise InputError(f"This command takes one model, not {len(models)}.")
    (model,) = models.values()
    if isinstance(model, InputError):
        raise model
    return model


def _axis(grid: str) -> list[tuple[str, Any]]:
    name, equals, values = grid.partition("=")
    if not equals:
        raise InputError(f"--sweep takes an option and its values, as in C=0.1,1,10, not {grid!r}.")
    return [(name.replace("-", "_"), value(word)) for word in values.split(",")]


def _data_models(kind: str, file: str) -> dict[str, ModelFile]:
    """One model, or one for each graph of a graph6 collection."""
    if suffix(file) in FORMATS["graph6"]:
        with reading(file):
            lines = read_text(file).split()
        if len(lines) > 1:
            return {f"{file}#{k}": ModelFile(kind, {"graph6": line}) for k, line in enumerate(lines, 1)}
    return {file: ModelFile(kind, file)}
