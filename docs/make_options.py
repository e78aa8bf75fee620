"""Write docs/options.md from the declared options: `python -m docs.make_options`."""

from pathlib import Path

from convex_apps.core.model import Model
from convex_apps.core.options import declared_options
from convex_apps.core.tables import markdown_safe
from convex_apps.io.generators import GENERATORS
from convex_apps.io.modelfile import keys_of
from convex_apps.registry import KINDS

PAGE = Path(__file__).with_name("options.md")
HEAD = """# Options

Each option has one name as a keyword in Python, a key of a [model file](model-files.md) and a flag of the
[command line](command-line.md), where `_` becomes `-`. `python -m docs.make_options` writes this page."""


def table(declared):
    lines = ["| option | default | values | meaning |", "|---|---|---|---|"]
    for name, (option, default) in declared.items():
        shown = "" if default in (None, ()) else f"`{str(default).lower()}`"
        meaning = "`".join(p if k % 2 else p.replace("|", r"\|") for k, p in enumerate(option.help.split("`")))
        lines.append(f"| `{name}` | {shown} | {markdown_safe(option.expected())} | {meaning} |")
    return "\n".join(lines)


def page():
    parts = [HEAD, "## Solving", table(declared_options(Model.solve))]
    for kind in KINDS:
        parts += [f"## {kind}", table(keys_of(kind))]
    rows = ["| generator | data | options, with their defaults |", "|---|---|---|"]
    for name, function in GENERATORS.items():
        defaults = ", ".join(f"`{key} = {default!r}`" for key, (_, default) in declared_options(function).items())
        rows.append(f"| `{name}` | {function.__doc__} | {defaults} |")
    return "\n\n".join([*parts, "## Generators", "\n".join(rows)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
