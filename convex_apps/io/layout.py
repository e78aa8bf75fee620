"""How a text table is laid out: its separator, and the row where it starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from convex_apps.core.errors import InputError

HeaderTest = Callable[[Sequence[str]], bool]

SAMPLE_LINES = 200
SEPARATORS = ("\t", ";", ",", "|", " ")  # the rarer a character is inside cells, the earlier it comes
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    separator: str  # a blank stands for any run of blanks and tabs
    skipped: int  # lines above the table: titles, comments and empty ones
    width: int
    widest: int  # with any trailing separators


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def sniff(text: str, is_header: HeaderTest) -> Layout:
    """`is_header` recognizes a header by its words, which an all-text table needs."""
    lines = enumerate(match[0] for match in re.finditer(r".*\n|.+", text))
    filled = ((number, line) for number, line in lines if re.search(r'[^\s;,|"]', line))
    sample = list(islice(filled, SAMPLE_LINES))
    if not sample:
        raise InputError("It holds no rows.")
    splits = {separator: [_split(line, separator) for _, line in sample] for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda each: _evenness(splits[each]))
    only_numbers = all(is_number(cell) for row in splits[" "][1:] for cell in row)
    even = {len(row) for row in splits[" "]} == {max(map(len, splits["\t"]))}
    if separator == "\t" and only_numbers and even and not re.search(r"[\t\n]\t", text):
        separator = " "  # no cell is empty or holds a blank, and this also reads lines that mix blanks with tabs
    rows = splits[separator]
    width = _usual_width(rows)
    spaced = [after - before > 1 for (before, _), (after, _) in pairwise(sample)] + [False]
    start = next((k for k in range(len(rows)) if not _is_title(rows[k : k + 6], spaced[k], width, is_header)), 0)
    if any("," in cell and is_number(cell) for row in rows[start:] for cell in row):
        edge = f'["\\s{re.escape(separator)}]'
        if grouped := re.search(rf"{edge}(-?[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:{edge}|$)", text):
            line = text.count("\n", 0, grouped.start(1)) + 1
            raise InputError(f"Line {line}: beside decimal commas, {grouped[1]!r} may mean thousands; drop its point.")
    return Layout(separator, sample[start][0], width, max(map(len, rows[start:])))


def _split(line: str, separator: str) -> list[str]:
    line = re.sub(r"[\t\f\v]", " ", line).strip(" \n") if separator == " " else line
    try:
        cells = next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell of absurd length, as under the wrong separator
        return [line]
    return [cell.strip() for cell in cells]


def _length(row: list[str]) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell), default=0)


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(_length, reversed(rows))).most_common(1)[0][0]


def _evenness(rows: list[list[str]]) -> float:
    """How well a separator explains the lines. The last ones count, since titles stand above."""
    rows = rows[len(rows) // 2 :]
    if sum(len(row) > 1 for row in rows) * 2 < len(rows):
        return 0.0
    words = rows[-1][0].split()
    if len(words) > 2 and all(map(is_number, words)):
        return 0.1  # blanks separate the numbers, and this character only some of the columns
    width = _usual_width(rows)
    return 1.0 if sum(_length(row) == width for row in rows) * 2 >= len(rows) else 0.5


def _is_title(rows: list[list[str]], spaced: bool, width: int, is_header: HeaderTest) -> bool:
    """Whether the first of these rows stands above the table. In doubt it is a row, and its faults are reported."""
    row, *following = rows
    filled = [cell for cell in row if cell]
    if not filled or not following or is_number(filled[0]) or _length(row) == width:
        return not filled
    for header, below in pairwise([*following, []]):
        worded = _length(header) == width and not any(map(is_number, header))
        if worded and (any(map(is_number, below)) or is_header(header)):
            return True
    prose = len(filled) == 1 and " " in filled[0]
    return not any(map(is_number, filled[1:2])) and (spaced or prose or all(map(is_number, following[0][:2])))
