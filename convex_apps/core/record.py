"""Frozen values that can be compared, fingerprinted and saved, field by field."""

import dataclasses
import datetime
import hashlib
import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from convex_apps.core.errors import InputError


class Record:
    """Base of the frozen dataclasses that make up a result: data, candidates, certificates, kernels.

    The class name and the field names are part of the saved format. Loading calls the constructor, so
    `__post_init__` checks whatever the certifier relies on; anything derived is a `cached_property`.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _types: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("convex_apps."):
            known = Record._types.setdefault(cls.__name__, cls)
            assert known.__module__ == cls.__module__, f"two records are named {cls.__name__}"

    def fingerprint(self) -> str:
        """SHA-256 of the content, the same on every machine."""
        return hashlib.sha256(json.dumps(encode(self, _digest), sort_keys=True).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        try:
            return self is other or self.fingerprint() == other.fingerprint()
        except InputError:  # it holds a user's object, which has no content that we could compare
            return False

    def __hash__(self) -> int:
        return hash(type(self))


def _digest(array: np.ndarray[Any, Any]) -> str:
    width = {"i": "<i8", "u": "<i8", "f": "<f8"}.get(array.dtype.kind, array.dtype.newbyteorder("<"))
    content = np.ascontiguousarray(array, dtype=width)
    return f"{array.shape} {hashlib.sha256(content.tobytes()).hexdigest()}"


# Values that are saved as their text: the type, then how to write and to read it. Subclasses come first.
_TEXTUAL: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "fraction": (Fraction, str, lambda text: Fraction(*map(int, text.split("/")))),
    "decimal": (Decimal, str, Decimal),
}


def encode(value: Any, store: Callable[[np.ndarray[Any, Any]], str]) -> Any:
    """`value` as strict JSON, with each array handed to `store`, which names it."""

    def each(items: Any) -> list[Any]:
        return [encode(item, store) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple | list):
        return each(value)
    if isinstance(value, Record):
        fields = {field.name: encode(getattr(value, field.name), store) for field in dataclasses.fields(value)}
        return {"record": [type(value).__name__, fields]}
    if isinstance(value, np.ndarray):
        return {"objects": each(value.tolist())} if value.dtype.kind in "OT" else {"array": store(value)}
    if sp.issparse(value):
        layout = "csc" if value.format == "csc" else "csr"
        value = value.asformat(layout)
        return {layout: each([value.data, value.indices, value.indptr, value.shape])}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, frozenset):
        return {"set": sorted(each(value), key=json.dumps)}
    if isinstance(value, Mapping):
        return {"mapping": each(value.items())}
    for tag, (kind, write, _) in _TEXTUAL.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    raise InputError(
        f"{value!r} cannot be saved, because loading it would have to run code. Use numbers, text, dates or "
        "tuples of them as names, and built-in kernels and utilities instead of functions."
    )


def decode(tree: Any, fetch: Callable[[str], np.ndarray[Any, Any]]) -> Any:
    """The inverse of `encode`. It builds only arrays, plain values and this package's records."""
    if isinstance(tree, list):
        return tuple(decode(item, fetch) for item in tree)
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "record":
        name, fields = content
        return Record._types[name](**{key: decode(item, fetch) for key, item in fields.items()})
    if tag == "array":
        return fetch(content)
    if tag in _TEXTUAL:
        return _TEXTUAL[tag][2](content)
    items = decode(content, fetch)
    if tag in ("csr", "csc"):
        matrix = (sp.csr_array if tag == "csr" else sp.csc_array)(items[:3], shape=items[3])
        matrix.check_format()
        return matrix
    if tag == "objects":
        return np.fromiter(items, dtype=object, count=len(items))
    return range(*items) if tag == "range" else {"set": frozenset, "mapping": dict}[tag](items)
