"""A table of text, written for a terminal, a page, a paper or a spreadsheet. Its cells stay text."""

import csv
import html
import io
import re
from dataclasses import dataclass

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-?inf")


def spreadsheet_safe(cell: object) -> object:
    """A cell that no spreadsheet runs as a formula: text that starts like one gets a leading apostrophe."""
    formula = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula and not _NUMBER.fullmatch(str(cell)) else cell


def markdown_safe(cell: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", html.escape(" ".join(cell.split()), quote=False))


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def to_text(self) -> str:
        lines = (self.header, *self.rows)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def to_markdown(self) -> str:
        lines = (self.header, ("---",) * len(self.header), *self.rows)
        return "\n".join(f"| {' | '.join(map(markdown_safe, line))} |" for line in lines)

    def to_csv(self) -> str:
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(map(spreadsheet_safe, r) for r in (self.header, *self.rows))
        return out.getvalue()

    def to_latex(self) -> str:
        escapes = str.maketrans(_LATEX)
        head, *body = (" & ".join(c.translate(escapes) for c in r) + r" \\" for r in (self.header, *self.rows))
        return "\n".join([rf"\begin{{tabular}}{{{'l' * len(self.header)}}}", head, r"\hline", *body, r"\end{tabular}"])

    def to_html(self) -> str:
        def row(cells: tuple[str, ...], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

        body = "".join(row(cells, "td") for cells in self.rows)
        return f"<table>\n<thead>{row(self.header, 'th')}</thead>\n<tbody>\n{body}</tbody>\n</table>"
