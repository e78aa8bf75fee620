"""Saved results: a ZIP archive of one JSON document and its arrays. docs/saved-results.md gives the format."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from convex_apps.core.errors import InputError
from convex_apps.core.files import atomic
from convex_apps.core.lazy import resolve
from convex_apps.core.memory import require_memory
from convex_apps.core.record import decode, encode
from convex_apps.core.result import Result
from convex_apps.registry import KINDS

FORMAT = "convex-apps result"
VERSION = 1
DOCUMENT = "result.json"

# What decoding a damaged file can raise, from the archive up to a record's own checks.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError)
DAMAGE_OR_EXCESS = (*DAMAGE, ArithmeticError, MemoryError, RuntimeError)


def save(result: Result[Any, Any], path: str | os.PathLike[str]) -> None:
    arrays: dict[str, np.ndarray[Any, Any]] = {}

    def store(array: np.ndarray[Any, Any]) -> str:
        name = f"{len(arrays)}.npy"
        arrays[name] = array
        return name

    application = type(result).__module__.split(".")[1]
    document = {"format": FORMAT, "version": VERSION, "application": application, "result": encode(result, store)}
    with atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal results give equal files.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_result(path: str | os.PathLike[str]) -> Result[Any, Any]:
    """The result as it was saved. This runs no code from the file, and checks no claim: `verify` does that."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except DAMAGE_OR_EXCESS as error:
            raise InputError(f"{path} is not a saved result, or is damaged ({error}).") from None


def _read(archive: zipfile.ZipFile) -> Result[Any, Any]:
    size = sum(member.file_size for member in archive.infolist()) + 20 * archive.getinfo(DOCUMENT).file_size
    require_memory(size, "This result", "Open it on a larger machine.")
    document = json.loads(archive.read(DOCUMENT))
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}")
    if document["version"] != VERSION:
        raise InputError(f"Format version {document['version']} is newer than this release; upgrade convex-apps.")
    for kind in KINDS.values():
        if kind.builder.startswith(document["application"] + "."):
            resolve(kind.builder)  # importing an application makes its records known
    unread = set(archive.namelist())

    def fetch(name: str) -> np.ndarray[Any, Any]:
        unread.remove(name)  # each array is read once, which keeps memory within the size checked above
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
        if array.dtype.kind not in "biufUSMm":
            raise TypeError(f"{name} holds {array.dtype}")
        return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array  # as every proof assumes

    result = decode(document["result"], fetch)
    if not isinstance(result, Result):
        raise TypeError("it holds no result")
    return result
