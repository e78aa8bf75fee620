"""Graph formats whose nodes are numbered from 1 under a header of counts: Gset, DIMACS and METIS."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convex_apps.core.errors import InputError
from convex_apps.core.types import Floats, Ints

MOST_NODES = 50_000_000

Line = tuple[int, str]  # its number in the file, and its text


class Arcs(NamedTuple):
    n: int
    tails: Ints
    heads: Ints
    weights: Floats
    node_weights: Floats | None = None


def require_nodes(count: int) -> None:
    if count > MOST_NODES:
        raise InputError(f"It claims {count:,} nodes, above the limit of {MOST_NODES:,}.")


def content_lines(text: str, comments: str = "#%") -> list[Line]:
    """Numbered lines without comments and empty ones. A spreadsheet's separators count as blanks."""
    lines = enumerate(map(str.strip, re.sub('[;,"]', " ", text).split("\n")), 1)
    return [(number, line) for number, line in lines if line and line[0] not in comments]


def parse_gset(text: str) -> Arcs:
    """`n m`, then m lines `i j weight`."""
    header, *body = content_lines(text) or [(1, "")]
    n, m = _counts(header, header[1].split(), 2, "nodes edges")
    _require_count(header, m, len(body), "edges")
    return _arcs(n, body)


def parse_dimacs(text: str) -> Arcs:
    """`p edge n m`, then lines `e i j [weight]` and `n i weight`."""
    parts: dict[str, list[Line]] = {"p": [], "e": [], "n": []}
    for number, line in content_lines(text, "cC#%"):
        tag = {"a": "e", "v": "n"}.get(line[0].lower(), line[0].lower())
        if tag not in parts or not line[1:2].isspace():
            raise InputError(f"Line {number} starts with none of DIMACS's letters c, p, e and n.")
        parts[tag].append((number, line[1:]))
    if len(parts["p"]) != 1:
        raise InputError(f"It needs one line `p edge NODES EDGES`, and has {len(parts['p'])}.")
    header = parts["p"][0]
    n, m = _counts(header, header[1].split()[1:], 2, "p edge nodes edges")
    arcs = _arcs(n, parts["e"])
    if len(parts["e"]) != 2 * m or not mirrored(arcs.tails, arcs.heads, arcs.weights):
        _require_count(header, m, len(parts["e"]), "edges")
    if not parts["n"]:
        return arcs
    table = _numbers(parts["n"], (2,))
    nodes = _nodes(table[:, :1], n, parts["n"])[:, 0]
    if (repeats := np.bincount(nodes) > 1).any():
        raise InputError(f"Node {repeats.argmax() + 1} has more than one weight.")
    weights = np.ones(n)
    weights[nodes] = table[:, 1]
    return arcs._replace(node_weights=weights)


def parse_metis(text: str) -> Arcs:
    """`n m [format [weights per node]]`, then a line for each node: its size and weight, and its neighbours."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if not line.lstrip().startswith("%")]
    start = next((k for k, (_, line) in enumerate(lines) if line.strip()), 0)
    header, *body = lines[start:] or [(1, "")]
    words = header[1].split()
    n, m, code, per_node = _counts(header, words + ["0", "1"][max(len(words) - 2, 0) :], 4, "nodes edges [format]")
    if code not in (0, 1, 10, 11, 100, 101, 110, 111) or per_node > 1:
        raise InputError(f"Line {header[0]} has a format other than 0 to 111 in binary, with one weight a node.")
    while len(body) > n and not body[-1][1].strip():
        body.pop()
    _require_count(header, n, len(body), "nodes")
    sized, weighted, step = code // 100, code // 10 % 10, 1 + code % 10
    arcs, node_weights = [], []
    for node, (number, line) in enumerate(body, 1):
        words = line.split()[sized:]
        if len(words) < weighted or (len(words) - weighted) % step:
            raise InputError(f"Line {number} lacks a weight that the header's format {code} promises.")
        node_weights += [(number, word) for word in words[:weighted]]
        arcs += [(number, f"{node} {' '.join(words[k : k + step])}") for k in range(weighted, len(words), step)]
    found = _arcs(n, arcs)
    if not mirrored(found.tails, found.heads, found.weights):
        raise InputError("METIS lists each edge at both of its ends, with one weight, and this file does not.")
    _require_count(header, m, len(arcs) // 2, "edges")
    return found._replace(node_weights=_numbers(node_weights, (1,))[:, 0] if weighted else None)


def mirrored(tails: Ints, heads: Ints, weights: Floats) -> bool:
    """Whether each arc comes with its opposite, at the same weight."""
    if np.count_nonzero(tails < heads) != np.count_nonzero(tails > heads):
        return False
    forth, back = np.lexsort((weights, heads, tails)), np.lexsort((weights, tails, heads))
    return all(np.array_equal(a[forth], b[back]) for a, b in ((tails, heads), (heads, tails), (weights, weights)))


def _counts(header: Line, words: list[str], size: int, shape: str) -> list[int]:
    if len(words) != size or not all(re.fullmatch(r"[0-9]{1,18}", word) for word in words):
        raise InputError(f"Line {header[0]} should be the header `{shape}`.")
    require_nodes(int(words[0]))
    return [int(word) for word in words]


def _require_count(header: Line, claimed: int, found: int, what: str) -> None:
    if claimed != found:
        hint = " Is it cut short?" if found < claimed else ""
        raise InputError(f"The header on line {header[0]} promises {claimed:,} {what}, but there are {found:,}.{hint}")


def _arcs(n: int, lines: Sequence[Line]) -> Arcs:
    table = _numbers(lines, (2, 3))
    ends = _nodes(table[:, :2], n, lines)
    return Arcs(
        n, ends[:, 0].copy(), ends[:, 1].copy(), table[:, 2].copy() if table.shape[1] > 2 else np.ones(len(ends))
    )


def _nodes(table: Floats, n: int, lines: Sequence[Line]) -> Ints:
    if (wrong := ((table < 1) | (table > n) | (table != np.floor(table))).any(axis=1)).any():
        raise InputError(f"Line {lines[wrong.argmax()][0]} names a node that is not a whole number from 1 to {n:,}.")
    return table.astype(np.int64) - 1


def _numbers(lines: Sequence[Line], widths: tuple[int, ...]) -> Floats:
    """Rows of finite numbers, all of the same one of these widths."""
    if not lines:
        return np.zeros((0, widths[0]))
    width = len(lines[0][1].split())
    width = width if width in widths else widths[-1]

    def parse(some: Sequence[Line]) -> Floats | None:
        try:
            table = np.loadtxt([line for _, line in some], ndmin=2, comments=None)
        except ValueError:
            return None
        return table if table.shape == (len(some), width) and np.isfinite(table).all() else None

    if (table := parse(lines)) is not None:
        return table
    while len(lines) > 1:
        half = len(lines) // 2
        lines = lines[:half] if parse(lines[:half]) is None else lines[half:]
    raise InputError(f"Line {lines[0][0]} should hold {width} finite numbers, not {lines[0][1].strip()[:60]!r}.")
