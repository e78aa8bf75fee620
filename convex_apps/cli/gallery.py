"""`convex-apps gallery`: solve model files and write them up as a site."""

import argparse
from pathlib import Path

from convex_apps.cli import EXIT, complain
from convex_apps.core.errors import InputError, WitnessedError, unknown

PACKAGE = Path(__file__).parent.parent


def declare(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("only", nargs="*", metavar="EXAMPLE", help="Regenerate just these, by name or by file.")
    models_help = "The folder of model files. Default: models/ if it has any, else the package's own."
    parser.add_argument("--models", type=Path, metavar="DIR", help=models_help)
    parser.add_argument("--out", type=Path, default=Path("gallery"), metavar="DIR", help="Default: gallery/.")


def run(arguments: argparse.Namespace) -> int:
    import matplotlib

    matplotlib.use("agg")
    matplotlib.rcdefaults()
    from convex_apps.gallery import site
    from convex_apps.gallery.example import Card, solved

    paths, chosen = _choose(arguments.models, arguments.only)
    cards = [Card.read(path) for path in paths]
    site.require_ours(arguments.out, cards)
    codes = []
    for card in (card for card in cards if card.path in chosen):
        try:
            example = solved(card)
        except (InputError, WitnessedError) as error:
            complain(f"{card.name}: {error}")
            codes.append(EXIT["bad input" if isinstance(error, InputError) else "infeasible"])
            continue
        site.write_example(arguments.out, example)
        status = "optimal" if example.result.optimal else "not closed"
        print(f"{card.name:<32} gap {example.result.certificate.gap:.1e}  {status}", flush=True)
        codes.append(EXIT[status])
    site.write_index(arguments.out, cards)
    print(f"Open {arguments.out / 'index.html'}")
    return max(codes)


def _choose(folder: Path | None, only: list[str]) -> tuple[list[Path], list[Path]]:
    """All model files of the gallery, and those to solve now."""
    if only and Path(only[0]).is_dir() and any(Path(only[0]).glob("*.toml")):
        folder, only = Path(only[0]), only[1:]
    elif only and folder is None and Path(only[0]).is_file():
        folder = Path(only[0]).parent
    # A wheel holds the models inside the package, and a checkout beside it.
    for each in [folder] if folder else [Path("models"), PACKAGE / "models", PACKAGE.parent / "models"]:
        if paths := {path.stem: path for path in sorted(each.glob("*.toml")) if path.name != "pyproject.toml"}:
            break
    else:
        raise InputError(f"{folder} holds no model files (*.toml).")
    names = [Path(name).name.removesuffix(".toml") for name in only]
    for name in names:
        if name not in paths:
            raise unknown("example", name, paths)
    return list(paths.values()), [paths[name] for name in names or paths]
