"""Opening a data file, gzipped or not, and naming it in errors."""

import gzip
import os
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from convex_apps.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

MOST_BYTES = 2_500_000_000  # unpacked; a million rows of 100 full-precision numbers take 2 GB


def suffix(path: PathLike) -> str:
    """The file's ending in lower case, before any ".gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of every input error."""
    try:
        yield
    except InputError as error:
        raise type(error)(str(error) if str(error).startswith(f"{path}: ") else f"{path}: {error}") from None


def folded(word: str) -> str:
    """A word without its letter case, spacing and Unicode form. A single letter is a code, and keeps its case."""
    word = " ".join(unicodedata.normalize("NFKC", word).split())
    return word.casefold() if len(word) > 1 else word


def require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"It unpacks to over {MOST_BYTES / 1e9:g} GB, the limit for a file. Pass arrays in Python.")


def read_bytes(path: PathLike) -> bytes:
    try:
        require_size(os.stat(path).st_size)
        if not str(path).lower().endswith(".gz"):
            return Path(path).read_bytes()
        with gzip.open(path) as file:
            pieces = []
            while piece := file.read(1 << 24):
                pieces.append(piece)
                require_size(len(pieces) << 24)
        return b"".join(pieces)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"It cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: PathLike) -> str:
    """The text, with "\\n" ending each line."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not UTF-8 text; save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError("It is not UTF-8 text; save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
