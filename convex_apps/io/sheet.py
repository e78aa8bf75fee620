"""A table as people save it: CSV, TSV, blank-separated or xlsx. Errors name the line and the column."""

import io
import re
import zipfile
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from convex_apps.core.errors import InputError, unknown
from convex_apps.core.text import some
from convex_apps.core.types import Floats
from convex_apps.io import layout
from convex_apps.io.source import PathLike, read_bytes, read_text, require_size, suffix

# "NA" and "-" are left out: they are also a region and a class label.
MISSING = ("", "?", "n/a", "#n/a", "nan", "null")
COMMENT = re.compile(r"^[ \t]*(?:[#%](?:[ \t].*)?|[#%]{2}.*|sep=.)$", re.MULTILINE)
THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"


@dataclass(frozen=True)
class Sheet:
    """`cells` is indexed by line number. Its columns have the header's names, or "column 1" and so on."""

    cells: pd.DataFrame
    has_header: bool

    def find(self, *names: str) -> str | None:
        """The first column that has one of these names, in any letter case and spacing."""
        columns = {simplified(column): column for column in reversed(self.cells.columns)}
        return next((columns[simplified(name)] for name in names if simplified(name) in columns), None)

    def column(self, which: str | int) -> str:
        """The column with this name, or at this place: from 1, or from -1 at the end."""
        columns = list(self.cells.columns)
        if (found := which if which in columns else self.find(str(which))) is not None:
            return str(found)
        if re.fullmatch(r"-?\d{1,9}", str(which)) and 0 < abs(place := int(which)) <= len(columns):
            return str(columns[place - (place > 0)])
        raise unknown("column", which, columns)

    def missing(self, column: str) -> pd.Series:
        cells = self.cells[column]
        if cells.dtype.kind in "fiu":
            return cells.isna()
        blanks = (*MISSING, "na", "-") if self.is_numeric(column) else MISSING
        return cells.isna() | cells.isin([cell for cell in cells.dropna().unique() if cell.lower() in blanks])

    def is_numeric(self, column: str) -> bool:
        """Whether most cells start like numbers. The others are then errors, not categories."""
        cells = self.cells[column].dropna()
        if cells.dtype.kind in "fiu":
            return True
        cells = cells.iloc[:: len(cells) // 1000 + 1]
        cells = cells[~cells.str.lower().isin([*MISSING, "na"])]
        units = cells.str.extract(r"^[-+]?\d[\d.,]*\s?([^\W\d][\w/]*)$")[0]
        if units.notna().all() and units.nunique() == 1 and cells.nunique() > 2:
            return True  # measurements with their unit
        return bool(
            cells.str.fullmatch(r"[-+\N{MINUS SIGN}$€£(]*[\d.,'\s]*\d[.,]?(?:[eE][-+]?\d+)?[\s%€)]*").mean() > 0.5
        )

    def texts(self, column: str) -> pd.Series:
        self._refuse(column, self.missing(column), "has no value; fill it in or remove the row")
        return self.cells[column]

    def numbers(self, column: str, *, blanks: bool = False) -> Floats:
        """The column as finite floats. With `blanks`, an empty cell gives NaN."""
        cells = self.cells[column].mask(self.missing(column)) if blanks else self.texts(column)
        if cells.dtype.kind not in "fiu":
            commas = cells[cells.str.contains(",", regex=False, na=False)]
            if len(commas) and (commas.str.fullmatch(THOUSANDS).all() or cells.str.contains(".", regex=False).any()):
                self._refuse(column, commas.notna(), "has a comma that may mark decimals or thousands; use a point")
            cells = cells.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
            self._refuse(column, cells.str.fullmatch(layout.NUMBER.pattern).eq(False), "is not a plain number")
        values: Floats = cells.to_numpy(dtype=float, na_value=np.nan)
        self._refuse(column, pd.Series(np.isinf(values), cells.index), "is not a finite number")
        return values

    def _refuse(self, column: str, wrong: pd.Series, why: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            cell = self.cells.at[line, column]
            shown = "the cell" if pd.isna(cell) else repr(str(cell))
            place = column if not self.has_header else f"column {column!r}"
            raise InputError(f"Line {line}, {place}: {shown} {why}.")


def simplified(name: Hashable) -> str:
    return re.sub(r"[\s_]+", "", str(name)).lower()


def read_sheet(
    path: PathLike,
    header: bool | layout.HeaderTest | None = None,
    sheet: str | None = None,
    *,
    verbatim: bool = False,
) -> Sheet:
    """`header` is a decision, a test of the first row, or None to tell from the cells.

    With `verbatim` every cell stays text, as names must; otherwise columns of plain numbers are parsed at once.
    """
    text = _workbook_as_text(path, sheet) if suffix(path) in (".xlsx", ".xlsm") else read_text(path)
    text = COMMENT.sub("", text) if any(mark in text for mark in ("#", "%", "sep=")) else text
    found, content = layout.sniff(text, header if callable(header) else lambda row: header is True), text.encode()
    del text
    top = _parse(content, found, found.skipped, True, layout.SAMPLE_LINES)
    first = top.iloc[0].fillna("").tolist()
    has_header = header(first) if callable(header) else _has_header(top) if header is None else header
    cells = _parse(content, found, found.skipped + has_header, verbatim)
    if cells.empty:
        raise InputError("It has a header but no rows.")
    width = max(found.width, max(k + 1 for k, cell in enumerate(first) if cell) if has_header else 0)
    if (excess := cells.iloc[:, width:].notna().any(axis=1)).any():
        raise InputError(f"Line {excess.idxmax()} has more than the {width} cells that the other rows have.")
    names = [name if has_header and name else f"column {k + 1}" for k, name in enumerate(first)]
    if len(set(names)) < len(names):
        raise InputError(f"The header repeats {some({name for name in names if names.count(name) > 1})}.")
    cells.columns = names
    # Margins of empty cells are not columns, and neither are the unnamed row labels that pandas and R write.
    kept = [name for name, cell in zip(names, first, strict=True) if cell or cells[name].notna().any()]
    if has_header and not first[0] and names[0] in kept and cells[names[0]].is_unique:
        kept.remove(names[0])
    if has_header and width > max(k + 1 for k, cell in enumerate(first) if cell):
        raise InputError(f"The header on line {found.skipped + 1} has fewer names than the rows have cells.")
    return Sheet(cells[kept], bool(has_header))


def _parse(content: bytes, found: layout.Layout, skip: int, verbatim: bool, rows: int | None = None) -> pd.DataFrame:
    lines = io.BytesIO(content)
    for _ in range(skip):
        lines.readline()
    try:
        cells = pd.read_csv(
            lines,
            sep=r"\s+" if found.separator == " " else found.separator,
            names=range(found.widest),
            index_col=False,
            nrows=rows,
            dtype=str if verbatim else None,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError as error:
        message = re.sub(r"(line|row) (\d+)", lambda m: f"line {int(m[2]) + skip + (m[1] == 'row')}", str(error))
        raise InputError(f"Its rows are uneven or cut short: {message.split('error: ')[-1].strip()}.") from None
    cells.index += skip + 1
    for column in cells.columns[[dtype.kind not in "fiu" for dtype in cells.dtypes]]:
        stripped = cells[column].map(lambda cell: str(cell).strip() or None, na_action="ignore")
        cells[column] = stripped.astype(object)
    return cells.dropna(how="all")


def _has_header(top: pd.DataFrame) -> bool:
    first = top.iloc[0].dropna()
    body = Sheet(top.iloc[1:], False)
    numbers = [cell for cell in first if layout.is_number(cell)]
    words = [column for column, cell in first.items() if not layout.is_number(cell) and cell.lower() not in MISSING]
    from_zero, from_one = ([str(k + start) for k in range(len(numbers))] for start in (0, 1))
    if len(numbers) > 2 and numbers in (from_zero, from_one):  # numbered columns, if the rest is unlike them
        return bool(words) or (numbers == from_zero and not body.cells.stack().dropna().str.isdigit().all())
    if any(body.is_numeric(column) for column in words):
        return len(words) >= len(numbers)
    return not numbers and not any((body.cells[column] == first[column]).any() for column in words)


def _workbook_as_text(path: PathLike, sheet: str | None) -> str:
    content = io.BytesIO(read_bytes(path))
    try:
        require_size(10 * sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
        sheets = pd.read_excel(content, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, TypeError) as error:
        raise InputError(f"It is not an xlsx workbook, or is damaged ({error}).") from None
    filled = [name for name, cells in sheets.items() if not cells.empty] or list(sheets)[:1]
    if sheet is None and len(filled) > 1:
        raise InputError(f"It has the sheets {some(filled)}; choose one with the option `sheet`.")
    if sheet is not None and str(sheet) not in sheets:
        raise unknown("sheet", sheet, sheets)
    cells = sheets[filled[0] if sheet is None else str(sheet)].replace(r"\s*[\r\n]\s*", " ", regex=True)
    return str(cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n"))
