"""Model files: a kind, its data and its options, in TOML. Reading one runs no code."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.lazy import resolve
from convex_apps.core.model import Model
from convex_apps.core.options import declared_options
from convex_apps.io.generators import generate
from convex_apps.io.inputs import INPUTS, Declared, Request
from convex_apps.io.source import PathLike, read_text, reading
from convex_apps.registry import KINDS

# The keys that every kind has, with their types.
COMMON: dict[str, Any] = {
    "kind": str,
    "data": str | dict,
    "title": str,
    "description": str,
    "solve": dict,
    "gallery": dict,
}


def keys_of(kind: str) -> Declared:
    """The options of this kind, with their defaults."""
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    return INPUTS[KINDS[kind].reads].keys(resolve(KINDS[kind].builder))


@dataclass(frozen=True)
class ModelFile:
    """What a model file says. The command line makes one from its arguments, too."""

    kind: str
    data: str | dict[str, Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    description: str = ""
    solve: Mapping[str, Any] = field(default_factory=dict)
    gallery: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()

    def __post_init__(self) -> None:
        _check("key", self.settings, keys_of(self.kind), *COMMON)
        _check("key of [solve]", self.solve, declared_options(Model.solve))

    @classmethod
    def read(cls, path: PathLike) -> "ModelFile":
        with reading(path):
            try:
                entries = tomllib.loads(read_text(path))
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                raise InputError(f"It is not valid TOML: {error}.") from None
            common = {key: entries.pop(key) for key in COMMON if key in entries}
            for key, value in common.items():
                if not isinstance(value, COMMON[key]):
                    shape = {str: "text in quotes", dict: "a table"}.get(COMMON[key], "a file's name or a table")
                    raise InputError(f"{key} must be {shape}, not {value!r}.")
            for key, example in (("kind", " or ".join(map(repr, KINDS))), ("data", "a file's name or a table")):
                if key not in common:
                    raise InputError(f"It needs the key `{key}`: {example}.")
            return cls(**common, settings=entries, folder=Path(path).parent)

    def files(self) -> list[Path]:
        """The data files that it names."""
        names = (self.data, self.settings.get("demands"))
        return [self.folder / name for name in names if isinstance(name, str) and name != "all"]

    def anchored(self) -> "ModelFile":
        """The same, for a process that runs in another folder."""
        return replace(self, folder=self.folder.absolute())

    def build(self) -> Model[Any, Any, Any]:
        data: Any = self.folder / self.data if isinstance(self.data, str) else self.data
        if isinstance(data, dict) and "graph" in data:
            raise unknown("key of data", "graph", ("edges", "links", "graph6", "generator"))
        if isinstance(data, dict) and "generator" in data:
            data = generate(**data)
        kind = KINDS[self.kind]
        model: Model[Any, Any, Any] = INPUTS[kind.reads].build(
            Request(resolve(kind.builder), data, dict(self.settings), self.folder)
        )
        return model


def load(path: PathLike) -> Model[Any, Any, Any]:
    """The model that a TOML file describes."""
    described = ModelFile.read(path)
    with reading(path):
        return described.build()


def _check(what: str, given: Mapping[str, Any], declared: Declared, *others: str) -> None:
    for name, value in given.items():
        if name not in declared:
            raise unknown(what, name, [*declared, *others])
        declared[name][0].check(name, value)
