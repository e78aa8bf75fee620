"""Writing the gallery's files: each page as HTML for a browser, and as Markdown for a code host."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from convex_apps.core.errors import InputError
from convex_apps.core.files import atomic
from convex_apps.core.tables import markdown_safe
from convex_apps.gallery import mathematics
from convex_apps.gallery.example import Card, Example
from convex_apps.io.source import read_text

MARK = "<!-- Written by `convex-apps gallery`. Edit the model files, not this. -->"
COPIED_BYTES = 1_000_000  # larger data files stay where they are


def require_ours(out: Path, cards: Sequence[Card]) -> None:
    """Refuse to write over files that an earlier run did not write."""
    for name, same in itertools.groupby(sorted(cards, key=lambda card: card.name.lower()), lambda c: c.name.lower()):
        if len(clash := list(same)) > 1:
            raise InputError(f"{clash[0].path} and {clash[1].path} would share the folder {name}; rename one.")
    pages = [out / "index.html", out / "README.md"]
    foreign = [page for page in pages if page.exists() and not _marked(page)]
    folders = [out / card.name for card in cards]
    foreign += [f for f in folders if f.is_dir() and any(f.iterdir()) and not _marked(f / "index.html")]
    if foreign:
        raise InputError(f"{foreign[0]} is not part of a gallery and would be overwritten; choose another --out.")


def write_example(out: Path, example: Example) -> None:
    card, folder = example.card, out / example.card.name
    folder.mkdir(parents=True, exist_ok=True)
    copied = [path for path in card.model.files() if _beside(path, card)]
    facts = {
        "copied": copied,
        "card": card,
        "example": example,
        "source": read_text(card.path).strip(),
        "statement": mathematics.statement(card.model.kind, example.result.data),
        "proof": example.result.certificate,
        "summary": "\n".join([example.result.summary(timed=False), *map(repr, filter(None, [example.rounding]))]),
    }
    _render("example.html", folder / "index.html", facts)
    _render("example.md", folder / "README.md", facts)
    pictures = {f"{view}.png": png for view, png in example.figures.items()}
    files = {path.name: path.read_bytes() for path in copied}
    files |= {card.path.name: card.path.read_bytes(), "card.png": next(iter(pictures.values())), **pictures}
    for name, content in files.items():
        if name not in ("index.html", "README.md"):
            _write(folder / name, content)
    example.result.save(folder / f"{card.name}.result")


def write_index(out: Path, cards: Sequence[Card]) -> None:
    """It lists those of the cards whose pages exist."""
    sections: dict[str, list[Card]] = {}
    for card in sorted(cards, key=lambda card: (card.order, card.name)):
        if (out / card.name / "card.png").exists():
            sections.setdefault(card.section, []).append(card)
    out.mkdir(parents=True, exist_ok=True)
    _render("index.html", out / "index.html", {"sections": sections})
    _render("index.md", out / "README.md", {"sections": sections})


def _beside(path: Path, card: Card) -> bool:
    return path.parent == card.path.parent and path.stat().st_size <= COPIED_BYTES


def _marked(page: Path) -> bool:
    return page.is_file() and MARK.encode() in page.read_bytes()


def _fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("convex_apps.gallery"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(svg=mathematics.svg, markdown=markdown_safe, fenced=_fenced)
    environment.globals.update(mark=MARK)
    return environment


def _render(template: str, path: Path, facts: dict[str, Any]) -> None:
    _write(path, _environment().get_template(template).render(facts).encode())


def _write(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with atomic(path) as file:
            file.write(content)
